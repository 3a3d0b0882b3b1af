/* The running machine, as the compiler's `host`. */
#pragma once

#include "lang/compiler.h"
#include "sym/elf.h"
#include "sym/kernel.h"
#include "tracefs/functions.h"

struct machine_options {
    int pid;                /* of -p, or 0 */
    const char *child_path; /* of -c, or NULL */
    const char *traceable_functions;
    bool unsafe;
    bool is_listing;
};

struct machine {
    struct host host; /* first, so that one is the other */
    struct arena *arena;
    struct machine_options options;
    struct kernel_symbols *kernel;
    kernel_function_vec functions;
    bool has_functions;
    user_file_vec files;
    struct hashmap elves;    /* by the path that opens them */
    struct hashmap imported; /* by device and inode */
    bool nothing_matched;    /* the last failure to expand was no more than that */
};

/* Reads nothing that a script might not need. `arena` gets all that it answers. */
void machine_open(struct machine *m, struct arena *arena, struct machine_options options);
void machine_close(struct machine *m);

/* Reads a script that the user named, or standard input for "-". */
bool read_script(struct machine *m, const char *path, struct source *out, struct error *err);
/* Fills *err, with the nearest names, for a kernel function that could not be probed. */
void explain_missing_function(struct machine *m, const struct point *point, struct error *err);

/* For the machine's own files. */

bool import_files(struct host *host, const struct source *importer, const char *name,
                  source_vec *out, struct error *err);
bool expand_kernel_function(struct machine *m, const struct point *pattern, point_vec *out,
                            struct error *err);
bool expand_btf_point(struct machine *m, const struct point *pattern, point_vec *out,
                      struct error *err);
bool expand_tracepoint(struct machine *m, const struct point *pattern, point_vec *out,
                       struct error *err);
bool expand_user_point(struct machine *m, const struct point *pattern, point_vec *out,
                       struct error *err);
bool describe_kernel_point(struct machine *m, struct point *point, struct error *err);
bool describe_user_point(struct machine *m, struct point *point, struct error *err);
bool find_user_symbol(struct host *host, const struct point *point, const char *name,
                      struct user_symbol *out, struct error *err);
const struct ctype *find_user_type(struct host *host, const struct point *point,
                                   enum ctype_kind tag, const char *name);
/* Appends an argument that has a C type, and gives it its size and declaration. */
void add_typed_argument(struct machine *m, struct point *point, struct argument argument);
bool load_kernel_functions(struct machine *m, struct error *err);
/* Appends a copy of the pattern with these names, and returns it. */
struct point *add_match(struct machine *m, const struct point *pattern, const char *target,
                        const char *function, point_vec *out);
