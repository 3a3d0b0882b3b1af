/* Where a value is: from variables, members and registers to the kernel's fetch arguments. */
#pragma once

#include "probe/spots.h"

#define INDEXED_ADVICE                                                                             \
    "a script can read it; so can record and trace, as a number and without --filter"

/* A value on its way to being a fetch argument. */
struct value {
    enum {
        VALUE_ITSELF,    /* `base` gives it */
        VALUE_CONSTANT,  /* `offset` */
        VALUE_IN_MEMORY, /* at `base` + `offset` */
        VALUE_IN_FILE,   /* at `offset`, as if the whole file lay in memory like the probe's part */
        VALUE_AT_SYMBOL, /* of the kernel: `base` + `offset` */
    } where;
    const char *base;
    uint64_t offset;
    const struct ctype *type; /* or NULL */
    unsigned first_bit, bits;
    const char *name;
};

/* One argument of a probe, at one spot. */
struct field_context {
    struct probe_finder *finder;
    struct arena *arena;
    const struct probe_request *request;
    struct probe_spot *spot;
    const char *argument;
    const struct usdt_argument *indexed; /* set if the kernel cannot fetch it */
    bool is_user;                        /* a kernel probe is to read a process's memory */
    bool is_absent;                      /* the failure is that of this spot alone */
    struct error *err;
};

/* Finds what a text such as "order->sizes[1]" means. The type of $retval is looked up only if it is
 * needed, as that can take the kernel's BTF. */
bool value_parse(struct field_context *m, const char *text, bool needs_type, struct value *v);
/* Turns a pointer into what it points to. */
void value_follow_pointer(const struct field_context *m, struct value *v);
bool value_is_in_memory(const struct value *v);
/* Such as "+8(%di)". Only the last read of a chain can be from a process's memory. */
const char *value_fetch_text(const struct field_context *m, const struct value *v, bool is_last);

/* Why a variable cannot be read, such as "optimised out"; or NULL. */
const char *variable_obstacle(const struct variable *variable);
/* A type as C spells it; not escaped. */
const char *type_text(struct arena *arena, const struct ctype *type);
