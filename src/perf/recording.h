/* A perf.data file as a stream of samples whose frames can be named. */
#pragma once

#include "analyze/stacks.h"
#include "format/perfdata/reader.h"
#include "perf/time_ranges.h"
#include "perf/totals.h"

/* The exit status after the intact part of a damaged file has been shown. */
enum { STATUS_DAMAGED = 2 };

struct reading_options {
    const char *path;         /* NULL for perf.data or, if there is none, a pipe on stdin */
    const char *symfs;        /* or NULL */
    const char *vmlinux;      /* or NULL */
    struct time_ranges times; /* of the samples to keep */
    bool without_unwinding;   /* stacks are not wanted */
};

struct recording {
    struct perfdata file; /* every event has a name */
    struct machine *machine;
    struct sample_totals totals;

    /* The rest is private. */
    struct reading_options options;
    struct input own_input;
    struct tracing_data *tracing_data;
    size_t files_seen, events_seen;
    size_t symbol_bytes; /* about what the symbols among its records take */
    bool has_forgotten;
    bool has_filled_disk;
    uint64_t unsaved; /* the samples that did not fit then */
    bool can_unwind;
    struct hashmap last_counts; /* by event id */
    uint64_t repeated_losses, bad_records, first_bad_offset;
    uint64_t progress_due;
    bool shows_progress;
};

/* Close it even after a failure. `in` is an input to use instead of the path, or NULL. */
bool recording_open(struct recording *recording, const struct reading_options *options,
                    struct input *in, struct error *err);
void recording_close(struct recording *recording);

struct recording_visitor {
    void (*sample)(void *context, const struct sample *sample);
    void (*loss)(void *context, const struct sample *origin, uint64_t count); /* or NULL */
    const int *failure; /* reading stops once this is set; or NULL */
    bool prints;        /* as it goes, so that progress would get in the way on a terminal */
    void *context;
    /* What `sample` fills, to be kept within its limit; or NULL. */
    const struct stack_table *stacks;
    /* Gets each of the kernel's other records once the machine has applied it; may be NULL. */
    void (*record)(void *context, const struct sample *origin,
                   const struct perf_event_header *record);
};

/* Reads to the end, or to the first damage. */
void recording_read(struct recording *recording, const struct recording_visitor *visitor);
/* Says what was lost, cut or could not be named. Fails if the file is damaged. */
bool recording_conclude(struct recording *recording, struct error *err);

/* The format of a sample's tracepoint, or NULL. */
const struct event_format *recording_event_format(struct recording *recording,
                                                  const struct sample *sample);
/* Appends a tracepoint's fields as text, already escaped. */
void recording_print_trace(struct recording *recording, const struct sample *sample,
                           struct strbuf *out);
