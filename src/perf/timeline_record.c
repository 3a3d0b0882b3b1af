#include "perf/timeline.h"

#include "sys/privilege.h"

static bool has_event(const struct event_list *events, const char *name) {
    vec_each (spec, &events->specs)
        if (streq(spec->name, name))
            return true;
    return false;
}

/* Not every kernel has all of them. Returns whether it has any. */
static bool add_tracepoints(struct event_list *events, struct error *why) {
    static const char names[][32] = {"sched:sched_switch",
                                     "sched:sched_waking",
                                     "sched:sched_wakeup_new",
                                     "irq:irq_handler_entry",
                                     "irq:irq_handler_exit",
                                     "irq:softirq_entry",
                                     "irq:softirq_exit",
                                     "irq_vectors:local_timer_entry",
                                     "irq_vectors:local_timer_exit"};
    if (!has_capability(CAP_PERFMON))
        return fail(why, 0, NULL, "that needs root");
    bool has_any = false;
    size_t given = events->specs.len;
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        has_any |= has_event(events, names[i]) || events_parse(events, names[i], why);
    for (size_t i = given; i < events->specs.len; i++)
        events->specs.items[i].is_implied = true;
    return has_any;
}

bool timeline_start_events(struct event_list *events, struct error *err) {
    return events_parse(events, "cpu-clock", err);
}

int timeline_record(const struct target *target, struct event_list *events,
                    struct sampling sampling, const char *path, struct timeline *timeline,
                    struct error *err) {
    struct error why;
    if (!add_tracepoints(events, &why))
        timeline_note(timeline, "wake-ups and interrupts were not recorded: %s", why.what);
    vec_each (spec, &events->specs) /* the rate is for samples alone */
        if (spec->attr.type == PERF_TYPE_TRACEPOINT && !spec->attr.sample_period)
            spec->attr.sample_period = 1;
    sampling.usual_frequency = target_is_system_wide(target) ? 99 : 999;
    sampling.stacks = sampling.stacks == STACKS_NONE ? STACKS_UNWOUND : sampling.stacks;
    sampling.with_cpu = sampling.without_idle = sampling.stacks_of_first_event = true;
    sampling.with_switches =
        !target_is_system_wide(target) || !has_event(events, "sched:sched_switch");
    return record_run(target, events, &sampling,
                      &(struct record_options){path, .quiet = true, .is_read_back = true}, err);
}
