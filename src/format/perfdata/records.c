#include "format/perfdata/records.h"

#include <sys/mman.h>

enum { BRANCH_SIZE = 24, BRANCH_COUNTERS = 1 << 19 };

/* The fields that follow every record but a sample, if sample_id_all is set. */
#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t size_of_fields(const struct perf_event_attr *attr, uint64_t fields) {
    return 8 * (size_t)__builtin_popcountll(attr->sample_type & fields);
}

static uint64_t field(struct cursor *c, const struct perf_event_attr *attr, uint64_t which,
                      uint64_t otherwise) {
    return attr->sample_type & which ? cursor_u64(c) : otherwise;
}

static struct cursor trailer_of(const struct perf_event_attr *attr,
                                const struct perf_event_header *record) {
    struct cursor c = record_body(record);
    cursor_seek(&c, c.size - (attr->sample_id_all ? size_of_fields(attr, TRAILER_FIELDS) : 0));
    return c;
}

uint64_t record_event_id(const struct perf_event_attr *any,
                         const struct perf_event_header *record) {
    struct cursor c = record_body(record);
    bool is_at_edge = any->sample_type & PERF_SAMPLE_IDENTIFIER;
    if (!is_at_edge && !(any->sample_type & PERF_SAMPLE_ID))
        return 0;
    uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    if (record->type == PERF_RECORD_SAMPLE)
        cursor_seek(&c, is_at_edge ? 0 : size_of_fields(any, before));
    else if (any->sample_id_all)
        cursor_seek(&c, c.size - 8 - (is_at_edge ? 0 : size_of_fields(any, after)));
    else
        return 0;
    return cursor_u64(&c);
}

/* A trailer has the same fields in the same order as the start of a sample, but for a few. */
static struct sample read_origin(struct cursor *c, const struct perf_event_attr *attr,
                                 bool is_sample) {
    struct sample sample = {0};
    if (is_sample) {
        field(c, attr, PERF_SAMPLE_IDENTIFIER, 0);
        sample.ip = field(c, attr, PERF_SAMPLE_IP, 0);
    }
    uint64_t task = field(c, attr, PERF_SAMPLE_TID, UINT64_MAX);
    sample.pid = (int32_t)task;
    sample.tid = (int32_t)(task >> 32);
    sample.time = field(c, attr, PERF_SAMPLE_TIME, 0);
    sample.address = is_sample ? field(c, attr, PERF_SAMPLE_ADDR, 0) : 0;
    field(c, attr, PERF_SAMPLE_ID, 0);
    field(c, attr, PERF_SAMPLE_STREAM_ID, 0);
    sample.cpu = (int32_t)field(c, attr, PERF_SAMPLE_CPU, UINT64_MAX);
    return sample;
}

struct sample record_origin(const struct perf_event_attr *attr,
                            const struct perf_event_header *record) {
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    struct cursor c = is_sample ? record_body(record) : trailer_of(attr, record);
    return read_origin(&c, attr, is_sample);
}

static const void *take_array(struct cursor *c, uint64_t count, size_t size) {
    return cursor_take(c, MIN(count, PERFDATA_MAX_RECORD) * size);
}

static struct cursor take_counts(struct cursor *c, uint64_t format) {
    struct cursor ahead = *c;
    uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(&ahead) : 1;
    uint64_t once =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    uint64_t each = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    return cursor_part(
        c, 8 * (__builtin_popcountll(format & once) + each * MIN(members, PERFDATA_MAX_RECORD)));
}

static void skip_branches(struct cursor *c, uint64_t type) {
    uint64_t count = cursor_u64(c);
    cursor_take(c, type & PERF_SAMPLE_BRANCH_HW_INDEX ? 8 : 0);
    take_array(c, count, BRANCH_SIZE + (type & BRANCH_COUNTERS ? 8 : 0));
}

bool record_decode_sample(const struct perf_event_attr *attr,
                          const struct perf_event_header *record, struct raw_sample *out) {
    struct cursor c = record_body(record);
    *out = (struct raw_sample){read_origin(&c, attr, true)};
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    out->sample.in_kernel = mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_GUEST_USER;
    out->sample.is_exact = record->misc & PERF_RECORD_MISC_EXACT_IP;
    out->sample.period = field(&c, attr, PERF_SAMPLE_PERIOD, attr->freq ? 1 : attr->sample_period);
    if (attr->sample_type & PERF_SAMPLE_READ)
        out->counts = take_counts(&c, attr->read_format);
    out->sample.has_stack = attr->sample_type & PERF_SAMPLE_CALLCHAIN;
    out->chain_size = field(&c, attr, PERF_SAMPLE_CALLCHAIN, 0);
    out->chain = take_array(&c, out->chain_size, 8);
    if (attr->sample_type & PERF_SAMPLE_RAW) {
        struct cursor raw = cursor_part(&c, cursor_u32(&c));
        out->sample.raw = (struct event_data){raw.data, raw.size};
        cursor_take(&c, MIN(-c.pos & 7, cursor_left(&c)));
    }
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&c, attr->branch_sample_type);
    out->register_abi = field(&c, attr, PERF_SAMPLE_REGS_USER, 0);
    if (out->register_abi)
        out->registers = take_array(&c, __builtin_popcountll(attr->sample_regs_user), 8);
    out->stack = cursor_part(&c, field(&c, attr, PERF_SAMPLE_STACK_USER, 0));
    uint64_t filled = out->stack.size ? cursor_u64(&c) : 0;
    out->stack.size = MIN(out->stack.size, filled);
    return !c.overrun;
}

