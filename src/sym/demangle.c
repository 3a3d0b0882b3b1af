#include "sym/demangle.h"

#include "base/strbuf.h"
#include "base/text.h"

#include <setjmp.h>

/* From libiberty's demangle.h, which cannot stand beside base/alloc.h: both declare xmalloc. */
enum { DMGL_PARAMS = 1, DMGL_ANSI = 2 };
typedef void demangle_sink(const char *text, size_t len, void *context);
int cplus_demangle_v3_callback(const char *name, int options, demangle_sink *sink, void *context);
int rust_demangle_callback(const char *name, int options, demangle_sink *sink, void *context);

/* Back references let a short name stand for gigabytes. */
enum { MAX_READABLE_NAME = 64 * 1024 };

struct demangling {
    struct strbuf text;
    jmp_buf too_long;
};

static void add_part(const char *text, size_t len, void *context) {
    struct demangling *state = context;
    if (state->text.len + len > MAX_READABLE_NAME)
        longjmp(state->too_long, 1);
    strbuf_add(&state->text, text, len);
}

static bool run_demanglers(struct demangling *state, const char *name, int options) {
    if (setjmp(state->too_long))
        return false;
    /* Rust goes first, as its older scheme is also valid C++. */
    if (rust_demangle_callback(name, options, add_part, state))
        return true;
    strbuf_truncate(&state->text, 0);
    return cplus_demangle_v3_callback(name, options, add_part, state);
}

char *demangle(const char *name, bool with_parameters) {
    if (!starts_with(name, "_Z") && !starts_with(name, "_R"))
        return NULL;
    size_t len = strcspn(name, "@"); /* as in _Znwm@plt */
    char *bare = xstrndup(name, len);
    struct demangling state = {0};
    bool ok = run_demanglers(&state, bare, with_parameters ? DMGL_PARAMS | DMGL_ANSI : 0);
    free(bare);
    if (!ok) {
        strbuf_free(&state.text);
        return NULL;
    }
    strbuf_puts(&state.text, name + len);
    return strbuf_take(&state.text);
}

bool matches_demangled(const char *pattern, const char *name) {
    bool matches = false;
    for (int with_parameters = 0; with_parameters <= 1 && !matches; with_parameters++) {
        char *readable = demangle(name, with_parameters);
        matches = readable && wildcard_match(pattern, readable);
        free(readable);
    }
    return matches;
}
