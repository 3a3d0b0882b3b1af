/* What the compiler hands to the engine: programs, maps, and the meaning of records. */
#pragma once

#include "codegen/codegen.h"
#include "lang/format.h"
#include "lang/script.h"

/* The start of the globals: one map value that the programs and the engine both see. The first
 * cache line is read at every firing, so what is written often stays out of it. */
struct control {
    uint64_t is_on;         /* the one switch for all probes */
    uint64_t reader_sleeps; /* the next record must wake the engine */
    uint64_t start_time;    /* on the boot clock */
    uint64_t tai_offset;    /* from the boot clock */
    uint64_t exit_requested, exit_code;
    uint64_t result; /* what a test returned */
    uint64_t unused;

    uint64_t lost_records;
    uint64_t skipped_firings; /* for want of scratch memory, or to avoid a deadlock */
    uint64_t last_ticket;
    uint64_t pauses;      /* how often a watchpoint has stopped the target, less those ended */
    uint64_t lost_pauses; /* those whose record was lost */
    uint64_t padding[3];
};

/* The start of each CPU's block in the globals. */
struct cpu_control {
    uint64_t updaters; /* how many probes are inside an update of a map with two inboxes */
    uint64_t in_probe; /* the guard against probes that fire inside one another's locks */
};

/* The start of a slot of scratch memory, and of the workspace. */
struct scratch_control {
    uint64_t is_taken;
    uint64_t is_leaving; /* a loop's body has ended the firing */
    uint64_t iterations; /* of all `while` loops in this firing */
};

enum kernel_map_number {
    MAP_GLOBALS,
    MAP_RING,      /* the records of attached programs */
    MAP_OWN_RING,  /* those of driven ones, which a flood of events cannot crowd out */
    MAP_SCRATCH,   /* slots for large values, which a firing claims */
    MAP_WORKSPACE, /* the same for the programs that the engine runs; it lasts across a yield */
    MAP_PACKETS,
    FIRST_SCRIPT_MAP,
};

struct kernel_map {
    const char *name;
    uint32_t type, key_size, value_size, flags;
    uint32_t max_entries; /* 0 if nothing needs the map */
};

enum { THREAD_SLOTS = 4096 };

struct thread_slot {
    uint64_t owner; /* the tid plus one, or 0 */
    uint64_t value;
};

enum tseries_method { TSERIES_LAST, TSERIES_MIN, TSERIES_MAX, TSERIES_SUM, TSERIES_AVG };

/* One CPU's share of one interval. */
struct tseries_sample {
    uint64_t interval, count, value, time;
};

/* How a script's map is kept.
 *
 * A map without keys is a cell in the globals: a word that says it is set, then the value. Any
 * other is a hash map. An aggregate is an array of words, which merge by adding or by maximum:
 *   count, sum: the total     avg, stats: count, total     hist, lhist: a count for each bucket
 *   min, max: 1, then the value encoded by extreme_encoding()
 * In a hash map each bucket is an element, with its number in a word after the key.
 *
 * Probes that only add to a map may write to an inbox, which the engine empties into the map
 * before anything looks. A cell's inboxes are per CPU. With two of them, the engine switches over
 * and waits for the updaters, so it can print and clear a live map and lose nothing. */
struct map_layout {
    const char *name;
    const struct type *key, *value; /* `key` is NULL if it has none */
    bool is_cell;
    uint32_t key_size;     /* without the bucket's word */
    uint32_t value_size;   /* of a cell or an element */
    uint32_t bucket_count; /* or 0 */
    uint32_t capacity;
    bool merges_by_maximum;
    bool has_one_writer; /* so a CPU's inbox needs no atomic instructions */
    bool is_sent;        /* sampling probes send their updates, so that stacks can be unwound */

    /* With compile_options.exports. */
    bool is_scratch;   /* the script keeps it for its own use */
    bool has_sum;      /* a histogram's last bucket is not one: it adds up the values */
    string_vec labels; /* a name for each part of the key */
    /* What metrics read, or NULL. If the script takes from an aggregate, this is a second map that
     * gets the same updates and never loses any. */
    struct map_layout *exported;

    int inbox_count;
    uint32_t copies[3]; /* the map, then its inboxes: map numbers, or offsets of CPU 0's cells */

    /* Offsets in the globals, or 0. */
    uint32_t refused;      /* updates that the engine could not merge into a hash map */
    uint32_t selector;     /* which inbox is being written */
    uint32_t length;       /* the number of elements */
    uint32_t thread_table; /* THREAD_SLOTS slots, tried before the hash map when keys are `tid` */
    uint32_t overflowed;   /* whether the hash map was ever needed beside that table */
};

