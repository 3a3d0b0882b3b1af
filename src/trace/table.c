#include "trace/table.h"

#include "arch/constants.h"
#include "base/embed.h"
#include "base/hashmap.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/socket.h>

EMBED_TEXT(calls_text, "src/trace/calls.txt");
EMBED_TEXT(types_text, "src/trace/types.txt");

enum { DATA_SHOWN = 32, ELEMENTS_SHOWN = 8, ADDRESS_SIZE = sizeof(struct sockaddr_storage) };

static const struct value_type plain_types[] = {
    {"int", FORM_SIGNED, 4},
    {"long", FORM_SIGNED, 8},
    {"u", FORM_UNSIGNED, 4},
    {"size", FORM_UNSIGNED, 8},
    {"x32", FORM_HEX, 4},
    {"x", FORM_HEX, 8},
    {"mode", FORM_OCTAL, 2},
    {"fd", FORM_DESCRIPTOR, 4, CAPTURE_FILE, .names_zero = true},
    {"dirfd", FORM_FOLDER, 4, CAPTURE_FILE, .names_zero = true},
    {"path", FORM_PATH, TEXT_ROOM, CAPTURE_STRING},
    {"text", FORM_TEXT, TEXT_ROOM, CAPTURE_STRING},
    {"name", FORM_PATH, TEXT_ROOM, .filled_capture = CAPTURE_BY_RESULT},
    {"argv", FORM_TEXTS, TEXT_ROOM, CAPTURE_STRINGS},
    {"data", FORM_DATA, DATA_SHOWN, CAPTURE_BY_NEXT, CAPTURE_BY_RESULT},
    {"iovec", FORM_VECTOR, DATA_SHOWN, CAPTURE_INDIRECT},
    {"address", FORM_ADDRESS, ADDRESS_SIZE, CAPTURE_BY_NEXT, CAPTURE_BY_POINTER},
    {"msghdr", FORM_ADDRESS, ADDRESS_SIZE, CAPTURE_INDIRECT, CAPTURE_INDIRECT},
    {"pair", FORM_PAIR, 8, .filled_capture = CAPTURE_FIXED},
    {"sigset", FORM_SIGNALS, 8, CAPTURE_FIXED, CAPTURE_FIXED},
    {"status", FORM_STATUS, 4, .filled_capture = CAPTURE_FIXED},
};

struct reader {
    struct call_table *table;
    struct arena *arena;
    struct hashmap types;
};

/* Cuts a word at `mark`, and returns what followed that, or NULL. */
static char *cut_at(char *word, char mark) {
    char *found = strchr(word, mark);
    if (found)
        *found++ = '\0';
    return found;
}

static struct part read_part(struct reader *r, char *word) {
    char *size = cut_at(word, '/'), *offset = cut_at(word, '@');
    struct part part = {word, .is_filled = cut_at(word, '>'), .is_list = cut_at(word, '[')};
    const char *type = cut_at(word, ':');
    if (type && !(part.type = hashmap_get_str(&r->types, type)))
        vec_push_in(r->arena, &r->table->unknown_words, type);
    part.type = part.type ? part.type : plain_types;
    part.name_len = strlen(word);
    part.offset = offset ? strtoul(offset, NULL, 10) : 0;
    part.size = size ? strtoul(size, NULL, 10) : part.type->size;
    return part;
}

static bool find_value(struct reader *r, const char *prefix, char *word, int64_t *value) {
    const char *given = cut_at(word, '=');
    char full[64];
    if (given)
        return parse_i64(given, 0, value);
    snprintf(full, sizeof(full), "%s%s", prefix, word);
    if (arch_constant(full, value))
        return true;
    vec_push_in(r->arena, &r->table->unknown_words, arena_strdup(r->arena, full));
    return false;
}

