/* The format of an event, which both kinds of recording hold. After a NUL comes a record of it. */
#include "fuzz/fuzz.h"

#include "tracefs/format.h"
#include "tracefs/printer.h"

static bool find_symbol(void *context, uint64_t address, struct address_name *out) {
    (void)context;
    *out = (struct address_name){"function", address & ~UINT64_C(0xff)};
    return address % 2;
}

static const char *find_string(void *context, uint64_t address) {
    (void)context;
    return address % 2 ? "%d %s %pS %*lx" : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct print_env env = {8, find_symbol, find_string};
    const char *text = (const char *)data;
    size_t len = strnlen(text, size);
    struct arena arena = {0};
    const struct event_format *format = event_format_parse(&arena, "fuzz", text, len);
    if (format) {
        struct event_printer *printer = event_printer_new(&arena, &env, format, text, len);
        struct event_data record = {data + len, size - len};
        struct strbuf out = {0};
        event_print(printer, &record, &out);
        event_print_fields(printer, &record, &out);
        strbuf_free(&out);
    }
    arena_free(&arena);
    return 0;
}
