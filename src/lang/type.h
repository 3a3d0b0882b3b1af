/* The types of the script language. They are immutable, and live in the compiler's arena.
 *
 * In variables, maps and records every value takes whole 64-bit words: an integer one, extended by
 * its sign, and anything else its bytes padded with zeros. So widening an integer changes no bits,
 * and equal values are equal keys. Only `sizeof` and foreign memory see C's layout. */
#pragma once

#include "base/vec.h"
#include "lang/settings.h"
#include "types/ctype.h"

enum type_kind {
    TYPE_VOID,
    TYPE_INTEGER, /* and enums */
    TYPE_BOOL,
    TYPE_POINTER,
    TYPE_STRING,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_TUPLE,
    TYPE_RECORD,
    /* Stored raw, and turned into text when printed. */
    TYPE_BUFFER,      /* a length, then bytes */
    TYPE_INET,        /* a family, then 16 bytes */
    TYPE_MACADDR,     /* 6 bytes */
    TYPE_TIMESTAMP,   /* nanoseconds, then the number of a `note` that holds format and clock */
    TYPE_CGROUP_PATH, /* an id, then the number of a `note` that holds the filter */
    TYPE_USERNAME,    /* a uid */
    TYPE_KSYM,        /* an address */
    TYPE_USYM,        /* an address, then a pid */
    TYPE_KSTACK,      /* a struct stack_header, then addresses */
    TYPE_USTACK,
    TYPE_AGGREGATE,
};

enum aggregate {
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_AVG,
    AGGREGATE_STATS,
    AGGREGATE_HIST,
    AGGREGATE_LHIST,
    AGGREGATE_TSERIES,
};

enum address_space {
    SPACE_ANY, /* decided by the address, at run time */
    SPACE_KERNEL,
    SPACE_USER,
    SPACE_CONTEXT, /* the probe's own `ctx`, which only direct loads can read */
};

/* Who wrote a string, which decides how it is made safe to print. */
enum trust {
    TRUST_SCRIPT,
    TRUST_DATA, /* traced bytes of a stated length: lines stay lines */
    TRUST_NAME, /* any other traced text: it must not break a line */
};

struct field {
    const char *name; /* NULL in a tuple */
    const struct type *type;
};

struct type {
    enum type_kind kind;
    uint32_t size; /* an integer's width; the capacity of a string or buffer; a count of elements,
                      fields or frames */
    bool is_signed;
    /* An integer that is known not to be negative, such as a literal, can pass for an unsigned one
     * of this width. 0 for all others. */
    uint8_t unsigned_size;
    bool is_func;      /* the string of `func`, which gives way where it meets a symbol */
    bool may_be_cut;   /* a string that max_strlen may have shortened */
    bool is_monotonic; /* a reading of that clock, which cannot be shown as a date */
    bool is_loose;     /* a pointer that old scripts also use as an integer */
    enum trust trust;
    enum address_space space;
    const struct type *element; /* of a pointer or array */
    const struct ctype *ctype;  /* of a struct or an enum */
    const struct field *fields;
    enum stack_mode stack_mode;
    enum aggregate aggregate;
    int64_t parameters[3]; /* hist: bits. lhist: min, max, step. tseries: interval, count, how. */
};

struct stack_header {
    uint32_t size;   /* of the frames, in bytes */
    uint32_t pid;    /* for a user stack */
    uint64_t ticket; /* names a copy of the stack that was sent to be unwound, or 0 */
};

extern const struct type type_void, type_bool, type_int64, type_uint64, type_uint32, type_int8,
    type_uint8;

NEVER_NULL struct type *type_copy(struct arena *arena, const struct type *type);
const struct type *type_integer(struct arena *arena, unsigned size, bool is_signed);
/* The narrowest type of a literal. */
const struct type *type_of_literal(struct arena *arena, uint64_t value, bool is_negative);
struct type *type_string(struct arena *arena, uint32_t capacity, enum trust trust);
struct type *type_pointer(struct arena *arena, const struct type *element,
                          enum address_space space);
struct type *type_array(struct arena *arena, const struct type *element, uint32_t count);
/* A TYPE_TUPLE or TYPE_RECORD, which keeps `fields`. */
const struct type *type_compound(struct arena *arena, enum type_kind kind,
                                 const struct field *fields, size_t count);
/* The same type with no string trusted, for what is read through a pointer. */
const struct type *type_as_traced(struct arena *arena, const struct type *type);
const struct type *type_from_c(struct arena *arena, const struct ctype *ctype);
/* One of the language's own names, such as `uint8` or `string`; or NULL. */
const struct type *type_named(struct arena *arena, const char *name,
                              const struct settings *settings);

static inline bool type_is_integral(const struct type *type) {
    return type->kind == TYPE_INTEGER || type->kind == TYPE_BOOL;
}

/* Whether it fits a register. */
static inline bool type_is_scalar(const struct type *type) {
    return type_is_integral(type) || type->kind == TYPE_POINTER;
}

static inline bool type_has_fields(const struct type *type) {
    return type->kind == TYPE_TUPLE || type->kind == TYPE_RECORD;
}

static inline bool type_is_stack(const struct type *type) {
    return type->kind == TYPE_KSTACK || type->kind == TYPE_USTACK;
}

/* An aggregate that a probe can read as an integer. */
static inline bool type_is_readable_aggregate(const struct type *type) {
    return type->kind == TYPE_AGGREGATE && type->aggregate <= AGGREGATE_AVG;
}

/* A build id has 20 bytes, and comes with a status and an offset. */
static inline uint32_t type_frame_size(const struct type *stack) {
    return stack->stack_mode == STACK_BUILD_ID ? 32 : 8;
}

/* The bytes that a value takes in a variable, map or record: a multiple of 8. */
uint64_t type_stored_size(const struct type *type);
uint64_t type_field_offset(const struct type *type, size_t index);
/* The index of a record's field, or -1. */
int type_find_field(const struct type *type, const char *name);
/* The size and alignment that C would give it. */
uint64_t type_c_size(const struct type *type);
uint32_t type_c_align(const struct type *type);
/* Whether the type, or a field of it at any depth, is of that kind. */
bool type_holds(const struct type *type, enum type_kind kind);

bool type_same(const struct type *a, const struct type *b);
/* The type that holds the values of both, or NULL. Sets *lossy if int64 has to stand for uint64. */
const struct type *type_join(struct arena *arena, const struct type *a, const struct type *b,
                             bool *lossy);

/* As in messages and `typeinfo`: "uint64", "string[9]", "struct file *". */
const char *type_name(struct arena *arena, const struct type *type);
/* "int", "string", "pointer" and so on. */
const char *type_kind_name(const struct type *type);
