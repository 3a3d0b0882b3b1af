/* What `trowel doctor` asks of the machine. A check changes nothing. */
#pragma once

#include "base/vec.h"

enum verdict { VERDICT_OK, VERDICT_NOTE, VERDICT_NO };

struct finding {
    enum verdict verdict;
    const char *text;
    const char *fix; /* or NULL */
};

/* Start from {0}. */
struct findings {
    VEC(struct finding) list;
    struct arena arena;
};

void finding_add(struct findings *f, enum verdict verdict, const char *fix, const char *fmt, ...)
    PRINTF_LIKE(4);

/* Each adds at least one finding. */

/* What stands between us and the kernel */
void check_privileges(struct findings *f);
void check_container(struct findings *f);
void check_lockdown(struct findings *f);

/* What the kernel offers */
void check_kernel(struct findings *f);
void check_bpf(struct findings *f);
void check_btf(struct findings *f);
void check_tracepoints(struct findings *f);
void check_kprobes(struct findings *f);
void check_uprobes(struct findings *f);
void check_tracers(struct findings *f);
void check_sampling(struct findings *f);
void check_counters(struct findings *f);
void check_symbols(struct findings *f);
void check_fanotify(struct findings *f);

/* Tracing that is on */
void check_leftovers(struct findings *f);