uint64_t record_lost_count(const struct perf_event_header *record) {
    struct cursor c = record_body(record);
    if (record->type == PERF_RECORD_LOST)
        cursor_u64(&c);
    else if (record->type != PERF_RECORD_LOST_SAMPLES)
        return 0;
    return cursor_u64(&c);
}

/* Encoding */

void put_u32(struct strbuf *out, uint32_t n) {
    strbuf_add(out, &n, sizeof(n));
}

void put_u64(struct strbuf *out, uint64_t n) {
    strbuf_add(out, &n, sizeof(n));
}

size_t record_begin(struct strbuf *out, uint32_t type, uint16_t misc) {
    strbuf_add(out, &(struct perf_event_header){type, misc}, sizeof(struct perf_event_header));
    return out->len - sizeof(struct perf_event_header);
}

static void pad(struct strbuf *out, size_t start) {
    strbuf_repeat(out, '\0', -(out->len - start) & 7);
}

void record_end(struct strbuf *out, size_t start) {
    pad(out, start);
    uint16_t size = out->len - start;
    memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void put_field(struct strbuf *out, const struct perf_event_attr *attr, uint64_t which,
                      uint64_t value) {
    if (attr->sample_type & which)
        put_u64(out, value);
}

static uint64_t task_field(pid_t pid, pid_t tid) {
    return (uint64_t)(uint32_t)tid << 32 | (uint32_t)pid;
}

static void put_chain(struct strbuf *out, const struct sample *sample) {
    size_t kernel = sample->kernel_frame_count, user = sample->frame_count - kernel;
    put_u64(out, sample->frame_count + (kernel > 0) + (user > 0) + (user && sample->is_cut));
    if (kernel)
        put_u64(out, PERF_CONTEXT_KERNEL);
    strbuf_add(out, sample->frames, 8 * kernel);
    if (user)
        put_u64(out, PERF_CONTEXT_USER);
    strbuf_add(out, sample->frames + kernel, 8 * user);
    if (user && sample->is_cut)
        put_u64(out, PERF_CONTEXT_USER);
}

void record_put_sample(struct strbuf *out, const struct perf_event_attr *attr, uint64_t id,
                       const struct sample *sample) {
    size_t start =
        record_begin(out, PERF_RECORD_SAMPLE,
                     sample->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
    put_field(out, attr, PERF_SAMPLE_IDENTIFIER, id);
    put_field(out, attr, PERF_SAMPLE_IP, sample->ip);
    put_field(out, attr, PERF_SAMPLE_TID, task_field(sample->pid, sample->tid));
    put_field(out, attr, PERF_SAMPLE_TIME, sample->time);
    put_field(out, attr, PERF_SAMPLE_ADDR, sample->address);
    put_field(out, attr, PERF_SAMPLE_CPU, (uint32_t)MAX(sample->cpu, 0));
    put_field(out, attr, PERF_SAMPLE_PERIOD, sample->period);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        put_chain(out, sample);
    if (attr->sample_type & PERF_SAMPLE_RAW) {
        put_u32(out, align_up(sample->raw.size + 4, 8) - 4);
        strbuf_add(out, sample->raw.bytes, sample->raw.size);
    }
    record_end(out, start);
}

/* A trailer of zeros stands for the first event, and a time before all others. */
static void end_with_trailer(struct strbuf *out, size_t start, const struct perf_event_attr *attr) {
    pad(out, start);
    strbuf_repeat(out, '\0', size_of_fields(attr, TRAILER_FIELDS));
    record_end(out, start);
}

void record_put_name(struct strbuf *out, const struct perf_event_attr *attr, pid_t pid, pid_t tid,
                     const char *name) {
    size_t start = record_begin(out, PERF_RECORD_COMM, 0);
    put_u64(out, task_field(pid, tid));
    strbuf_add(out, name, strnlen(name, 15));
    strbuf_putc(out, '\0');
    end_with_trailer(out, start, attr);
}

void record_put_mapping(struct strbuf *out, const struct perf_event_attr *attr, pid_t pid,
                        struct mapping mapping, const struct module_id *id) {
    uint16_t mode = pid < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    size_t start = record_begin(out, PERF_RECORD_MMAP2,
                                mode | (id->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
    put_u64(out, task_field(pid, MAX(pid, 0)));
    put_u64(out, mapping.start);
    put_u64(out, mapping.end - mapping.start);
    put_u64(out, mapping.place);
    if (id->build_id.size) {
        put_u32(out, MIN(id->build_id.size, 20));
        strbuf_add(out, id->build_id.bytes, 20);
    } else {
        const uint64_t identity[3] = {0, id->inode};
        strbuf_add(out, identity, sizeof(identity));
    }
    put_u32(out, PROT_READ | PROT_EXEC);
    put_u32(out, MAP_PRIVATE);
    strbuf_add(out, id->path, strnlen(id->path, PATH_MAX - 1));
    strbuf_putc(out, '\0');
    end_with_trailer(out, start, attr);
}

void record_put_lost(struct strbuf *out, const struct perf_event_attr *attr, uint64_t id,
                     uint64_t count) {
    size_t start = record_begin(out, PERF_RECORD_LOST, 0);
    put_u64(out, id);
    put_u64(out, count);
    end_with_trailer(out, start, attr);
}
