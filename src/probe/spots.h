/* The instructions that a request means. */
#pragma once

#include "probe/finder.h"
#include "probe/request.h"
#include "sym/debug_scopes.h"

struct probe_spot {
    const char *function;     /* what its event is named after */
    const char *symbol;       /* the function that really holds it, or NULL */
    uint64_t offset;          /* from that symbol */
    struct probed_file *file; /* NULL in a kernel that is known only by its symbols */
    const char *module;       /* of such a kernel, or NULL */
    uint64_t address;         /* in the file, or else in the kernel if there is no symbol */
    struct code_place code;   /* in its file's DWARF, once that is known */
    const struct usdt_site *site;
};

typedef VEC(struct probe_spot) probe_spot_vec;

/* Appends at least one, in the finder's arena. */
bool probe_find_spots(struct probe_finder *finder, const struct probe_request *request,
                      probe_spot_vec *spots, struct error *err);
/* The variables there, from DWARF or else from the kernel's BTF. */
bool spot_variables(struct probe_finder *finder, struct probe_spot *spot, variable_vec *variables,
                    struct error *err);
/* What its function returns, or NULL if that is not known. */
const struct ctype *spot_result_type(struct probe_finder *finder, struct probe_spot *spot);
/* Such as "parse+12". */
const char *spot_name(struct arena *arena, const struct probe_spot *spot);
