/* One description of a C type, whether it comes from BTF, DWARF or a script's declarations.
 * Typedefs and qualifiers are resolved: they survive only as the way that a type is spelled. */
#pragma once

#include "base/arena.h"
#include "base/strbuf.h"

enum ctype_kind {
    CTYPE_VOID,
    CTYPE_INTEGER,
    CTYPE_BOOL,
    CTYPE_FLOAT,
    CTYPE_ENUM,
    CTYPE_POINTER,
    CTYPE_ARRAY,
    CTYPE_STRUCT,
    CTYPE_UNION,
    CTYPE_FUNCTION,
};

enum { CTYPE_CONST = 1, CTYPE_VOLATILE = 2, CTYPE_RESTRICT = 4 };

/* Walks stop at this depth, as a type from an untrusted file may contain itself. */
enum { CTYPE_MAX_DEPTH = 64 };

struct ctype {
    enum ctype_kind kind;
    const char *name;           /* a tag, or C's own name such as "long"; "" if there is none */
    const char *alias;          /* the typedef name that it was declared by, or NULL */
    unsigned qualifiers;        /* as declared */
    bool is_char;               /* plain `char`, whose arrays are strings */
    const struct ctype *target; /* what it points to, its element, or its result */
    uint64_t count;             /* of an array's elements; 0 for a flexible one */
    uint32_t declared_align;    /* from an attribute on a typedef, or 0 */
    struct ctype_body *body;    /* shared by all spellings; read it through the functions below */
};

/* A member of a struct or union, or a function's parameter. */
struct ctype_member {
    const char *name; /* "" if it has none */
    const struct ctype *type;
    uint64_t bit_offset;
    uint32_t bit_size; /* 0 unless it is a bit-field */
};

struct ctype_enumerator {
    const char *name;
    int64_t value;
};

/* What the maker of a type fills in, at once or in `load`. */
struct ctype_body {
    bool complete; /* `size` and `is_signed` are known; false for a mere declaration */
    bool is_signed, is_variadic;
    uint64_t size;
    uint32_t align; /* 0: work it out from the members */
    uint32_t btf_id;
    const struct ctype_member *members;
    const struct ctype_enumerator *enumerators;
    size_t count; /* of either */
    /* Called at most once: when members are wanted, or anything of a type that is not complete. */
    void (*load)(const struct ctype *type, struct ctype_body *body);
    void *source;                   /* for `load` */
    uint64_t key;                   /* for `load` */
    const struct ctype *definition; /* `load` may set just this, to resolve a declaration */
};

/* Questions. Each loads what it needs, and follows a declaration to its definition. */

/* False for void, functions, and a struct, union or enum that is defined nowhere. */
bool ctype_is_complete(const struct ctype *type);
/* In bytes; 0 if the type is not complete. */
uint64_t ctype_size(const struct ctype *type);
uint32_t ctype_align(const struct ctype *type);
bool ctype_is_signed(const struct ctype *type);
bool ctype_is_variadic(const struct ctype *function);
/* Its id in the BTF that it came from, or 0. */
uint32_t ctype_btf_id(const struct ctype *type);
/* Whether two types are the same but for typedef names and qualifiers. */
bool ctype_same(const struct ctype *a, const struct ctype *b);
/* The direct members of a struct or union, or the parameters of a function. */
const struct ctype_member *ctype_members(const struct ctype *type, size_t *count);
const struct ctype_enumerator *ctype_enumerators(const struct ctype *type, size_t *count);

/* Gets each name of a series, and returns false to stop. */
typedef bool name_visitor(void *context, const char *name);
typedef bool ctype_member_visitor(void *context, const struct ctype_member *member);

/* Visits the named members, through anonymous structs and unions, with offsets from `type`. */
void ctype_each_member(const struct ctype *type, ctype_member_visitor *visit, void *context);
struct suggestion;
/* Offers their names, for "did you mean". */
void ctype_offer_members(const struct ctype *type, struct suggestion *near);
/* Finds one of those. */
bool ctype_find_member(const struct ctype *type, const char *name, struct ctype_member *out);

static inline bool ctype_is_record(const struct ctype *type) {
    return type->kind == CTYPE_STRUCT || type->kind == CTYPE_UNION;
}

static inline bool ctype_is_integral(const struct ctype *type) {
    return type->kind == CTYPE_INTEGER || type->kind == CTYPE_BOOL || type->kind == CTYPE_ENUM;
}

/* Making types. Names are not copied. */

/* A type with an empty body, for the caller to fill in. */
NEVER_NULL struct ctype *ctype_new(struct arena *arena, enum ctype_kind kind, const char *name);
/* An integer, bool or float. */
NEVER_NULL struct ctype *ctype_scalar(struct arena *arena, enum ctype_kind kind, const char *name,
                                      uint64_t size, bool is_signed);
NEVER_NULL struct ctype *ctype_pointer(struct arena *arena, const struct ctype *target);
NEVER_NULL struct ctype *ctype_array(struct arena *arena, const struct ctype *element,
                                     uint64_t count);
NEVER_NULL struct ctype *ctype_typedef(struct arena *arena, const struct ctype *type,
                                       const char *alias);
NEVER_NULL struct ctype *ctype_qualified(struct arena *arena, const struct ctype *type,
                                         unsigned qualifiers);

/* Printing. Only a definition is escaped, as its own lines could not be told from a name's. */

/* "struct", "union", "enum", or "" for the other kinds. */
const char *ctype_keyword(enum ctype_kind kind);
/* Appends the type as it was declared, such as `const char *` or `int (*)(void *)`. */
void ctype_spell(struct strbuf *out, const struct ctype *type);
/* Appends the definition of a struct, union or enum as C, a member a line, and a newline. */
void ctype_print_definition(struct strbuf *out, const struct ctype *type);
