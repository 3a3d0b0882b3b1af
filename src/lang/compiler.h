/* What every stage of the compiler shares: its inputs, its memory and its way of failing.
 * It reads C headers through cdecl, and asks a `host` all else about the machine. */
#pragma once

#include "base/hashmap.h"
#include "cdecl/cdecl.h"
#include "lang/point.h"
#include "lang/settings.h"

#include <setjmp.h>

/* Limits on what a script may ask of the compiler. docs/language.md lists them. */
enum {
    MAX_SCRIPT_SIZE = 16 << 20,
    MAX_NESTING = 1000,        /* of expressions, blocks and macro calls, all together */
    MAX_NODES = 1 << 20,       /* in the tree, with macros and wildcards expanded */
    NODE_TEXT_SIZE = 32,       /* so much of a name or a string counts as one more node */
    MAX_TOKEN_SIZE = 64 << 10, /* of a name, a string or an attach point */
    MAX_IMPORTS = 1024,
    MAX_POINT_TEXTS = 65536,     /* attach points as written, before wildcards are expanded */
    MAX_REPLACED_SIZE = 4 << 20, /* of the text that #defines put into the probes */
    MAX_MACRO_DEPTH = 128,
    MAX_PARAMETERS = 256,       /* of one macro or function */
    MAX_OVERLOADS = 256,        /* macros of one name */
    MAX_PARTS = 4096,           /* of one tuple or record, with those nested in it */
    MAX_VALUE_SIZE = 256 << 10, /* of one key or value, in bytes */
};
#define TOKEN_TOO_LONG "This is longer than 64 KB"

typedef VEC(struct source) source_vec;

struct user_symbol {
    uint64_t address, size;
    bool is_relative; /* to the point's own address, because the file can be mapped anywhere */
};

/* Each question returns false with *err filled when there is no answer. */
struct host {
    /* Appends the files that `import "name"` in `importer` stands for, but not those read before.
     * A header is appended by name alone. */
    bool (*import)(struct host *host, const struct source *importer, const char *name,
                   source_vec *out, struct error *err);
    /* Appends the points that a pattern matches, which must be at least one. */
    bool (*expand)(struct host *host, const struct point *pattern, point_vec *out,
                   struct error *err);
    /* Fills in a point's named arguments and its result. */
    bool (*describe)(struct host *host, struct point *point, struct error *err);
    bool (*kernel_address)(struct host *host, const char *name, uint64_t *out, struct error *err);
    bool (*user_symbol)(struct host *host, const struct point *point, const char *name,
                        struct user_symbol *out, struct error *err);
    /* A type from the DWARF of the point's file, or NULL. `tag` is CTYPE_VOID for a typedef. */
    const struct ctype *(*user_type)(struct host *host, const struct point *point,
                                     enum ctype_kind tag, const char *name);
    bool (*cgroup_id)(struct host *host, const char *path, uint64_t *out, struct error *err);
    /* Whether the kernel lets the program for a point call a kfunc. */
    bool (*may_call)(struct host *host, const struct point *point, const struct btf_symbol *kfunc);

    struct kernel_btf *btf;
    bool btf_is_foreign; /* it came from a file, so the verifier may not know the same types */
    int cpu_count;       /* one more than the highest CPU number */
    uint32_t page_size;
    /* Our PID namespace, if it is not the first one; otherwise 0. */
    uint64_t pid_namespace_device, pid_namespace_inode;
};

enum run_mode { MODE_TRACE, MODE_TEST, MODE_BENCH };

struct compile_options {
    string_vec positional;          /* $1 and so on */
    string_vec named;               /* "--name=value", for getopt */
    string_vec include_directories; /* -I */
    string_vec includes;            /* --include */
    char *const *environment;
    const char *probe_filter;
    enum run_mode mode;
    int pid, child_pid; /* of -p and -c, or 0 */
    bool unsafe, no_warnings, color, counts_hits;
    bool exports;        /* the maps are also read as metrics, at any moment */
    int helper_warnings; /* how many times -k was given */
};

struct compiler {
    struct arena *arena;    /* owns the tree, the types and the result */
    struct arena transient; /* the IR of one program */
    struct host *host;
    const struct compile_options *options;
    struct cdecl *cdecl;
    struct settings settings;
    struct strbuf *messages; /* warnings, and the error that ended it */
    struct hashmap warned;
    size_t node_count, replaced_size;
    jmp_buf on_error; /* nothing outside the arenas may be held across a call that can fail */
};

/* Reports an error and leaves the compiler. `hint` may be NULL. */
_Noreturn void compile_error(struct compiler *c, struct span span, const char *hint,
                             const char *fmt, ...) PRINTF_LIKE(4);
/* The same, for what the host or another module reported. */
_Noreturn void compile_failure(struct compiler *c, struct span span, const struct error *err);
/* Warns, once for each place and message. */
void compile_warning(struct compiler *c, struct span span, const char *hint, const char *fmt, ...)
    PRINTF_LIKE(4);
