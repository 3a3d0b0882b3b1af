/* Adds up samples by their stacks of functions, in memory that grows only with the distinct ones.
 * Equal names are one pointer here, so they compare by address. */
#pragma once

#include "analyze/machine.h"

struct function {
    const char *name;    /* or its address, if it has none */
    const char *library; /* the last part of its file's path */
    const char *source;  /* "file:line" if lines were asked for, which parts a function by line */
    enum frame_kind kind;
    /* Where one that is named by its library starts, as a debug file may yet be downloaded. */
    struct module *module;
    uint64_t place;
};

/* The length of a name without what a compiler adds for its copies, such as ".isra.0". */
size_t function_stem_length(const char *name);

struct weight {
    uint64_t samples, period;
};

static inline void weight_add(struct weight *sum, struct weight more) {
    sum->samples += more.samples;
    sum->period += more.period;
}

struct stack {
    const char *thread_name, *detail;
    /* Set if this counts one instruction. Its samples are also in an ordinary stack. */
    struct module *module;
    uint64_t place;
    uint32_t event;
    int32_t pid, tid, cpu; /* 0 unless the table tells them apart */
    uint32_t is_cut, count;
    const struct function *frames[]; /* the leaf first; at least one */
};

struct stack_options {
    bool by_process, by_thread, by_cpu;
    bool leaves_only;
    bool with_inlined, with_lines;
    bool with_instructions;
    bool unnamed_as_library; /* code without a name is "[library+0x1f0]", not a bare address */
};

struct stack_table;

struct counted_stack {
    const struct stack *stack;
    struct weight weight;
    unsigned fadings; /* since its last sample */
};

typedef VEC(struct counted_stack) counted_stack_vec;

struct stack_table *stack_table_new(struct machine *machine, struct stack_options options);
/* Accepts NULL. */
void stack_table_free(struct stack_table *table);
/* `detail`, such as a tracepoint's text, also tells samples apart; it may be NULL. */
const struct stack *stack_table_add(struct stack_table *table, const struct sample *sample,
                                    const char *detail);
const counted_stack_vec *stack_table_stacks(const struct stack_table *table);
/* About how many nodes a tree of the stacks would have, plus the table's own memory in nodes. */
uint64_t stack_table_calls(const struct stack_table *table);
/* For a live view: keeps so many eighths of each period. */
void stack_table_fade(struct stack_table *table, unsigned eighths);
/* Frees the stacks that have faded away, and the processes that have ended. */
void stack_table_sweep(struct stack_table *table);
/* Adds one event's stacks to a profile. Each weighs its period over `unit`; its samples for 0. */
void stack_table_to_profile(const struct stack_table *table, uint32_t event, uint64_t unit,
                            struct profile *profile);
