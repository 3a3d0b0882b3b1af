/* Writes perf.data so that it can be read at every moment: the description goes first, and the
 * header takes in only what is wholly written. */
#pragma once

#include "format/perfdata/features.h"
#include "sys/output.h"

struct perfdata_writer {
    struct strbuf records; /* append whole records here */
    uint64_t size;         /* written so far */
    uint64_t unsaved;      /* once it is finished: the samples that a full disk kept out */

    /* The rest is private. */
    struct output out;
    bool is_pipe;
    int compression;
    struct ZSTD_CCtx_s *zstd;
    struct file_header header;
    struct file_section features[FEATURE_COUNT];
    struct file_section torn; /* what the disk took of a write that failed */
};

struct perfdata_description {
    const recorded_event_vec *events;
    const struct strbuf *tracing_data; /* empty without tracepoints */
    int compression;                   /* a zstd level, or 0 */
};

/* Creates `path`, which must outlive the writer; "-" or a FIFO gets the form made for pipes. */
bool perfdata_create(struct perfdata_writer *writer, const char *path,
                     const struct perfdata_description *description, struct error *err);
/* Writes `records`. False once a write has failed; what was committed before stays readable. */
bool perfdata_commit(struct perfdata_writer *writer);
/* Commits, adds the features that are known only now, and closes. Reports the first failure, after
 * which it keeps as many records as the disk has taken. */
bool perfdata_finish(struct perfdata_writer *writer, const struct strbuf features[FEATURE_COUNT],
                     struct error *err);
