/* From the bytes that a probe stored to values with names. */
#pragma once

#include "lower/object.h"
#include "model/table.h"
#include "script/store.h"
#include "sym/kernel.h"
#include "sym/processes.h"

struct decoder {
    const struct object *object;
    struct kernel_symbols *kernel;
    struct processes *processes; /* NULL if no probe needs them */
    struct arena arena;          /* holds what was decoded; its user empties it */
    uint64_t boot_time;          /* as Unix time, in nanoseconds */
    struct hashmap cache;        /* names of users and cgroups, and demangled ones */
    struct hashmap unwound;      /* stacks by ticket, until the record that they belong to comes */
    uint64_t stacks_unwound, stacks_cut;
    int depth; /* of the struct that is being decoded */
};

void decoder_free(struct decoder *d);

/* `data` is laid out as the language stores a `type`. */
struct datum decode_value(struct decoder *d, const struct type *type, const uint8_t *data);
/* A string of at most `room` bytes, with the trailer if max_strlen cut it. */
struct datum decode_string(struct decoder *d, const struct type *type, const char *text,
                           size_t room);
/* Appends a time as strftime(3) would, with %f for microseconds. */
void format_time(struct strbuf *out, const char *format, uint64_t unix_ns);

/* The rows in no order. `divisor`, which may be 0, divides only the counts of histograms. */
struct table decode_rows(struct decoder *d, const struct map_layout *map,
                         const struct snapshot *snapshot, uint64_t divisor);
/* `top` keeps the last rows only, and `divisor` divides the numbers; both may be 0. */
struct table decode_table(struct decoder *d, const struct map_layout *map,
                          const struct snapshot *snapshot, uint64_t top, uint64_t divisor);

/* Unwinds a copy of a stack, and keeps the frames for the value that has its ticket. */
void take_stack_copy(struct decoder *d, const struct stack_copy *copy, size_t size);
/* Puts the unwound frames into each stack of a value that has a ticket. */
void redeem_tickets(struct decoder *d, const struct type *type, uint8_t *data);

/* For decode.c. */
struct datum decode_stack(struct decoder *d, const struct type *type, const uint8_t *data);
struct datum decode_symbol(struct decoder *d, const struct type *type, const uint64_t *words);
const char *cgroup_paths(struct arena *arena, uint64_t id, const char *filter);

static inline struct datum text_datum(const char *text, enum text_origin origin) {
    return (struct datum){DATUM_TEXT, origin, .size = strlen(text), .text = text};
}

static inline struct datum number_datum(uint64_t number, bool is_signed) {
    return (struct datum){is_signed ? DATUM_SIGNED : DATUM_UNSIGNED, .number = number};
}
