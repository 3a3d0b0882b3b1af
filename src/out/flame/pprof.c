/* A profile as pprof's protocol buffer, in gzip. Frame n is both location and function n + 1. */
#include "out/flame/flame.h"

#include "out/flame/layout.h"

#define ZLIB_CONST
#include <zlib.h>

/* The fields of the message Profile. Those of the smaller messages are named where they are put. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING = 6,
    START = 9,
    DURATION = 10,
    PERIOD_TYPE = 11,
    PERIOD = 12,
    COMMENT = 13,
};

enum { PROGRAM_MAPPING = 1, KERNEL_MAPPING };

struct encoder {
    const struct profile *profile;
    struct strbuf whole, message, part;
    struct hashmap strings; /* to their place in the table, plus one */
};

static void put_varint(struct strbuf *out, uint64_t n) {
    for (; n >= 0x80; n >>= 7)
        strbuf_putc(out, (char)(n | 0x80));
    strbuf_putc(out, (char)n);
}

static void put_number(struct strbuf *out, unsigned field, uint64_t n) {
    put_varint(out, field << 3);
    put_varint(out, MIN(n, INT64_MAX));
}

static void put_bytes(struct strbuf *out, unsigned field, const char *bytes, size_t size) {
    put_varint(out, field << 3 | 2);
    put_varint(out, size);
    strbuf_add(out, bytes, size);
}

/* Puts what has been built in `message`, and empties that for the next one. */
static void put_message(struct strbuf *out, unsigned field, struct strbuf *message) {
    put_bytes(out, field, message->data, message->len);
    strbuf_truncate(message, 0);
}

static uint64_t string_id(struct encoder *e, const char *text) {
    struct hashmap_entry *entry = hashmap_entry(&e->strings, text, strlen(text));
    if (!entry->number) {
        entry->number = e->strings.len;
        put_bytes(&e->whole, STRING, text, strlen(text));
    }
    return entry->number - 1;
}

static uint64_t name_id(struct encoder *e, const struct profile_frame *frame) {
    struct strbuf name = {0};
    flame_name(&name, frame);
    uint64_t id = string_id(e, name.len ? name.data : "[unnamed]");
    strbuf_free(&name);
    return id;
}

static void put_type(struct encoder *e, unsigned field, const char *type, const char *unit) {
    put_number(&e->message, 1, string_id(e, type));
    put_number(&e->message, 2, string_id(e, unit));
    put_message(&e->whole, field, &e->message);
}

/* Viewers show the last type. Returns what a weight is worth in it. */
static uint64_t put_types(struct encoder *e) {
    const struct profile *profile = e->profile;
    const char *unit = profile->unit ? profile->unit : "count", *type = "samples";
    uint64_t worth = streq(unit, "us") ? 1000 : 1;
    if (streq(unit, "us") || streq(unit, "ns")) {
        type = profile->is_off_cpu ? "off_cpu" : "time";
        unit = "nanoseconds";
    } else if (profile->sample_ns) {
        put_type(e, SAMPLE_TYPE, type, unit);
        type = "cpu";
        unit = "nanoseconds";
        worth = profile->sample_ns;
    }
    if (profile->is_differential)
        put_type(e, SAMPLE_TYPE, "before", unit);
    put_type(e, SAMPLE_TYPE, type, unit);
    /* Waits are measured, not sampled at a period. */
    put_type(e, PERIOD_TYPE, profile->is_off_cpu ? "samples" : type,
             profile->is_off_cpu ? "count" : unit);
    put_number(&e->whole, PERIOD, profile->is_off_cpu ? 1 : worth);
    return worth;
}

/* Saying that a mapping has its functions keeps viewers from looking for its file. */
static void put_mapping(struct encoder *e, unsigned id, const char *name) {
    put_number(&e->message, 1, id);
    put_number(&e->message, 5, string_id(e, name));
    put_number(&e->message, 7, true);
    put_message(&e->whole, MAPPING, &e->message);
}

static void put_frame(struct encoder *e, uint64_t id, const struct profile_frame *frame) {
    put_number(&e->message, 1, id);
    put_number(&e->message, 2, name_id(e, frame));
    put_message(&e->whole, FUNCTION, &e->message);

    put_number(&e->message, 1, id);
    put_number(&e->message, 2, frame->kind == FRAME_KERNEL ? KERNEL_MAPPING : PROGRAM_MAPPING);
    put_number(&e->part, 1, id); /* a line, which names the function */
    put_message(&e->message, 4, &e->part);
    put_message(&e->whole, LOCATION, &e->message);
}

static void put_value(struct encoder *e, uint64_t weight, uint64_t worth) {
    put_number(&e->message, 2, weight > INT64_MAX / worth ? INT64_MAX : weight * worth);
}

static void put_sample(struct encoder *e, const struct profile_node *leaf, uint64_t worth) {
    const struct profile *profile = e->profile;
    const struct profile_node *nodes = profile->nodes.items;
    for (const struct profile_node *node = leaf; node != nodes; node = &nodes[node->parent])
        put_varint(&e->part, node->frame + 1);
    put_message(&e->message, 1, &e->part);
    if (profile->sample_ns && !profile->unit)
        put_value(e, leaf->weight, 1);
    if (profile->is_differential)
        put_value(e, leaf->before, worth);
    put_value(e, leaf->weight, worth);
    put_message(&e->whole, SAMPLE, &e->message);
}

static void *zlib_alloc(void *context, unsigned count, unsigned size) {
    (void)context;
    return xcalloc(count, size);
}

static void append_gzip(struct strbuf *out, const struct strbuf *plain) {
    enum { GZIP_WINDOW = 15 + 16, MEMORY_LEVEL = 8 };
    z_stream z = {(const Bytef *)plain->data, plain->len, .zalloc = zlib_alloc};
    deflateInit2(&z, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    z.avail_out = deflateBound(&z, plain->len);
    z.next_out = (Bytef *)strbuf_reserve(out, z.avail_out);
    deflate(&z, Z_FINISH);
    strbuf_advance(out, z.total_out);
    deflateEnd(&z);
}

void pprof_append(const struct profile *profile, struct strbuf *out) {
    struct encoder e = {profile};
    string_id(&e, "");
    uint64_t worth = put_types(&e);
    put_number(&e.whole, START, profile->start_ns);
    put_number(&e.whole, DURATION, profile->duration_ns);
    if (profile->title)
        put_number(&e.whole, COMMENT,
                   name_id(&e, &(struct profile_frame){profile->title, strlen(profile->title)}));
    put_mapping(&e, PROGRAM_MAPPING, "[user]");
    put_mapping(&e, KERNEL_MAPPING, "[kernel]");
    for (size_t i = 0; i < profile->frames.len; i++)
        put_frame(&e, i + 1, &profile->frames.items[i]);
    vec_each (node, &profile->nodes)
        if (node->weight || node->before)
            put_sample(&e, node, worth);
    append_gzip(out, &e.whole);
    strbuf_free(&e.whole);
    strbuf_free(&e.message);
    strbuf_free(&e.part);
    hashmap_free(&e.strings);
}

void flame_write_pprof(const struct profile *profile, struct output *out) {
    pprof_append(profile, &out->buf);
}