static void read_names(struct reader *r, struct value_type *type, char **rest) {
    const char *prefix = "";
    uint32_t mask = type->form == FORM_FLAGS ? 0 : UINT32_MAX;
    int32_t after = -1;
    int64_t value;
    for (char *word; (word = strtok_r(NULL, " ", rest));) {
        if (*word == '&') {
            mask = strtol(word + 1, NULL, 0);
        } else if (*word == '@') {
            after = (int32_t)strtol(word + 1, NULL, 0);
        } else if (cut_at(word, ':')) {
            prefix = word;
        } else if (find_value(r, prefix, word, &value) && (value || mask)) {
            vec_push_in(r->arena, &type->names,
                        (struct value_name){word, value, mask ? mask : value, after});
            type->names_zero |= !value;
        }
    }
}

static void read_type(struct reader *r, const char *kind, char **rest) {
    struct value_type *type = arena_new(r->arena, struct value_type);
    char *name = strtok_r(NULL, " ", rest);
    bool is_long = cut_at(name, '/');
    type->name = name;
    hashmap_put_str(&r->types, type->name, type);
    if (!streq(kind, "struct")) {
        type->form = streq(kind, "flags")  ? FORM_FLAGS
                     : streq(kind, "enum") ? FORM_ENUM
                                           : FORM_CODE;
        type->size = is_long ? 8 : 4;
        read_names(r, type, rest);
        return;
    }
    type->form = FORM_STRUCT;
    type->capture = type->filled_capture = CAPTURE_FIXED;
    for (char *word; (word = strtok_r(NULL, " ", rest));) {
        struct part member = read_part(r, word);
        vec_push_in(r->arena, &type->members, member);
        type->size = align_up(member.offset + member.size, 4);
    }
}

static void read_call(struct reader *r, const char *name, char **rest) {
    int number = syscall_number(name);
    if (number < 0)
        return;
    struct call_type *call = &r->table->calls[number];
    call->name = name;
    for (char *word; (word = strtok_r(NULL, " ", rest));) {
        call->returns_address |= streq(word, "=x");
        call->never_returns |= streq(word, "=never");
        if (*word != '=')
            vec_push_in(r->arena, &call->arguments, read_part(r, word));
    }
}

static void read_rows(struct reader *r, const char *text,
                      void (*read_row)(struct reader *r, const char *first, char **rest)) {
    char *rows = arena_strdup(r->arena, text), *rest;
    for (char *at = rows; (at = strstr(at, "\n "));)
        *at = ' ';
    for (char *row; (row = strsep(&rows, "\n"));)
        if (*row && *row != '#')
            read_row(r, strtok_r(row, " ", &rest), &rest);
}

struct call_table *call_table_new(void) {
    struct call_table *table = xcalloc(1, sizeof(*table));
    struct reader r = {table, &table->arena, {.arena = &table->arena}};
    for (size_t i = 0; i < ARRAY_LEN(plain_types); i++)
        hashmap_put_str(&r.types, plain_types[i].name, (void *)&plain_types[i]);
    read_rows(&r, types_text, read_type);
    read_rows(&r, calls_text, read_call);
    table->signals = hashmap_get_str(&r.types, "signal");
    table->families = hashmap_get_str(&r.types, "family");
    return table;
}

void call_table_free(struct call_table *table) {
    arena_free(&table->arena);
    free(table);
}

bool call_type_takes_text(const struct call_type *call) {
    vec_each (part, &call->arguments)
        if (part->type->capture == CAPTURE_STRING)
            return true;
    return false;
}

static void add_steps(const struct call_type *call, bool filled, struct call_plan *plan) {
    vec_each (part, &call->arguments) {
        const struct value_type *type = part->type;
        struct capture_step step = {filled ? type->filled_capture : type->capture,
                                    part - call->arguments.items, 1, type->size};
        if (part->is_list)
            step = (struct capture_step){CAPTURE_BY_NEXT, step.argument, type->size,
                                         type->size * ELEMENTS_SHOWN};
        if (part->is_filled == filled && step.kind != CAPTURE_NOTHING)
            plan->steps[plan->all_steps++] = step;
    }
}

void call_type_plan(const struct call_type *call, struct call_plan *plan) {
    add_steps(call, false, plan);
    plan->entry_steps = plan->all_steps;
    add_steps(call, true, plan);
}
