/* Decodes and encodes single records, which are the same in a ring buffer and in a file. A record
 * that is to be decoded must be aligned to 8 bytes. */
#pragma once

#include "base/cursor.h"
#include "base/strbuf.h"
#include "format/perfdata/layout.h"
#include "model/sample.h"
#include "sym/processes.h"

/* A sample as the kernel wrote it: `sample` has no frames yet. */
struct raw_sample {
    struct sample sample;
    const uint64_t *chain; /* addresses, between PERF_CONTEXT_ marks */
    size_t chain_size;
    uint64_t register_abi;
    const uint64_t *registers;
    struct cursor stack;
    struct cursor counts; /* PERF_SAMPLE_READ */
};

/* The id of the event that wrote a record, or 0. All events agree on where it is. */
uint64_t record_event_id(const struct perf_event_attr *any, const struct perf_event_header *record);
/* The task, time and CPU of any of the kernel's records; what it lacks is 0, or -1 for the CPU. */
struct sample record_origin(const struct perf_event_attr *attr,
                            const struct perf_event_header *record);
/* False if it is damaged. */
bool record_decode_sample(const struct perf_event_attr *attr,
                          const struct perf_event_header *record, struct raw_sample *out);
/* How many samples a LOST or LOST_SAMPLES record stands for; 0 for any other. */
uint64_t record_lost_count(const struct perf_event_header *record);

/* Appends a header, and returns where it is for record_end, which pads and sets the size. */
size_t record_begin(struct strbuf *out, uint32_t type, uint16_t misc);
void record_end(struct strbuf *out, size_t start);
void put_u32(struct strbuf *out, uint32_t n);
void put_u64(struct strbuf *out, uint64_t n);

/* A stack that was cut ends in a second PERF_CONTEXT_USER, which other readers pass over. */
void record_put_sample(struct strbuf *out, const struct perf_event_attr *attr, uint64_t id,
                       const struct sample *sample);
/* These describe what was there before the recording began. `pid` is -1 for the kernel. */
void record_put_name(struct strbuf *out, const struct perf_event_attr *attr, pid_t pid, pid_t tid,
                     const char *name);
void record_put_mapping(struct strbuf *out, const struct perf_event_attr *attr, pid_t pid,
                        struct mapping mapping, const struct module_id *id);
void record_put_lost(struct strbuf *out, const struct perf_event_attr *attr, uint64_t id,
                     uint64_t count);