static inline uint32_t map_hash_key_size(const struct map_layout *map) {
    return MAX(map->key_size + (map->bucket_count ? 8 : 0), 8);
}

static inline uint32_t map_last_bucket(const struct map_layout *map) {
    return map->bucket_count - 1 - map->has_sum;
}

/* What to XOR with, so that the wanted extreme is the greatest unsigned number. */
static inline uint64_t extreme_encoding(const struct type *aggregate) {
    return (aggregate->is_signed ? UINT64_C(1) << 63 : 0) ^
           (aggregate->aggregate == AGGREGATE_MIN ? UINT64_MAX : 0);
}

enum action_kind {
    ACTION_PRINTF,
    ACTION_ERRORF,
    ACTION_WARNF,
    ACTION_CAT,
    ACTION_SYSTEM,
    ACTION_PRINT,
    ACTION_TIME,
    ACTION_JOIN,
    ACTION_PRINT_MAP,
    ACTION_CLEAR_MAP,
    ACTION_ZERO_MAP,
    ACTION_NEXT_KEY,   /* for a loop; the argument says whether it is the first */
    ACTION_UPDATE,     /* a hash key and a value, to be merged into a map that `is_sent` */
    ACTION_STACK_COPY, /* a struct stack_copy */
    ACTION_FAULT,      /* the first at its place, with an error code; the rest are only counted */
    ACTION_WATCH,
    ACTION_UNWATCH,
    ACTION_PACKET, /* a struct packet_header, then the packet */
    ACTION_EXIT,
};

struct action_argument {
    const struct type *type;
    enum {
        ARGUMENT_IS_FIXED,    /* in the record at `offset` */
        ARGUMENT_IS_TRAILING, /* a string, with its NUL, after those before it */
        ARGUMENT_IS_KNOWN,    /* not sent at all: it is `constant`, stored as any value is */
    } form;
    uint32_t offset;
    const void *constant;
};

/* A record is the number of its action in a word, then `fixed_size` less that, then strings. */
struct action {
    enum action_kind kind;
    struct span span;
    uint32_t fixed_size;
    VEC(struct action_argument) arguments;
    format_vec format;
    const char *text;   /* a time's format, a separator, a fault's message or a file */
    const char *helper; /* that failed */
    const struct map_layout *map;
    uint64_t top, divisor;
    bool also_clears;
    uint32_t offset; /* of a fault's counter in the globals; of a loop's key in the workspace */
    const struct point *point; /* of a watchpoint */
};

enum { JOINED_SIZE = 1024 }; /* of each string of join(), with its NUL */

enum { STACK_COPY_SIZE = 32 << 10, PT_REGS_ROOM = 272 };

struct stack_copy {
    uint64_t ticket, pid;
    uint8_t registers[PT_REGS_ROOM];
    uint8_t stack[]; /* from sp, to the end of the record */
};

/* What goes before a packet. It travels in a perf buffer, as the kernel has no other way. */
struct packet_header {
    uint64_t action, time, length, skipped;
};

enum program_kind {
    PROGRAM_ATTACHED,
    /* Run by the engine. Its context is a resume point and a repeat count. It returns 0 when it is
     * done, or else the point at which to resume it once its records have been acted on. */
    PROGRAM_DRIVEN,
    PROGRAM_SYSCALL_ENTRY, /* one raw tracepoint that stands for many of the category `syscalls` */
    PROGRAM_SYSCALL_EXIT,
    PROGRAM_WATCH_SETTER, /* a uprobe that finds the address for a watchpoint */
};

/* A point's place among those of its program is the cookie to attach it with. */
struct program {
    enum program_kind kind;
    const struct variant *variant;
    point_vec points;
    int only_pid;         /* what its predicate demands `pid` to be, or 0 */
    bool is_shared;       /* another program has one of its points too */
    uint32_t hits;        /* the offset of a word in the globals that is not 0 once it has fired */
    bool may_be_raw;      /* a tracepoint that could as well be attached as a raw one */
    struct bytecode code; /* each origin is a `const struct span *` */
};

static inline bool is_dispatcher(const struct program *program) {
    return program->kind == PROGRAM_SYSCALL_ENTRY || program->kind == PROGRAM_SYSCALL_EXIT;
}

struct constant_data {
    uint32_t offset, size;
    const void *data;
};

struct object {
    struct settings settings;
    VEC(struct program) programs;
    VEC(struct kernel_map) kernel_maps;
    VEC(struct map_layout *) maps; /* in order of name */
    VEC(struct action) actions;
    string_vec notes;
    VEC(struct constant_data) constants; /* the first contents of the globals */
    uint32_t cpu_blocks, cpu_block_size; /* in the globals */
    int cpu_count;
    uint32_t largest_record;
    size_t point_count;
};
