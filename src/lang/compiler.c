#include "lang/compiler.h"

enum { MAX_WARNINGS = 100 };

void compile_error(struct compiler *c, struct span span, const char *hint, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    const char *message = arena_vprintf(c->arena, fmt, args);
    va_end(args);
    span_report(c->messages, span, SEVERITY_ERROR, c->options->color, message, hint);
    longjmp(c->on_error, 1);
}

void compile_failure(struct compiler *c, struct span span, const struct error *err) {
    compile_error(c, span, err->advice, "%s", error_text(c->arena, err));
}

void compile_warning(struct compiler *c, struct span span, const char *hint, const char *fmt, ...) {
    if (c->options->no_warnings || c->warned.len > MAX_WARNINGS ||
        (span.source && span.source->is_builtin))
        return;
    va_list args;
    va_start(args, fmt);
    const char *message = arena_vprintf(c->arena, fmt, args);
    va_end(args);
    const char *key =
        arena_printf(c->arena, "%p %u %s", (const void *)span.source, span.start, message);
    if (hashmap_entry(&c->warned, key, strlen(key))->number++)
        return;
    if (c->warned.len > MAX_WARNINGS)
        strbuf_puts(c->messages, "WARNING: further warnings are not shown\n");
    else
        span_report(c->messages, span, SEVERITY_WARNING, c->options->color, message, hint);
}
