#include "perf/task_records.h"

#include "sys/cpus.h"

/* Each is a descriptor, and is read whenever the kernel reports a loss. */
enum { MAX_COUNTERS = 256 };

static void copy_requests(struct perf_event_attr *to, const struct perf_event_attr *from) {
    to->mmap = from->mmap;
    to->mmap2 = from->mmap2;
    to->build_id = from->build_id;
    to->comm = from->comm;
    to->comm_exec = from->comm_exec;
    to->task = from->task;
}

/* At a frequency there is no true number of samples for the counts to add up to. */
static bool is_worthwhile(const struct event_spec *first, const struct run *run) {
    return !first->attr.freq && !first->cpus && run->threads.len * cpus_possible() <= MAX_COUNTERS;
}

/* It shares a ring with `first`, so it keeps the same clock and ends its records alike. */
static struct event_spec dummy_beside(const struct event_spec *first) {
    const struct perf_event_attr *like = &first->attr;
    uint64_t origin = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    struct event_spec dummy = {
        first->name,
        {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .sample_period = 1,
         .sample_type = like->sample_type & origin, .read_format = like->read_format,
         .exclude_kernel = true, .exclude_hv = true, .watermark = like->watermark,
         .sample_id_all = true, .use_clockid = like->use_clockid,
         .wakeup_watermark = like->wakeup_watermark, .clockid = like->clockid},
        .cgroup = first->cgroup};
    copy_requests(&dummy.attr, like);
    return dummy;
}

bool task_records_open(struct task_records *records, counter_vec *counters,
                       struct event_list *events, const struct run *run, struct error *err) {
    struct event_spec *first = events->specs.items;
    if (!is_worthwhile(first, run))
        return counters_open(counters, events, run, true, run->starts_on_exec, err);
    vec_push_in(&records->events.arena, &records->events.specs, dummy_beside(first));
    copy_requests(&first->attr, &(struct perf_event_attr){0});
    /* In this order, a thread that starts meanwhile is never sampled without them. */
    bool ok =
        counters_open(&records->counters, &records->events, run, true, run->starts_on_exec, err) &&
        counters_open(counters, events, run, true, run->starts_on_exec, err);
    /* A recording shows the records as those of the first event. */
    copy_requests(&first->attr, &records->events.specs.items->attr);
    return ok;
}

/* This may take out some that a later report is about; that one then keeps as many more. */
uint64_t task_records_discount(struct task_records *records, uint64_t lost) {
    uint64_t discount = MIN(lost, counters_lost(&records->counters) - records->discounted);
    records->discounted += discount;
    return lost - discount;
}

void task_records_warn(const struct task_records *records) {
    uint64_t lost = counters_lost(&records->counters);
    if (lost)
        notice("%lu records of tasks and mappings were lost, so some samples may lack names", lost);
}

void task_records_close(struct task_records *records) {
    counters_close(&records->counters, &records->events);
    arena_free(&records->events.arena);
}
