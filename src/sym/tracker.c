#include "sym/tracker.h"

#include "sym/procfs.h"
#include "sys/closer.h"
#include "sys/file.h"
#include "sys/perf_event.h"
#include "sys/perf_rings.h"

#include <sys/ioctl.h>

enum { RING_SIZE = 256 * 1024 };

struct tracker {
    struct processes *processes;
    struct perf_rings *rings;
    int_vec events;
    uint64_t lost;
};

static uint64_t time_of(void *context, const struct perf_event_header *record) {
    (void)context;
    return ((const uint64_t *)record)[record->size / 8 - 1];
}

static void take(void *context, const struct perf_event_header *record) {
    struct tracker *tracker = context;
    if (record->type == PERF_RECORD_LOST)
        tracker->lost += ((const uint64_t *)record)[2];
    processes_apply(tracker->processes, record);
}

static bool follow(struct tracker *tracker, pid_t tid, int cpu, struct error *err) {
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .inherit = tid != TRACK_EVERYTHING,
        .exclude_kernel = 1,
        .mmap = 1,
        .mmap2 = 1,
        .build_id = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        /* Wake at once: a file in a container can be opened only while its process lives. */
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    int fd = perf_event_open(&attr, tid, cpu, -1, 0);
    if (fd < 0)
        return errno == ESRCH || fail(err, errno, NULL, "cannot follow what processes map");
    vec_push(&tracker->events, fd);
    return perf_rings_add(tracker->rings, fd, cpu, err);
}

static bool follow_all(struct tracker *tracker, pid_t pid, struct error *err) {
    int_vec cpus = {0}, tids = {0};
    if (pid == TRACK_EVERYTHING)
        vec_push(&tids, TRACK_EVERYTHING);
    else
        proc_list_threads(pid, &tids);
    bool ok = cpus_online(&cpus, err);
    vec_each (tid, &tids)
        vec_each (cpu, &cpus)
            ok = ok && follow(tracker, *tid, *cpu, err);
    vec_free(&cpus);
    vec_free(&tids);
    return ok;
}

static void catch_up(void *tracker) {
    tracker_catch_up(tracker);
}

struct tracker *tracker_start(struct processes *processes, struct loop *loop, pid_t pid,
                              struct error *err) {
    raise_descriptor_limit();
    struct tracker *tracker = xcalloc(1, sizeof(*tracker));
    tracker->processes = processes;
    tracker->rings =
        perf_rings_open(loop, RING_SIZE, (struct perf_rings_reader){time_of, take, tracker}, err);
    if (!tracker->rings || !follow_all(tracker, pid, err)) {
        tracker_stop(tracker);
        return NULL;
    }
    /* Only now, so that nothing falls between the list and the records. */
    int_vec pids = {0};
    if (pid == TRACK_EVERYTHING)
        proc_list_processes(&pids);
    else
        vec_push(&pids, pid);
    vec_each (each, &pids)
        processes_load(processes, *each);
    vec_free(&pids);
    processes_on_miss(processes, catch_up, tracker);
    return tracker;
}

void tracker_catch_up(struct tracker *tracker) {
    perf_rings_drain(tracker->rings);
}

uint64_t tracker_lost(const struct tracker *tracker) {
    return tracker->lost;
}

void tracker_stop(struct tracker *tracker) {
    if (!tracker)
        return;
    vec_each (fd, &tracker->events)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
    if (tracker->rings)
        tracker_catch_up(tracker);
    processes_on_miss(tracker->processes, NULL, NULL);
    perf_rings_close(tracker->rings);
    close_in_background(tracker->events.items, tracker->events.len);
    vec_free(&tracker->events);
    free(tracker);
}
