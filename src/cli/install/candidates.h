/* The words that can stand for a placeholder of a command's table, such as PID or EVENT. */
#pragma once

#include "base/hashmap.h"
#include "cli/command.h"

struct candidates {
    const char *word;    /* as typed so far */
    const char *part;    /* its end, which is being completed: what follows "--event=cycles," */
    const char *program; /* whose functions are meant, or NULL for the kernel's */
    /* What the shell is to add itself: "files", "folders", "commands" or "users"; or NULL. */
    const char *left_to_shell;
    struct strbuf lines; /* a whole word, a tab and its description on each */
    struct hashmap seen;
    struct arena arena;
};

/* Adds a replacement for `part`, if it begins with that. `help` may be NULL. */
void candidates_offer(struct candidates *c, const char *text, const char *help);
void candidates_offer_commands(struct candidates *c, const struct command *const *commands);
/* Adds what a placeholder stands for. A word in lower case stands for itself. */
void candidates_for(struct candidates *c, const char *placeholder);
