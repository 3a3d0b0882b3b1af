#include "base/error.h"

#include "base/escape.h"
#include "base/write_all.h"

#include <stdio.h>
#include <unistd.h>

void error_set(struct error *err, int cause, const char *advice, const char *fmt, ...) {
    struct error fresh = {.cause = cause}; /* the arguments may quote the old *err */
    va_list args;
    va_start(args, fmt);
    vsnprintf(fresh.what, sizeof(fresh.what), fmt, args);
    va_end(args);
    snprintf(fresh.advice, sizeof(fresh.advice), "%s", advice ? advice : "");
    *err = fresh;
}

void error_advise(struct error *err, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    vsnprintf(err->advice, sizeof(err->advice), fmt, args);
    va_end(args);
}

const char *error_text(struct arena *arena, const struct error *err) {
    return err->cause ? arena_printf(arena, "%s: %s", err->what, strerror(err->cause))
                      : arena_strdup(arena, err->what);
}

static struct {
    void (*take)(void *receiver, const char *text, size_t size);
    void *receiver;
} diversion;

void divert_messages(void (*take)(void *receiver, const char *text, size_t size), void *receiver) {
    diversion.take = take;
    diversion.receiver = receiver;
}

void print_message(const char *text, size_t size) {
    if (diversion.take)
        diversion.take(diversion.receiver, text, size);
    else
        write_all(STDERR_FILENO, text, size);
}

static void print_line(const char *prefix, const char *text, int cause) {
    struct strbuf line = {0};
    strbuf_puts(&line, prefix);
    escape_controls(&line, text, strlen(text));
    if (cause)
        strbuf_printf(&line, ": %s", strerror(cause));
    strbuf_putc(&line, '\n');
    print_message(line.data, line.len);
    strbuf_free(&line);
}

void error_print(const struct error *err) {
    print_line("trowel: ", err->what, err->cause);
    if (err->advice[0])
        print_line("hint: ", err->advice, 0);
}

void notice(const char *fmt, ...) {
    struct strbuf text = {0};
    va_list args;
    va_start(args, fmt);
    strbuf_vprintf(&text, fmt, args);
    va_end(args);
    print_line("trowel: ", strbuf_text(&text), 0);
    strbuf_free(&text);
}
