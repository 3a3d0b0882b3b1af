/* Recordings that claim or hold more than the limits allow. */
#include "format/perfdata/records.h"
#include "format/tracedat/layout.h"
#include "format/tracing_data.h"
#include "harness/test.h"
#include "sys/file.h"

/* Saves the bytes, and makes the file longer by a hole. */
static void save(const struct strbuf *bytes, size_t hole) {
    int fd = open("recording", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    expect(write_all(fd, bytes->data, bytes->len) && ftruncate(fd, bytes->len + hole) == 0);
    close(fd);
}

static struct strbuf piped_events(uint64_t events, uint64_t ids_of_each) {
    struct strbuf out = {0};
    strbuf_puts(&out, PERFDATA_MAGIC);
    put_u64(&out, PERFDATA_PIPE_HEADER_SIZE);
    for (uint64_t event = 0; event < events; event++) {
        size_t start = record_begin(&out, RECORD_ATTR, 0);
        struct perf_event_attr attr = {PERF_TYPE_SOFTWARE, sizeof(attr)};
        strbuf_add(&out, &attr, sizeof(attr));
        for (uint64_t id = 0; id < ids_of_each; id++)
            put_u64(&out, event * ids_of_each + id + 1);
        record_end(&out, start);
    }
    return out;
}

static void expect_outcome(struct result r, int status, const char *message) {
    expect_status(&r, status);
    expect_contains(r.err, message);
    expect_peak_memory_below(256);
}

static struct result script_of(struct strbuf bytes, size_t hole) {
    save(&bytes, hole);
    strbuf_free(&bytes);
    return TROWEL("script", "-i", "recording");
}

TEST(perf_data_past_a_limit_is_refused_by_its_name) {
    expect_outcome(script_of(piped_events(16384, 64), 0), 0, "");
    expect_outcome(script_of(piped_events(16385, 1), 0), 1, "more than 16,384 events");
    expect_outcome(script_of(piped_events(257, 4096), 0), 1, "more than 1,048,576 event ids");

    struct strbuf bytes = piped_events(1, 1);
    size_t start = record_begin(&bytes, RECORD_TRACING_DATA, 0);
    put_u32(&bytes, UINT32_MAX);
    record_end(&bytes, start);
    expect_outcome(script_of(bytes, 0), 1, "more than 64 MB of event formats");

    struct file_header header = {PERFDATA_MAGIC, sizeof(header), 144, {sizeof(header), 200 << 20}};
    bytes = (struct strbuf){0};
    strbuf_add(&bytes, &header, sizeof(header));
    expect_outcome(script_of(bytes, 200 << 20), 1, "more than 128 MB of description");
}

static void put_word(struct strbuf *out, const char *word) {
    strbuf_add(out, word, strlen(word) + 1);
}

static struct strbuf trace_start(const char *version, uint32_t page_size) {
    struct strbuf out = {0};
    strbuf_puts(&out, TRACING_MAGIC);
    put_word(&out, version);
    strbuf_add(&out, "\0\10", 2);
    put_u32(&out, page_size);
    return out;
}

/* Version 6 without any event, whose CPUs all claim the same bytes. */
static struct result report_of_cpus(uint32_t cpus, uint32_t page_size, uint64_t size) {
    struct strbuf out = trace_start("6", page_size);
    put_word(&out, "header_page");
    put_u64(&out, 0);
    put_word(&out, "header_event");
    strbuf_repeat(&out, '\0', 8 + 4 * 4 + 8); /* it, formats, symbols, strings and tasks */
    put_u32(&out, cpus);
    put_word(&out, TRACEDAT_PAGES_WORD);
    uint64_t data = out.len + 16 * (uint64_t)cpus;
    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        put_u64(&out, data);
        put_u64(&out, size);
    }
    save(&out, size);
    return TROWEL("ftrace", "report", "-i", "recording");
}

/* Version 7, with lists of options that are empty or claim to unpack to `raw_size`. */
static struct result report_of_lists(int lists, uint32_t raw_size) {
    struct strbuf out = trace_start("7", 4096);
    put_word(&out, "zstd");
    put_word(&out, "");
    put_u64(&out, out.len + 8);
    while (lists--) {
        put_u64(&out, raw_size ? 1 << 16 : 0); /* the id, the flags and the description */
        put_u64(&out, 14);
        if (raw_size)
            put_u64(&out, (uint64_t)raw_size << 32);
        strbuf_repeat(&out, '\0', 2);
        put_u32(&out, 8);
        put_u64(&out, lists ? out.len + 8 : 0);
    }
    save(&out, 0);
    return TROWEL("ftrace", "report", "-i", "recording");
}

TEST(trace_dat_past_a_limit_says_which) {
    expect_outcome(report_of_cpus(65536, 4096, 0), 0, "");
    expect_outcome(report_of_cpus(65537, 4096, 0), 2, "past the limit of 65,536 CPUs");
    expect_outcome(report_of_cpus(1, 8 << 20, 8 << 20), 0, "");
    expect_outcome(report_of_cpus(1, 16 << 20, 0), 1, "damaged header");
    expect_outcome(report_of_lists(4096, 0), 0, "");
    expect_outcome(report_of_lists(4097, 0), 2, "past the limit of 4,096 lists");
    expect_outcome(report_of_lists(1, 65 << 20), 2, "past the limit of 64 MB");
}

TEST(trace_dat_whose_cpus_share_their_pages_is_damaged) {
    expect_outcome(report_of_cpus(65536, 4096, 16 << 20), 2, "is damaged");
}

static struct result flame_of(const char *frame, size_t count) {
    struct strbuf text = {0};
    while (count--)
        strbuf_puts(&text, frame);
    strbuf_puts(&text, "leaf 1\nother 2\n");
    save(&text, 0);
    return TROWEL("flame", "-i", "recording", "-o", "out.folded");
}

TEST(folded_stacks_are_limited_in_depth_and_length) {
    expect_outcome(flame_of("a;", 65535), 0, "(3 samples)");
    expect_outcome(flame_of("a;", 65536), 1, "line 1 has more than 65536 frames");
    expect_outcome(flame_of("a;", 9 << 20), 0, "left out a line that is longer than the limit");
    expect_text(load_file("out.folded"), "other 2\n");
}
