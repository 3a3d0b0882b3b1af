/* A script's C section and headers: a small preprocessor, a parser of declarations, and the scope
 * that they fill. Look-ups try the script, then BTF, then what is built in, but leave BTF unopened
 * where it could not give another answer. Everything returned lives as long as the scope. */
#pragma once

#include "base/text.h"
#include "types/btf.h"

#include <sys/types.h>

enum {
    CDECL_MAX_NESTING = 64,       /* of definitions, declarators, expressions, #if and macros */
    CDECL_MAX_INCLUDE_DEPTH = 32, /* files that are open at once */
    CDECL_MAX_INCLUDES = 4096,    /* files read */
    CDECL_MAX_TEXT = 16 << 20,    /* bytes in all files together */
    CDECL_MAX_TOKENS = 1 << 20,   /* in all, with each one that a macro yields */
};

struct cdecl_place {
    const char *file; /* NULL if it is in no file, as for --include */
    int line, column; /* from 1; the column counts bytes */
    int length;       /* in bytes, within the line */
    const char *text; /* the whole line, without its end */
    int text_length;
};

struct cdecl_error {
    struct error error;
    struct cdecl_place place;
};

struct cdecl;

/* An empty scope. `btf` must outlive it. */
NEVER_NULL struct cdecl *cdecl_new(struct kernel_btf *btf);
/* Accepts NULL. */
void cdecl_free(struct cdecl *scope);

/* Filling the scope. Each call sees the macros and types of the calls before it. */

/* Lets headers be this user's even in a shared folder. */
void cdecl_trust(struct cdecl *scope, uid_t author);
/* Adds a -I directory, and trusts its owner. */
void cdecl_add_directory(struct cdecl *scope, const char *directory);
/* Reads a C section, which starts at column 1 of `first_line` in `file`. The text is copied. */
bool cdecl_parse(struct cdecl *scope, const char *file, int first_line, const char *text,
                 size_t length, struct cdecl_error *err);
/* Acts as `#include "name"` in the working directory, for --include and imports. */
bool cdecl_include(struct cdecl *scope, const char *name, struct cdecl_error *err);

/* Looking up. */

/* The definition of a CTYPE_STRUCT, CTYPE_UNION or CTYPE_ENUM, or NULL. */
const struct ctype *cdecl_find_tag(struct cdecl *scope, enum ctype_kind kind, const char *name);
/* Only one of the script's own. Never opens BTF. */
const struct ctype *cdecl_find_declared_tag(struct cdecl *scope, enum ctype_kind kind,
                                            const char *name);
/* A typedef name or one of C's own, such as "u32", "char" or "unsigned long"; or NULL. */
const struct ctype *cdecl_find_type(struct cdecl *scope, const char *name);
/* The same without BTF, for a parser that must guess cheaply whether a word is a type. */
const struct ctype *cdecl_find_known_type(struct cdecl *scope, const char *name);
/* Parses a type such as `const char *const *` or `__u8[4]`, without expanding macros. A tag that is
 * defined nowhere gives a type that is not complete. Returns NULL on failure. */
const struct ctype *cdecl_parse_type(struct cdecl *scope, const char *text,
                                     struct cdecl_error *err);

/* As ctype_find_member, for a type from anywhere, but only the first search of a type walks it. */
bool cdecl_find_member(struct cdecl *scope, const struct ctype *type, const char *name,
                       struct ctype_member *out);
/* The first enumerator of a type with this value, or NULL; likewise. */
const struct ctype_enumerator *cdecl_find_enumerator(struct cdecl *scope, const struct ctype *type,
                                                     int64_t value);

struct cdecl_constant {
    int64_t value;
    const struct ctype *enum_type; /* NULL if it is no enumerator */
};

/* An enumerator, or a constant of the system's headers such as AF_INET. Not a #define. */
bool cdecl_find_constant(struct cdecl *scope, const char *name, struct cdecl_constant *out);
/* Only an enumerator of the script's own. Never opens BTF. */
bool cdecl_find_declared_constant(const struct cdecl *scope, const char *name,
                                  struct cdecl_constant *out);

struct cdecl_macro {
    const char *name;
    const char *text; /* the replacement on one line, without comments and not expanded */
    bool function_like;
    struct cdecl_place place; /* of its name in the #define */
};

/* A #define, or NULL. Never opens BTF. */
const struct cdecl_macro *cdecl_find_macro(const struct cdecl *scope, const char *name);

/* Offers all names of a kind, BTF's too. BTF_ENUMERATORS stands for every constant and macro. */
void cdecl_offer_names(struct cdecl *scope, enum btf_names kind, struct suggestion *near);

/* The length of a backslash, any blanks and the end of their line; or 0. */
size_t continuation_length(const char *text);
