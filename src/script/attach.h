/* Loads programs and attaches them, the quickest way that the kernel has. Every attachment belongs
 * to a descriptor, so it ends with us however we end. */
#pragma once

#include "script/load.h"
#include "script/pauses.h"
#include "sys/cpus.h"

struct watch {
    const struct point *point;
    uint64_t address;
    int_vec links;
};

struct attachments {
    struct kernel_object *kernel;
    int pid, child_pid;      /* of -p and -c, or 0 */
    struct strbuf *warnings; /* about points that were left out; NULL if they are not wanted */
    bool color;
    int *programs; /* descriptors, in the object's order */
    int_vec links;
    VEC(struct watch) watches;
    struct pauses pauses;
    size_t missing;               /* how many points were left out */
    struct span failed_at;        /* the point of the last failure, if it was one point's */
    struct strbuf dynamic_events; /* tracefs's list; empty until it has been read */
};

/* Loads every program, and attaches those that are not driven. An iterator's is the only link. */
bool attach_all(struct attachments *a, struct error *err);
/* Sets a watchpoint that was waiting for its address. */
bool attach_watch(struct attachments *a, const struct point *point, uint64_t address,
                  struct error *err);
void detach_watch(struct attachments *a, uint64_t address);
/* Returns at once: the kernel's slow letting go is waited for in the background. */
void detach_all(struct attachments *a);

/* For attach.c: one point, through a perf event. `cookie` is its number in the program. */
bool attach_perf_point(struct attachments *a, int program, const struct point *point,
                       uint64_t cookie, int pid, int_vec *links, struct error *err);
