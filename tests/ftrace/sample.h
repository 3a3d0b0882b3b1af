/* Makes small trace.dat files, in either byte order and word size, with events of known content. */
#pragma once

#include "base/strbuf.h"

enum { SAMPLE_ENTRY = 1, SAMPLE_EXIT, SAMPLE_NOTE, SAMPLE_PAGE_SIZE = 4096, SAMPLE_CPUS = 2 };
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
};

void sample_enter(struct sample *s, int cpu, uint64_t time, int pid, uint64_t function, int depth);
void sample_exit(struct sample *s, int cpu, uint64_t time, int pid, uint64_t function, int depth,
                 uint64_t duration);
/* The event demo:note, which prints as "n=%ld text=%s". */
void sample_note(struct sample *s, int cpu, uint64_t time, int pid, int64_t n, const char *text);
/* Starts a page that says so many events were lost before it. */
void sample_lose(struct sample *s, int cpu, int64_t count);
void sample_save(struct sample *s, const char *path);
