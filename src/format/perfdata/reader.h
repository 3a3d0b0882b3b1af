/* Reads perf.data, from a file or a pipe, compressed or not, in time order and bounded memory. */
#pragma once

#include "base/hashmap.h"
#include "format/input.h"
#include "format/perfdata/features.h"
#include "format/perfdata/order.h"

struct perfdata {
    recorded_event_vec events;             /* a name may be NULL */
    struct cursor features[FEATURE_COUNT]; /* empty if absent */
    VEC(struct recorded_file) files;       /* in a pipe, more may come with the records */
    struct file_header header;
    bool is_pipe;
    bool is_unfinished;  /* trowel began it, and was stopped before it could end it */
    uint64_t orphans;    /* samples of no known event */
    struct error damage; /* the first; `what` is empty if there is none */

    /* The rest is private. */
    struct input *in;
    struct arena arena;
    struct hashmap events_by_id;
    uint64_t data_end;
    size_t id_count;
    bool at_end, is_past_limit;
    struct record_queue queue;
    struct perf_event_header *current;
    struct ZSTD_DCtx_s *zstd;
    struct strbuf packed, unpacked;
    size_t packed_used, unpacked_used;
    bool zstd_has_more;
};

bool is_perfdata(const char *start, size_t len);
/* Reads what describes the recording. `in` must outlive it. Close it even after a failure. */
bool perfdata_open(struct perfdata *file, struct input *in, struct error *err);
void perfdata_close(struct perfdata *file);

/* Gives the next of the kernel's records or of trowel's notes, valid until the next call. False at
 * the end, or at damage. */
bool perfdata_next(struct perfdata *file, struct queued_record *out);
/* The place in `events` of the one that has this id, or -1. */
int64_t perfdata_event_of(const struct perfdata *file, uint64_t id);
/* A feature that is one string; "" if it is absent. */
const char *perfdata_text(const struct perfdata *file, enum feature number);
/* Notes that the file is past a limit, which is then said in place of any damage. Is false. */
bool perfdata_exceeds(struct perfdata *file, const char *limit);
/* Notes damage at an offset, unless some was noted before. `what` goes after the file's name. */
void perfdata_damaged(struct perfdata *file, uint64_t offset, const char *what);

/* Shared by header.c and reader.c. */
/* Whether there is room for so much more of the description. */
bool perfdata_may_keep(struct perfdata *file, uint64_t size);
bool perfdata_add_event(struct perfdata *file, struct cursor attr, struct cursor ids);
void perfdata_set_feature(struct perfdata *file, uint64_t number, struct cursor body);
bool perfdata_read_header(struct perfdata *file, struct error *err);
