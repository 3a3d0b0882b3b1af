/* skboutput(): packets come through perf buffers, and go to pcap files. */
#include "script/session.h"

#include "sys/clock.h"
#include "sys/file.h"
#include "sys/perf_event.h"
#include "sys/perf_rings.h"

#include <bpf/bpf.h>

enum { BUFFER_SIZE = 1 << 20, LINK_TYPE_RAW_IP = 101, LONGEST_PACKET = 65535 };

struct packets {
    struct perf_rings *rings;
    int_vec events;
    struct hashmap files; /* by name, a struct output */
};

/* A sample holds nothing but the size of its data, and then that. */
static struct packet_header header_of(const struct perf_event_header *record, struct cursor *rest) {
    struct packet_header header = {0};
    *rest = (struct cursor){(const uint8_t *)record, record->size, sizeof(*record)};
    if (record->type == PERF_RECORD_SAMPLE && cursor_u32(rest) >= sizeof(header))
        cursor_read(rest, &header, sizeof(header));
    return header;
}

static uint64_t time_of(void *session, const struct perf_event_header *record) {
    (void)session;
    struct cursor rest;
    return header_of(record, &rest).time;
}

static void take_packet(void *session, const struct perf_event_header *record) {
    struct session *s = session;
    struct cursor rest;
    struct packet_header header = header_of(record, &rest);
    if (record->type == PERF_RECORD_LOST && cursor_u64(&rest) != UINT64_MAX)
        __atomic_fetch_add(&control_of(s)->lost_records, cursor_u64(&rest), __ATOMIC_RELAXED);
    const uint8_t *packet = cursor_take(&rest, header.length);
    if (record->type != PERF_RECORD_SAMPLE || !packet)
        return;
    struct output *file =
        hashmap_get_str(&s->packets->files, s->object->actions.items[header.action].text);
    uint64_t time = s->decoder.boot_time + header.time,
             skipped = MIN(header.skipped, header.length);
    uint32_t length = header.length - skipped,
             fields[] = {time / NS_PER_SEC, time % NS_PER_SEC / NS_PER_US, length, length};
    strbuf_add(&file->buf, fields, sizeof(fields));
    strbuf_add(&file->buf, packet + skipped, length);
    if (!output_flush(file))
        loop_stop(s->loop);
}

static bool open_file(struct session *s, const char *name) {
    static const struct {
        uint32_t magic;
        uint16_t major, minor;
        uint32_t zone, accuracy, longest, link_type;
    } header = {0xa1b2c3d4, 2, 4, 0, 0, LONGEST_PACKET, LINK_TYPE_RAW_IP};
    if (hashmap_get_str(&s->packets->files, name))
        return true;
    struct output file;
    if (!output_open(&file, name, OUTPUT_REPLACE, 0600, s->err))
        return false;
    strbuf_add(&file.buf, &header, sizeof(header));
    hashmap_put_str(&s->packets->files, name, memcpy(xmalloc(sizeof(file)), &file, sizeof(file)));
    return true;
}

static bool open_buffer(struct session *s, int cpu) {
    struct perf_event_attr attr = {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_BPF_OUTPUT,
                                   .sample_period = 1, .sample_type = PERF_SAMPLE_RAW,
                                   .wakeup_events = 1};
    int event = perf_event_open(&attr, -1, cpu, -1, 0);
    if (event >= 0)
        vec_push(&s->packets->events, event);
    if (event < 0 || bpf_map_update_elem(s->kernel.maps[MAP_PACKETS], &cpu, &event, BPF_ANY) != 0)
        return fail(s->err, errno, NULL, "cannot open a buffer for packets");
    return perf_rings_add(s->packets->rings, event, cpu, s->err);
}

void packets_open(struct session *s) {
    if (s->kernel.maps[MAP_PACKETS] < 0)
        return;
    int_vec cpus = {0};
    s->packets = xcalloc(1, sizeof(*s->packets));
    s->packets->rings = perf_rings_open(
        s->loop, BUFFER_SIZE, (struct perf_rings_reader){time_of, take_packet, s}, s->err);
    bool ok = s->packets->rings && cpus_to_cover(&cpus, s->err);
    vec_each (action, &s->object->actions)
        ok = ok && (action->kind != ACTION_PACKET || open_file(s, action->text));
    vec_each (cpu, &cpus)
        ok = ok && open_buffer(s, *cpu);
    vec_free(&cpus);
    if (!ok)
        session_fail(s);
}

void packets_close(struct session *s) {
    struct packets *packets = s->packets;
    if (!packets)
        return;
    if (!s->has_failed)
        perf_rings_drain(packets->rings);
    perf_rings_close(packets->rings);
    vec_each (event, &packets->events)
        close(*event);
    hashmap_each (entry, &packets->files) {
        if (!output_close(entry->value, s->err))
            session_fail(s);
        free(entry->value);
    }
    hashmap_free(&packets->files);
    vec_free(&packets->events);
    free(packets);
    s->packets = NULL;
}
