/* What a `config` block and the BPFTRACE_ environment variables set. */
#pragma once

#include "base/error.h"

enum { MAX_MAP_KEYS = 1 << 27 };

enum stack_mode { STACK_BPFTRACE, STACK_PERF, STACK_RAW, STACK_BUILD_ID };
enum missing_probes { MISSING_ERROR, MISSING_WARN, MISSING_IGNORE, MISSING_BY_BLOCK };
enum unstable { UNSTABLE_ENABLE, UNSTABLE_WARN, UNSTABLE_ERROR };

/* Numbers, switches and choices are all held as uint64_t, so that one table can set them. */
struct settings {
    uint64_t max_strlen, max_map_keys, max_probes, max_bpf_progs, max_cat_bytes;
    uint64_t perf_rb_pages, log_size;
    uint64_t stack_mode, missing_probes, cache_user_symbols;
    uint64_t cpp_demangle, print_maps_on_exit, show_debug_info, user_symbols;
    uint64_t unstable_tseries, unstable_dw_ustack, unstable_typeinfo, unstable_import_statement;
    uint64_t license, escape_strings, fast_paths;
    uint64_t compat; /* the minor number of the release to behave as, or 0 */
    const char *str_trunc_trailer;
    uint64_t given; /* a bit for each row of the table that was set */
};

struct settings settings_default(void);
/* Sets one by a name in either case, with or without the prefix. `value` must outlive it. */
bool settings_set(struct settings *settings, const char *name, const char *value,
                  struct error *err);
/* Applies the variables of an environment, and then the defaults that `compat` changes. */
bool settings_finish(struct settings *settings, char *const *environment, struct error *err);
bool settings_was_given(const struct settings *settings, const char *name);

struct setting_value {
    const char *name;
    enum { SETTING_NUMBER, SETTING_BOOL, SETTING_TEXT } kind;
    uint64_t number;
    const char *text;
};

/* Describes each setting in turn, from 0. False after the last. */
bool settings_describe(const struct settings *settings, size_t index, struct setting_value *out);
const char *settings_license(const struct settings *settings);
/* Their names, in order, and then NULL. */
extern const char *const stack_modes[];
/* The stack_mode of that name, or -1. */
int stack_mode_named(const char *name);

/* Where releases disagree: whether `compat` names one before 0.`minor`, or that or a later one. */
static inline bool compat_before(const struct settings *settings, unsigned minor) {
    return settings->compat && settings->compat < minor;
}

static inline bool compat_since(const struct settings *settings, unsigned minor) {
    return settings->compat >= minor;
}
