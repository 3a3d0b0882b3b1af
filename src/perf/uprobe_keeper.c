#include "perf/uprobe_keeper.h"

#include "sys/perf_event.h"
#include "sys/perf_rings.h"

enum { RING_SIZE = 16 * 1024 };

struct uprobe_keeper {
    const struct event_list *events;
    const struct run *run;
    int_vec fds, cpus;
    struct perf_rings *rings;
    bool is_widened;
};

struct fork_record {
    struct perf_event_header header;
    pid_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
};

static bool hold(struct uprobe_keeper *keeper, struct perf_event_attr attr, pid_t tid, int cpu) {
    int fd = perf_event_open(&attr, tid, cpu, -1, 0);
    if (fd >= 0)
        vec_push(&keeper->fds, fd);
    return fd >= 0;
}

/* An event for no task in particular keeps a probe in every process. It stays switched off. */
static void widen(struct uprobe_keeper *keeper) {
    bool ok = keeper->is_widened = true;
    vec_each (spec, &keeper->events->specs)
        if (spec->may_be_uprobe)
            ok &= hold(keeper,
                       (struct perf_event_attr){PERF_TYPE_TRACEPOINT, .config = spec->attr.config,
                                                .disabled = 1},
                       -1, keeper->cpus.items[0]);
    if (!ok)
        notice("probes may be missed in the children of children: before Linux 6.12, keeping them "
               "there needs root or CAP_PERFMON");
}

static bool is_named_thread(const struct run *run, pid_t tid) {
    vec_each (thread, &run->threads)
        if (thread->tid == tid)
            return true;
    return false;
}

/* A command's first child is taken as a warning, to be ahead of the second generation. */
static void on_record(void *context, const struct perf_event_header *record) {
    struct uprobe_keeper *keeper = context;
    const struct fork_record *fork = (const void *)record;
    bool is_new_process = record->type == PERF_RECORD_FORK && fork->pid != fork->parent_pid;
    if (!keeper->is_widened &&
        (record->type == PERF_RECORD_LOST ||
         (is_new_process &&
          (keeper->run->starts_on_exec || !is_named_thread(keeper->run, fork->parent_tid)))))
        widen(keeper);
}

static uint64_t time_of(void *context, const struct perf_event_header *record) {
    (void)context;
    return record->type == PERF_RECORD_LOST ? 0 : ((const struct fork_record *)record)->time;
}

/* An event that is not inherited stops a thread's own children from trading. For later generations
 * there is only widening, which slows other processes, and so waits until it is needed. */
static void watch_forks(struct uprobe_keeper *keeper, struct perf_event_attr dummy) {
    struct error err;
    struct perf_event_attr forks = dummy;
    forks.inherit = forks.task = forks.watermark = forks.wakeup_watermark = 1;
    forks.disabled = 0;
    if (!cpus_online(&keeper->cpus, &err))
        return;
    keeper->rings = perf_rings_open(keeper->run->loop, RING_SIZE,
                                    (struct perf_rings_reader){time_of, on_record, keeper}, &err);
    bool ok = keeper->rings;
    vec_each (thread, &keeper->run->threads) {
        hold(keeper, dummy, thread->tid, -1);
        vec_each (cpu, &keeper->cpus)
            ok = ok && (hold(keeper, forks, thread->tid, *cpu)
                            ? perf_rings_add(keeper->rings, vec_last(&keeper->fds), *cpu, &err)
                            : errno == ESRCH);
    }
    if (!ok)
        widen(keeper);
}

struct uprobe_keeper *uprobe_keeper_start(const struct event_list *events, const struct run *run) {
    bool is_needed = false;
    vec_each (spec, &events->specs)
        is_needed |= spec->may_be_uprobe && spec->attr.inherit;
    if (!is_needed)
        return NULL;
    struct uprobe_keeper *keeper = xcalloc(1, sizeof(*keeper));
    *keeper = (struct uprobe_keeper){events, run};
    struct perf_event_attr dummy = {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1, .exclude_kernel = 1};
    /* From Linux 6.12 a task with an event of this kind never trades. Before, it is refused. */
    struct perf_event_attr untradable = dummy;
    untradable.inherit = 1;
    untradable.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    bool ok = true;
    vec_each (thread, &run->threads)
        ok = ok && (hold(keeper, untradable, thread->tid, -1) || errno == ESRCH);
    if (!ok)
        watch_forks(keeper, dummy);
    return keeper;
}

void uprobe_keeper_stop(struct uprobe_keeper *keeper) {
    if (!keeper)
        return;
    perf_rings_close(keeper->rings);
    vec_each (fd, &keeper->fds)
        close(*fd);
    vec_free(&keeper->fds);
    vec_free(&keeper->cpus);
    free(keeper);
}
