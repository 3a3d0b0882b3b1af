#include "cli/command.h"

#include "base/text.h"
#include "sys/clock.h"

#include <stdio.h>

bool option_value_is_optional(const struct option_spec *spec) {
    return spec->value && starts_with(spec->value, "[=");
}

static _Noreturn void show_help(struct arguments *args) {
    command_help(args->command, args->invoked_as);
    exit(command_conclude(0, &(struct error){0}));
}

static int unknown_option(struct arguments *args, const char *word, struct error *err) {
    struct suggestion near = {.wanted = word};
    for (const struct option_spec *spec = args->command->options; spec && spec->id; spec++) {
        char spelling[64];
        snprintf(spelling, sizeof(spelling), "--%s", spec->name ? spec->name : "");
        if (spec->name && strlen(word) > 2)
            suggestion_offer(&near, spelling);
    }
    fail(err, 0, suggestion_advice(&near, NULL), "unknown option %s", word);
    if (!near.count)
        error_advise(err, "see `%s --help`", args->invoked_as);
    return OPTION_ERROR;
}

static int take_value(struct arguments *args, const struct option_spec *spec, const char *attached,
                      struct error *err) {
    args->value = attached;
    if (!spec->value && attached) {
        fail(err, 0, NULL, "%s takes no value", args->spelling);
        return OPTION_ERROR;
    }
    if (!spec->value || attached || option_value_is_optional(spec))
        return spec->id;
    if (!*args->next) {
        fail(err, 0, NULL, "%s needs a value: %s", args->spelling, spec->value);
        return OPTION_ERROR;
    }
    args->value = *args->next++;
    return spec->id;
}

const struct option_spec *option_find_long(const struct option_spec *options, const char *name,
                                           size_t len) {
    const struct option_spec *found = NULL;
    bool ambiguous = false;
    for (const struct option_spec *spec = options; spec && spec->id; spec++) {
        if (!spec->name || strncmp(spec->name, name, len) != 0)
            continue;
        if (!spec->name[len])
            return spec;
        ambiguous |= found && found->id != spec->id;
        found = spec;
    }
    return ambiguous ? NULL : found;
}

const struct option_spec *option_find_short(const struct option_spec *options, int letter) {
    for (const struct option_spec *spec = options; spec && spec->id; spec++)
        if (spec->id == letter)
            return spec;
    return NULL;
}

static int next_long(struct arguments *args, const char *word, struct error *err) {
    if (streq(word, "--help"))
        show_help(args);
    size_t len = strcspn(word, "=");
    snprintf(args->spelling, sizeof(args->spelling), "%.*s", (int)len, word);
    const struct option_spec *spec = option_find_long(args->command->options, word + 2, len - 2);
    if (!spec)
        return unknown_option(args, args->spelling, err);
    return take_value(args, spec, word[len] ? word + len + 1 : NULL, err);
}

static int next_short(struct arguments *args, struct error *err) {
    unsigned char letter = *args->bundle++;
    snprintf(args->spelling, sizeof(args->spelling), "-%c", letter);
    const struct option_spec *spec = option_find_short(args->command->options, letter);
    if (!spec) {
        if (letter == 'h')
            show_help(args);
        return unknown_option(args, args->spelling, err);
    }
    const char *attached = spec->value && *args->bundle ? args->bundle : NULL;
    if (spec->value)
        args->bundle = NULL;
    return take_value(args, spec, attached, err);
}

static int end_of_options(struct arguments *args) {
    bool dashes = *args->next && streq(*args->next, "--");
    size_t before = args->operands.len;
    for (args->next += dashes; *args->next; args->next++)
        vec_push(&args->operands, *args->next);
    args->before_dashes = dashes ? before : args->operands.len;
    vec_push(&args->operands, NULL);
    args->operands.len--;
    return OPTION_END;
}

bool starts_with_long_dash(const char *word) {
    return starts_with(word, "\u2013") || starts_with(word, "\u2014") ||
           starts_with(word, "\u2212");
}

int option_next(struct arguments *args, struct error *err) {
    while (!args->bundle || !*args->bundle) {
        const char *word = *args->next;
        if (!word || streq(word, "--"))
            return end_of_options(args);
        if (starts_with_long_dash(word)) {
            fail(err, 0, "type a plain hyphen (-) in its place",
                 "'%s' starts with a typographic dash", word);
            return OPTION_ERROR;
        }
        bool is_option = word[0] == '-' && word[1];
        if (!is_option && !args->command->options_follow_operands)
            return end_of_options(args);
        args->next++;
        if (starts_with(word, "--"))
            return next_long(args, word, err);
        if (is_option)
            args->bundle = word + 1;
        else
            vec_push(&args->operands, word);
    }
    return next_short(args, err);
}

bool option_number(const struct arguments *args, int64_t least, int64_t most, int64_t *out,
                   struct error *err) {
    if (parse_i64(args->value, 10, out) && *out >= least && *out <= most)
        return true;
    return fail(err, 0, NULL, "%s needs a number from %ld to %ld, not '%s'", args->spelling, least,
                most, args->value);
}

bool option_seconds(const struct arguments *args, uint64_t *nanoseconds, struct error *err) {
    char *end;
    double seconds = strtod(args->value, &end);
    if (end == args->value || *end || !(seconds > 0 && seconds < 1e9))
        return fail(err, 0, NULL, "%s needs a positive number of seconds, not '%s'", args->spelling,
                    args->value);
    *nanoseconds = (uint64_t)(seconds * NS_PER_SEC);
    return true;
}
