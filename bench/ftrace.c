/* Tracing the whole system belongs in the guest, which is too slow to produce millions of events.
 * So the guest records a few seconds of real ones, and their pages are repeated with later times.
 */
#include "format/tracedat/reader.h"
#include "harness/bench.h"
#include "sys/file.h"

#include <math.h>
#include <stdio.h>
#include <sys/wait.h>

enum { CALLS = 300000 };

/* Runs a shell script in the guest, in this folder. */
static bool in_guest(const char *script) {
    char *folder = getcwd(NULL, 0);
    bool ok = measure(ARGV(project_path("tests/guest/run"), "-t", "200", "-w", folder, "--", "bash",
                           "-c", script))
                  .ok;
    free(folder);
    return ok;
}

static uint64_t count_events(const char *path, uint64_t *span) {
    struct error err;
    struct tracedat *file = tracedat_open(path, &err);
    if (!file)
        return 0;
    struct merge *merge = tracedat_events(file);
    uint64_t count = 0, first = 0;
    for (const struct trace_event *event; (event = merge_next(merge));) {
        first = count++ ? first : event->time;
        *span = event->time - first;
    }
    merge_free(merge);
    tracedat_close(file);
    return count;
}

/* Copies a recording of ours with each CPU's pages `times` over, `period` later each time. */
static void repeat_pages(const char *from, const char *to, uint64_t times, uint64_t period) {
    struct error err;
    struct tracedat *file = tracedat_open(from, &err);
    int fd = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    const uint8_t *bytes = file->whole.data;
    uint64_t offset = file->cpus.items[0].offset;
    const uint8_t *table = (uint8_t *)memmem(bytes, offset, "flyrecord", 10) + 10;
    bool ok = write_all(fd, bytes, offset);
    vec_each (cpu, &file->cpus) {
        uint64_t extent[] = {offset, cpu->size * times}, *pages = xmalloc(cpu->size);
        ok =
            ok && pwrite(fd, extent, sizeof(extent), table - bytes + sizeof(extent) * cpu->cpu) > 0;
        memcpy(pages, bytes + cpu->offset, cpu->size);
        for (uint64_t round = 0; round < times; round++) {
            ok = ok && write_all(fd, pages, cpu->size);
            for (uint64_t at = 0; at < cpu->size; at += cpu->page_size)
                pages[at / sizeof(*pages)] += period; /* a page begins with its time */
        }
        offset += extent[1];
        free(pages);
    }
    if (!ok)
        perror(to);
    close_if_open(fd);
    tracedat_close(file);
}

#define REPORT_BY(program, path) ARGV("sh", "-c", "exec $0 report $1 >/dev/null", program, path)

static void compare_reports(uint64_t count, uint64_t span) {
    uint64_t times = (1000000 + count - 1) / count;
    if (fork() == 0) { /* a child's peak memory starts from ours, which must stay small */
        repeat_pages("real.dat", "million.dat", times, span + 1000);
        repeat_pages("real.dat", "ten-million.dat", 10 * times, span + 1000);
        _exit(0);
    }
    wait(NULL);
    char *ours = xasprintf("%s ftrace", trowel_path());
    struct entrant entrants[] = {
        {"trowel", OURS, REPORT_BY(ours, "million.dat")},
        {"trace-cmd", PEER, REPORT_BY("trace-cmd", "million.dat")},
        {"new trace-cmd", PEER, REPORT_BY(peer_path("trace-cmd"), "million.dat")},
        {"trowel, 10 times as many", REFERENCE, REPORT_BY(ours, "ten-million.dat")},
    };
    race(entrants, 3, 3);
    race(entrants + 3, 1, 1);
    char *title =
        xasprintf("ftrace report of %lu events (%lu real ones, repeated)", count * times, count);
    report_row(title, "ms", entrants, ARRAY_LEN(entrants), 10);
    for (size_t i = 0; i < ARRAY_LEN(entrants); i++)
        entrants[i].figure = entrants[i].best.ok ? entrants[i].best.peak_mb : NAN;
    report_row("ftrace report, peak memory (ours must stay within 16)", "MB", entrants,
               ARRAY_LEN(entrants), 1);
    free(title);
    free(ours);
}

static double lost_of_calls(const char *path) {
    uint64_t span, kept = count_events(path, &span);
    return kept ? CALLS - (double)MIN(kept, CALLS) : NAN;
}

BENCH(ftrace) {
    char *flood = xasprintf("record -b 64 -e sys_enter_getppid -o $out -F %s %d",
                            project_path("build/workloads/getppid"), CALLS);
    char *script = xasprintf(
        "here=$PWD; cd /run; "
        "%s ftrace record -o real.dat -b 20000 -e sched -e irq -e timer -e kmem -e syscalls "
        "-e block sh -c 'for i in 1 2 3 4; do ls -lR /usr/include/linux | sort >/mnt/scratch/$i; "
        "sync; done'; out=ours.dat; %s ftrace %s; out=old.dat; trace-cmd %s; out=new.dat; %s %s; "
        "cp *.dat $here",
        trowel_path(), trowel_path(), flood, flood, peer_path("trace-cmd"), flood);
    uint64_t span = 0, count = in_guest(script) ? count_events("real.dat", &span) : 0;
    free(script);
    free(flood);
    if (count)
        compare_reports(count, span);
    else
        report_row("ftrace report", "ms", &(struct entrant){"trowel", OURS, .figure = NAN}, 1, 10);

    /* One is added to each, so that losing nothing still gives a ratio. */
    struct entrant recorders[] = {
        {"trowel", OURS, .figure = 1 + lost_of_calls("ours.dat")},
        {"trace-cmd", PEER, .figure = 1 + lost_of_calls("old.dat")},
        {"new trace-cmd", PEER, .figure = 1 + lost_of_calls("new.dat")},
    };
    report_row("ftrace record in the guest, 64 KB buffers: events lost of 300,000, plus one",
               "events", recorders, ARRAY_LEN(recorders), 1);
}
