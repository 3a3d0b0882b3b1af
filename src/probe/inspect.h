/* What can be probed: `trowel probe -F`, `-L` and `-V`. Each appends its text, escaped.
 * `file` is that of -x or, with `is_module`, of -m; or NULL for the kernel. */
#pragma once

#include "base/strbuf.h"
#include "probe/finder.h"

struct inspection {
    const char *file;
    bool is_module;
    const char *filter; /* for the names of functions or variables, or NULL */
    bool keeps_mangled, with_globals;
};

bool inspect_functions(struct probe_finder *finder, const struct inspection *what,
                       struct strbuf *out, struct error *err);
/* `range` is FUNCTION[@SOURCE] or SOURCE, and then perhaps :LINE, :LINE-LINE or :LINE+COUNT. */
bool inspect_lines(struct probe_finder *finder, const struct inspection *what, const char *range,
                   struct strbuf *out, struct error *err);
bool inspect_variables(struct probe_finder *finder, const struct inspection *what,
                       const char *place, struct strbuf *out, struct error *err);
