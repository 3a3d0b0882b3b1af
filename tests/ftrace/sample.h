/* Makes small trace.dat files, in either byte order and word size, with events of known content. */
#pragma once

#include "base/strbuf.h"

enum {
    SAMPLE_ENTRY = 1,
    SAMPLE_EXIT,
    SAMPLE_NOTE,
    SAMPLE_SWITCH,
    SAMPLE_WAKING,
    SAMPLE_IRQ_ENTRY,
    SAMPLE_IRQ_EXIT
};
enum { SAMPLE_PAGE_SIZE = 4096, SAMPLE_CPUS = 2 };
/* The addresses of the functions `outer`, `inner` and `leaf`. Tasks 7 and 8 are `app` and `other`.
 */
enum { OUTER = 0x1000, INNER = 0x2000, LEAF = 0x3000 };

struct sample {
    bool big_endian;
    unsigned long_size;
    struct sample_cpu {
        struct strbuf pages, records;
        uint64_t page_time, time;
        int64_t lost;
    } cpus[SAMPLE_CPUS];
    bool has_kernel_events;
};

void sample_enter(struct sample *s, int cpu, uint64_t time, int pid, uint64_t function, int depth);
void sample_exit(struct sample *s, int cpu, uint64_t time, int pid, uint64_t function, int depth,
                 uint64_t duration);
/* The event demo:note, which prints as "n=%ld text=%s". */
void sample_note(struct sample *s, int cpu, uint64_t time, int pid, int64_t n, const char *text);
/* The kernel's sched_switch and sched_waking, without names, and an interrupt's entry and exit. */
void sample_switch(struct sample *s, int cpu, uint64_t time, int pid, int state, int next_pid);
void sample_wake(struct sample *s, int cpu, uint64_t time, int pid, int woken_pid);
void sample_irq(struct sample *s, int cpu, uint64_t time, int pid, uint64_t duration);
/* Starts a page that says so many events were lost before it. */
void sample_lose(struct sample *s, int cpu, int64_t count);
void sample_save(struct sample *s, const char *path);
