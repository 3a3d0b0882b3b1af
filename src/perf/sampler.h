/* Takes samples of a target, and hands each over in time order with its stack unwound. */
#pragma once

#include "perf/counters.h"
#include "perf/off_cpu.h"
#include "perf/sampling.h"
#include "perf/task_records.h"
#include "perf/totals.h"

struct sample_sink {
    sample_handler *sample;
    /* Gets the other records once the machine has applied them; may be NULL. */
    void (*record)(void *context, const struct perf_event_header *record);
    void *context;
};

struct sampler {
    struct run run;
    struct machine *machine;
    recorded_event_vec recorded; /* the events, as a recording describes them */
    struct sample_totals totals;

    /* The rest is private. */
    const struct sampling *sampling;
    struct event_list *events;
    struct sample_sink sink;
    counter_vec counters;
    struct task_records task_records;
    struct perf_rings *rings;
    struct hashmap events_by_id;
    struct waits waits;
    struct indexed_reader *indexed; /* or NULL */
    bool is_delayed;
};

/* Opens everything, and samples nothing yet. Close it even after a failure. */
bool sampler_open(struct sampler *sampler, const struct target *target, struct event_list *events,
                  const struct sampling *sampling, struct sample_sink sink, struct error *err);
/* Switches the events on and learns what runs already. Follow with run_start and the loop. */
bool sampler_begin(struct sampler *sampler, struct error *err);
/* Appends records that describe the kernel and every known thread and mapping. */
void sampler_describe(struct sampler *sampler, struct strbuf *out);
/* Hands over what has been sampled so far. */
void sampler_drain(struct sampler *sampler);
/* Switches the events off, and hands over the rest. */
void sampler_end(struct sampler *sampler);
void sampler_close(struct sampler *sampler);
