#include "analyze/tracepoints.h"

#include "arch/constants.h"
#include "base/text.h"

#include <stdio.h>

// clang-format off
static const struct rule {
    char category[16], name[24];
    uint8_t what, kind;
    char fields[5][12];
} rules[] = {
    {"sched", "sched_switch", MEANS_SWITCH, 0, {"prev_pid", "prev_comm", "next_pid", "next_comm", "prev_state"}},
    {"sched", "sched_waking", MEANS_WAKING, 0, {"pid", "comm"}},
    {"sched", "sched_wakeup*", MEANS_WAKEUP, 0, {"pid", "comm"}},
    {"irq", "irq_handler_entry", MEANS_ENTRY, SPAN_HARD_IRQ, {"irq", "name"}},
    {"irq", "irq_handler_exit", MEANS_EXIT, SPAN_HARD_IRQ},
    {"irq", "softirq_entry", MEANS_ENTRY, SPAN_SOFT_IRQ, {"vec"}},
    {"irq", "softirq_exit", MEANS_EXIT, SPAN_SOFT_IRQ},
    {"irq_vectors", "*_entry", MEANS_ENTRY, SPAN_HARD_IRQ},
    {"irq_vectors", "*_exit", MEANS_EXIT, SPAN_HARD_IRQ},
    {"ipi", "ipi_entry", MEANS_ENTRY, SPAN_HARD_IRQ},
    {"ipi", "ipi_exit", MEANS_EXIT, SPAN_HARD_IRQ},
    {"raw_syscalls", "sys_enter", MEANS_ENTRY, SPAN_SYSCALL, {"id"}},
    {"raw_syscalls", "sys_exit", MEANS_EXIT, SPAN_SYSCALL},
    {"syscalls", "sys_enter_*", MEANS_ENTRY, SPAN_SYSCALL},
    {"syscalls", "sys_exit_*", MEANS_EXIT, SPAN_SYSCALL},
    {"*", "*", MEANS_NOTHING},
};
// clang-format on

/* A rule, fitted to one format. */
struct fitted_rule {
    const struct rule *rule;
    const struct event_field *fields[5], *common_pid;
    const struct event_field *entered, *left; /* the function, if it is a probe's event */
    uint32_t stem; /* the name that an entry and its exit have in common */
};

static uint32_t stem_of(struct timeline *timeline, const char *name) {
    const char *last = strrchr(name, '_');
    if (starts_with(name, "sys_enter_") || starts_with(name, "sys_exit_"))
        return timeline_name(timeline, strchr(name + strlen("sys_"), '_') + 1);
    return timeline_string(timeline, name, last ? (size_t)(last - name) : 0);
}

static const struct fitted_rule *rule_for(struct tracepoint_reader *reader,
                                          const struct event_format *format) {
    struct fitted_rule *fitted = hashmap_get_u64(&reader->meanings, (uintptr_t)format);
    if (fitted)
        return fitted;
    const struct rule *rule = rules;
    while (!wildcard_match(rule->category, format->category) ||
           !wildcard_match(rule->name, format->name))
        rule++;
    fitted = arena_new(&reader->timeline->arena, struct fitted_rule);
    fitted->rule = rule;
    for (size_t i = 0; i < ARRAY_LEN(rule->fields); i++)
        fitted->fields[i] = event_format_field(format, rule->fields[i]);
    fitted->common_pid = event_format_field(format, "common_pid");
    fitted->entered = event_format_field(format, "__probe_ip");
    fitted->left = event_format_field(format, "__probe_func");
    fitted->stem = rule->what >= MEANS_ENTRY ? stem_of(reader->timeline, format->name) : 0;
    hashmap_put_u64(&reader->meanings, (uintptr_t)format, fitted);
    return fitted;
}

static int32_t inner_tid(const struct tracepoint_reader *reader, const struct event_data *data,
                         const struct event_field *field) {
    int32_t tid = field ? (int32_t)event_number(data, field) : -1;
    const struct hashmap_entry *entry = hashmap_find(&reader->inner_tids, &tid, sizeof(tid));
    return entry ? (int32_t)entry->number : tid;
}

/* The low byte has kept these bits in every release. Before 4.14, idling was D with NOLOAD. */
static void decode_state(uint64_t state, struct tracepoint_meaning *meaning) {
    enum { UNINTERRUPTIBLE = 0x2, ENDED_OR_PARKED = 0x70, OLD_NOLOAD = 0x400 };
    bool is_blocked = (state & (UNINTERRUPTIBLE | OLD_NOLOAD)) == UNINTERRUPTIBLE;
    meaning->state = !(state & 0xff) ? SPAN_RUNNABLE : is_blocked ? SPAN_BLOCKED : SPAN_SLEEPING;
    meaning->has_ended = state & ENDED_OR_PARKED;
}

