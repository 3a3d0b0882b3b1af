/* A command is one table. Parsing, help, manual pages, completion and "did you mean" read it. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"
#include "base/vec.h"

/* An option's id is its short letter, or LONG_ONLY and up if it has none. */
enum { OPTION_END = 0, OPTION_ERROR = -1, LONG_ONLY = 256 };

struct option_spec {
    int id;
    const char *name;  /* the long form without its dashes, or NULL */
    const char *value; /* what help calls its value, or NULL. "[=X]" is optional and attached. */
    const char *help;  /* NULL keeps another spelling of an option out of the help */
    /* What completion offers, if `value` does not tell: words, and placeholders that
     * install/candidates.c knows, between spaces. Or NULL. */
    const char *completes;
};

struct arguments;

struct command {
    const char *name;
    const char *summary;
    const char *usage;                        /* what follows the name; one line for each form */
    const char *details;                      /* shown below the options, or NULL */
    const char *completes;                    /* as an option's, if `usage` does not tell */
    const struct option_spec *options;        /* ends at {0}; -h and --help are implied */
    const struct command *const *subcommands; /* ends at NULL; or NULL */
    bool options_follow_operands;             /* otherwise the first operand ends the options */
    /* Returns the exit status. If it has filled *err, that is printed after it has cleaned up. */
    int (*run)(struct arguments *args, struct error *err);
};

struct arguments {
    const struct command *command;
    const char *invoked_as; /* such as "trowel ftrace record" */
    char **next;            /* the words that are still to be read; ends at NULL */
    const char *bundle;     /* the rest of a word such as -ag */
    const char *value;      /* of the option just returned, or NULL */
    string_vec operands;    /* complete at OPTION_END, and then followed by a NULL */
    size_t before_dashes;   /* how many operands stood before "--" */
    char spelling[64];      /* of the option just returned, for messages */
};

/* Returns the next option's id, OPTION_END, or OPTION_ERROR with *err filled. Answers --help. */
int option_next(struct arguments *args, struct error *err);
/* Reads the value of the option just returned as a whole number in a range. */
bool option_number(const struct arguments *args, int64_t least, int64_t most, int64_t *out,
                   struct error *err);
/* Reads it as a positive number of seconds, which may have a fraction. */
bool option_seconds(const struct arguments *args, uint64_t *nanoseconds, struct error *err);

/* Finds a long option by its name, or by a beginning that no other option shares; or NULL. */
const struct option_spec *option_find_long(const struct option_spec *options, const char *name,
                                           size_t len);
const struct option_spec *option_find_short(const struct option_spec *options, int letter);
bool option_value_is_optional(const struct option_spec *spec);
/* Appends an option as help shows it, such as "-o, --output FILE". */
void option_term(const struct option_spec *spec, struct strbuf *out);

/* Prints a command's usage, subcommands and options on stdout. */
void command_help(const struct command *command, const char *invoked_as);
/* Runs a command, or the subcommand that `words` starts with, and returns the exit status. */
int command_run(const struct command *command, const char *invoked_as, char **words,
                struct error *err);
/* Flushes stdout and prints the error, if there is one. Returns the status to exit with. */
int command_conclude(int status, struct error *err);
const struct command *command_find(const struct command *const *commands, const char *name);

/* Web pages and word processors turn hyphens into dashes. option_next refuses such a word. */
bool starts_with_long_dash(const char *word);
