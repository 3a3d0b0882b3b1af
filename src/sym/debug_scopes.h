/* Where DWARF says that a function or a line of source has its code, and which variables can be
 * read there. Addresses are the file's own. Whatever is returned lives as long as the file. */
#pragma once

#include "sym/debug_info.h"

/* An address in one copy of a function. */
struct code_place {
    uint64_t address;
    int line;
    const char *function; /* as in the source, or "" */
    const char *file;     /* the path of the source, or NULL */
    int first_line;       /* where the function is declared */
    bool is_inlined;
    void *scope; /* private */
};

typedef VEC(struct code_place) code_place_vec;

/* The start of each copy of a function, inlined or not. *is_declared tells whether the source
 * defines it at all, as the compiler may have left no copy. */
code_place_vec elf_function_copies(struct elf_file *elf, const char *name, bool *is_declared);
/* The place of an address in its real function; false if the DWARF does not cover it. */
bool elf_place_at(struct elf_file *elf, uint64_t address, struct code_place *out);
/* Where each line of a source file begins, once for each copy of its function and in order of line.
 * `file` is a path or its last parts. Unless `column` is 0, only statements there count. */
code_place_vec elf_statements(struct elf_file *elf, const char *file, int column);
/* Fills *err for a line that is not among `statements`. */
void explain_line_without_code(const code_place_vec *statements, const char *file, int line,
                               struct error *err);
/* Whether a path from DWARF is the file that the user means. Accepts a NULL path. */
bool source_path_matches(const char *wanted, const char *path);

struct variable {
    const char *name;
    const struct ctype *type;
    enum { VARIABLE_PARAMETER, VARIABLE_LOCAL, VARIABLE_GLOBAL } kind;
    enum {
        VARIABLE_OPTIMISED_OUT,
        VARIABLE_UNREACHABLE, /* computed, in pieces, thread-local, or in a vector register */
        VARIABLE_NOT_YET_SET, /* in a frame that the function has still to make */
        VARIABLE_IN_REGISTER, /* `base` */
        VARIABLE_IN_MEMORY,   /* at `base` + `value` */
        VARIABLE_AT_ADDRESS,  /* `value` */
        VARIABLE_CONSTANT,    /* `value` */
    } where;
    int base; /* an offset in pt_regs */
    int64_t value;
};

typedef VEC(struct variable) variable_vec;

/* The variables in scope, each name once, with the globals of the place's own source file. */
variable_vec elf_variables(struct elf_file *elf, const struct code_place *place);
/* A global of any source file. */
bool elf_find_global(struct elf_file *elf, const char *name, struct variable *out);
/* What the place's function returns. */
const struct ctype *elf_result_type(struct elf_file *elf, const struct code_place *place);
/* The parameters of a function type, where the calling convention has them at its entry. */
variable_vec prototype_variables(struct arena *arena, const struct ctype *function);