struct tracepoint_meaning tracepoint_decode(struct tracepoint_reader *reader,
                                            const struct event_format *format,
                                            const struct event_data *data, int32_t tid) {
    const struct fitted_rule *fitted = rule_for(reader, format);
    struct tracepoint_meaning meaning = {fitted->rule->what};
    int32_t outer_tid = (int32_t)event_number(data, fitted->common_pid);
    if (tid > 0 && outer_tid > 0 && outer_tid != tid)
        hashmap_entry(&reader->inner_tids, &outer_tid, sizeof(outer_tid))->number = tid;
    meaning.tid = inner_tid(reader, data, fitted->fields[0]);
    if (meaning.what == MEANS_SWITCH) {
        meaning.next_tid = inner_tid(reader, data, fitted->fields[2]);
        decode_state(event_number(data, fitted->fields[4]), &meaning);
    }
    return meaning;
}

static uint32_t name_of_entry(struct tracepoint_reader *reader, const struct fitted_rule *fitted,
                              const struct event_data *data) {
    static const char softirqs[][9] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                       "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    if (!fitted->fields[0])
        return fitted->stem;
    uint64_t number = event_number(data, fitted->fields[0]);
    struct event_data device = event_string(data, fitted->fields[1]);
    char name[128];
    if (fitted->rule->kind == SPAN_HARD_IRQ)
        snprintf(name, sizeof(name), "irq %ld%s%.*s", number, device.size ? " " : "",
                 (int)device.size, (const char *)device.bytes);
    else if (fitted->rule->kind == SPAN_SOFT_IRQ && number < ARRAY_LEN(softirqs))
        snprintf(name, sizeof(name), "softirq %s", softirqs[number]);
    else if (fitted->rule->kind == SPAN_SYSCALL && reader->is_of_this_arch &&
             syscall_name((int64_t)number))
        snprintf(name, sizeof(name), "%s", syscall_name((int64_t)number));
    else
        snprintf(name, sizeof(name), "%s %ld",
                 fitted->rule->kind == SPAN_SYSCALL ? "syscall" : "softirq", number);
    return timeline_name(reader->timeline, name);
}

static uint32_t named_task(struct activity *a, int32_t tid, int32_t cpu, struct event_data name) {
    uint32_t task = activity_task(a, -1, tid, cpu);
    activity_name_task(a, task, (const char *)name.bytes, name.size);
    return task;
}

static void follow_probe(struct tracepoint_reader *reader, const struct fitted_rule *fitted,
                         const struct event_data *data) {
    const struct timeline_event *event = &vec_last(&reader->timeline->events);
    const char *name = reader->timeline->strings.items[event->name], *colon = strrchr(name, ':');
    if (fitted->left)
        probed_calls_return(&reader->calls, event, event_number(data, fitted->left));
    else
        probed_calls_enter(&reader->calls, event, event_number(data, fitted->entered),
                           timeline_name(reader->timeline, colon ? colon + 1 : name));
}

void tracepoint_follow(struct tracepoint_reader *reader, const struct event_format *format,
                       const struct event_data *data, int32_t tid, int32_t cpu) {
    struct activity *a = reader->activity;
    const struct fitted_rule *fitted = rule_for(reader, format);
    struct tracepoint_meaning meaning = tracepoint_decode(reader, format, data, tid);
    if (meaning.what == MEANS_NOTHING && (fitted->entered || fitted->left))
        follow_probe(reader, fitted, data);
    if (meaning.what == MEANS_NOTHING)
        return;
    if (meaning.what == MEANS_ENTRY) {
        activity_enter(a, fitted->rule->kind, fitted->stem, name_of_entry(reader, fitted, data));
    } else if (meaning.what == MEANS_EXIT) {
        activity_leave(a, fitted->rule->kind, fitted->stem);
    } else if (meaning.what == MEANS_SWITCH) {
        activity_switch_out(a,
                            named_task(a, meaning.tid, cpu, event_string(data, fitted->fields[1])),
                            meaning.state, meaning.has_ended);
        activity_switch_in(
            a, named_task(a, meaning.next_tid, cpu, event_string(data, fitted->fields[3])));
    } else {
        activity_wake(a, activity_task(a, -1, tid, cpu),
                      named_task(a, meaning.tid, cpu, event_string(data, fitted->fields[1])),
                      meaning.what == MEANS_WAKEUP);
    }
}

void tracepoint_reader_finish(struct tracepoint_reader *reader) {
    probed_calls_finish(&reader->calls, reader->timeline);
    hashmap_free(&reader->meanings);
    hashmap_free(&reader->inner_tids);
}
