/* Attach points: what a script names, and what the host expands that to. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "lang/source.h"
#include "types/ctype.h"

enum provider {
    PROVIDER_BEGIN,
    PROVIDER_END,
    PROVIDER_SELF,
    PROVIDER_TEST,
    PROVIDER_BENCH,
    PROVIDER_KPROBE,
    PROVIDER_KRETPROBE,
    PROVIDER_FENTRY,
    PROVIDER_FEXIT,
    PROVIDER_TRACEPOINT,
    PROVIDER_RAWTRACEPOINT,
    PROVIDER_UPROBE,
    PROVIDER_URETPROBE,
    PROVIDER_USDT,
    PROVIDER_PROFILE,
    PROVIDER_INTERVAL,
    PROVIDER_SOFTWARE,
    PROVIDER_HARDWARE,
    PROVIDER_WATCHPOINT,
    PROVIDER_ASYNCWATCHPOINT,
    PROVIDER_ITER,
    PROVIDER_COUNT,
};

/* Sets of providers. */
#define IN(provider) (1U << PROVIDER_##provider)
enum {
    IN_TRACER = IN(BEGIN) | IN(END) | IN(SELF) | IN(TEST) | IN(BENCH),
    IN_KPROBES = IN(KPROBE) | IN(KRETPROBE),
    IN_FUNCTION_HOOKS = IN(FENTRY) | IN(FEXIT),
    IN_UPROBES = IN(UPROBE) | IN(URETPROBE),
    IN_USER_CODE = IN_UPROBES | IN(USDT),
    IN_KERNEL_CODE = IN_KPROBES | IN_FUNCTION_HOOKS | IN(TRACEPOINT) | IN(RAWTRACEPOINT),
    IN_WATCHPOINTS = IN(WATCHPOINT) | IN(ASYNCWATCHPOINT),
    IN_SAMPLERS = IN(PROFILE) | IN(INTERVAL) | IN(SOFTWARE) | IN(HARDWARE),
    IN_PERF_EVENTS = IN_SAMPLERS | IN_WATCHPOINTS,
    IN_REGISTERS = IN_KPROBES | IN_USER_CODE | IN_PERF_EVENTS,
};

static inline bool provider_in(enum provider provider, unsigned set) {
    return set >> provider & 1;
}

/* Where a probe finds one of its arguments. */
struct argument {
    const char *name;
    const char *declaration;  /* as -lv shows it */
    const struct ctype *type; /* or NULL, and then `type_text` is resolved if the script needs it */
    const char *type_text;
    const struct type *resolved; /* either, as the checker has read it */
    enum {
        ARGUMENT_CONTEXT,  /* in the probe's context at `offset`; registers are there too */
        ARGUMENT_DATA_LOC, /* that word holds where the data is, from the context's start */
        ARGUMENT_REL_LOC,  /* or from the word's end */
        ARGUMENT_CONSTANT, /* `offset` itself */
        ARGUMENT_MEMORY,   /* in the process, at offset + base + index * scale */
        ARGUMENT_MISSING,  /* optimised out, or held where we cannot reach */
    } where;
    int64_t offset;
    int base, index, scale; /* offsets in the context, or -1 */
    uint32_t size;
    uint32_t count; /* of an array's elements, or 0 */
    bool is_signed;
};

/* As a pattern, its names may hold wildcards. Which fields count depends on the provider. */
struct point {
    enum provider provider;
    const char *provider_name; /* as `probe` spells it */
    const char *name;          /* the whole text of `probe` */
    struct span span;
    bool is_optional; /* it has alternatives, or came from a wildcard */

    const char *target;   /* a module, category or file; "" if none was given */
    const char *group;    /* a USDT provider */
    const char *function; /* or event, or the name of a test; "" for an address */
    uint64_t offset;      /* from the function's start */
    uint64_t address;
    bool is_cpp;
    const char *source_file;
    int line, column;

    uint64_t period; /* in nanoseconds or events; or a frequency */
    bool is_frequency;
    uint32_t event_type; /* of a counter, as in perf_event_attr */
    uint64_t event_config;
    unsigned watch_length, watch_mode; /* the mode is HW_BREAKPOINT_ bits */
    int watch_argument;                /* of `function`, if there is one */
    const char *pin;

    /* From the host. */
    const char *path;           /* by which we open a user file */
    const char *shown_function; /* the text of `func`, if that is not `function` */
    struct elf_file *file;
    uint64_t file_address, file_offset, semaphore_offset;
    uint32_t btf_id;
    uint32_t program_id; /* of the BPF program that an fentry probe is on, or 0 */
    bool is_extra_site;  /* a further place for the point before it */
    bool is_described;
    VEC(struct argument) arguments;
    const struct ctype *result;
    int64_t result_offset; /* in the context of an fexit probe */
};

typedef VEC(struct point) point_vec;

const char *provider_name(enum provider provider);

/* Appends the patterns that the text stands for: several, if its provider is a wildcard. With
 * `listing`, every part may be a wildcard or be left out. `has_process` says that -p was given. */
bool point_parse(struct arena *arena, const char *text, bool listing, bool has_process,
                 point_vec *out, struct error *err);
/* Sets `name` from the other fields. */
void point_set_name(struct arena *arena, struct point *point);
bool point_has_wildcard(const struct point *point);

struct counter_event {
    char name[20], alias[12];
    enum provider provider;
    uint32_t config, period;
};

/* The events of `software` and `hardware`. Ends at an empty name. */
extern const struct counter_event counter_events[];
