/* "Tracing data": what it takes to print a kernel's events elsewhere. It holds the layout of ring
 * buffer pages, event formats, symbols, constant strings and task names. trace.dat version 6 begins
 * with this block, and perf.data embeds it. */
#pragma once

#include "base/cursor.h"
#include "base/hashmap.h"
#include "format/tracedat/packed.h"
#include "tracefs/events.h"
#include "tracefs/printer.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"

struct event_type {
    const char *category, *name;
    uint32_t id;
    const char *text; /* the format file; it does not end in a NUL */
    size_t text_size;
    const struct event_format *format; /* set once tracing_data_type has returned it */
    struct event_printer *printer;     /* see tracing_data_printer */
};

struct tracing_data {
    struct arena arena;
    const char *version;
    bool swap; /* it has the other byte order than this machine */
    uint32_t page_size;
    /* long_size is the kernel's. Replace find_symbol to use other symbols than those recorded. */
    struct print_env env;
    VEC(struct event_type *) types; /* by id, with gaps of NULL */
    struct packed kallsyms;
    struct recorded_symbols *symbols; /* read on first use */
    struct hashmap strings, task_names;
    bool has_said_limit, is_full;
    uint64_t renamings; /* counts the changes to task_names, for those who cache them */
};

/* Reads a whole block, and sets c->swap for the rest. The bytes must outlive the result. */
struct tracing_data *tracing_data_read(struct cursor *c, struct error *err);
/* Accepts NULL. */
void tracing_data_free(struct tracing_data *data);

/* The event with this id, its fields parsed; NULL if there is none or they make no sense. */
struct event_type *tracing_data_type(struct tracing_data *data, uint64_t id);
/* Its printer, compiled on first use. */
NEVER_NULL struct event_printer *tracing_data_printer(struct tracing_data *data,
                                                      struct event_type *type);
/* The name of a task, or NULL. */
const char *tracing_data_task_name(const struct tracing_data *data, int32_t pid);
/* The same for display: "<idle>" for task 0, and "<...>" in place of NULL. Not escaped. */
const char *tracing_data_task_label(const struct tracing_data *data, int32_t pid);
/* Gives a task a name, in place of any that it had. */
void tracing_data_name_task(struct tracing_data *data, int32_t pid, const char *name, size_t len);
/* Learns names from lines of "PID NAME", as in saved_cmdlines. Later ones replace earlier ones. */
void tracing_data_add_task_names(struct tracing_data *data, const char *text, size_t size);

/* For trace.dat version 7, which stores the parts apart. Damage shows as c->overrun. */
enum tracing_part {
    TRACING_HEADERS,
    TRACING_FTRACE_FORMATS,
    TRACING_EVENT_FORMATS,
    TRACING_KALLSYMS,
    TRACING_PRINTK,
    TRACING_TASK_NAMES,
    TRACING_PART_COUNT,
};
struct tracing_data *tracing_data_read_start(struct cursor *c, struct error *err);
void tracing_data_read_part(struct tracing_data *data, enum tracing_part part, struct cursor *c);

struct tracing_data_request {
    const char *version; /* "6" in trace.dat, "0.6" in perf.data */
    event_name_vec events;
    bool with_ftrace_formats, with_kallsyms;
    uint32_t page_size; /* 0 for the machine's */
};

/* Appends the block for the running kernel, up to the task names, which must follow. */
bool tracing_data_write(struct strbuf *out, const struct tracing_data_request *request,
                        struct error *err);
/* Ends the block with lines of "PID NAME"; perf.data gives "". */
void tracing_data_write_task_names(struct strbuf *out, const char *text);
