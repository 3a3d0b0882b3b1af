/* Prints an event as its `print fmt` says, which is compiled once. Text from a record is escaped.
 */
#pragma once

#include "base/strbuf.h"
#include "base/vec.h"
#include "model/event.h"

struct address_name {
    const char *name;
    uint64_t start;
};

/* What printing needs to know of the traced machine. It must outlive the printers. */
struct print_env {
    unsigned long_size;
    /* Names a kernel address; false if it cannot. */
    bool (*find_symbol)(void *context, uint64_t address, struct address_name *out);
    /* The constant string at a kernel address, or NULL. */
    const char *(*find_string)(void *context, uint64_t address);
    void *context;
};

struct event_printer;

/* Compiles the `print fmt` in `text`, a whole format file. If that cannot be understood, the
 * printer shows the fields by name. Printing may allocate from `arena` too. */
NEVER_NULL struct event_printer *event_printer_new(struct arena *arena, const struct print_env *env,
                                                   const struct event_format *format,
                                                   const char *text, size_t size);
/* Appends the event's text, without a last newline. */
void event_print(struct event_printer *printer, const struct event_data *data, struct strbuf *out);
/* Appends " name=value" for each field that is not common. */
void event_print_fields(const struct event_printer *printer, const struct event_data *data,
                        struct strbuf *out);

/* Appends "name", or "name+0x1f" if `with_offset`, or the address in hex if it has no name.
 * Tells whether it has one. */
bool print_address(const struct print_env *env, uint64_t address, bool with_offset,
                   struct strbuf *out);
