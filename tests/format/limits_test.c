/* Recordings that claim or hold more than the limits allow. */
#include "format/perfdata/features.h"
#include "format/perfdata/records.h"
#include "format/tracedat/layout.h"
#include "format/tracing_data.h"
#include "harness/test.h"
#include "sys/file.h"

#include <zstd.h>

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

static void put_record(struct strbuf *out, uint32_t type, const void *body, size_t size) {
    size_t start = record_begin(out, type, PERF_RECORD_MISC_USER);
    strbuf_add(out, body, size);
    record_end(out, start);
}

static const struct perf_event_attr sampled = {
    PERF_TYPE_SOFTWARE, sizeof(sampled), .sample_period = 1,
    .sample_type =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN};

static void put_event(struct strbuf *out, uint64_t config, uint64_t id) {
    struct {
        struct perf_event_attr attr;
        uint64_t id;
    } body = {sampled, id};
    body.attr.config = config;
    put_record(out, RECORD_ATTR, &body, sizeof(body));
}

/* A pipe with one event, in which process 1 maps so many pages of `path`, from the second up. */
static struct strbuf piped_process(const char *path, uint64_t pages) {
    struct strbuf out = piped_events(0, 0);
    put_event(&out, PERF_COUNT_SW_CPU_CLOCK, 1);
    for (uint64_t page = 1; page <= pages; page++)
        record_put_mapping(&out, &(struct perf_event_attr){0}, 1,
                           (struct mapping){4096 * page, 4096 * (page + 1)},
                           &(struct module_id){path});
    return out;
}

static void put_sample(struct strbuf *out, uint64_t id, pid_t pid, pid_t tid, size_t depth) {
    uint64_t frames[MAX_SAMPLE_FRAMES];
    for (size_t i = 0; i < depth; i++)
        frames[i] = 4200;
    record_put_sample(out, &sampled, id,
                      &(struct sample){.pid = pid, tid, .ip = 4200, .frames = frames, depth});
}

/* A FORK or an EXIT. */
static void put_task(struct strbuf *out, uint32_t type, pid_t pid, pid_t tid, pid_t parent) {
    put_record(out, type, (const pid_t[6]){pid, parent, tid, parent}, 6 * sizeof(pid_t));
}

TEST(an_event_that_comes_among_the_samples_has_a_name) {
    struct strbuf bytes = piped_process("/app", 1);
    put_sample(&bytes, 1, 1, 1, 1);
    put_event(&bytes, PERF_COUNT_SW_TASK_CLOCK, 2);
    put_sample(&bytes, 2, 1, 1, 1);
    put_event(&bytes, PERF_COUNT_SW_PAGE_FAULTS, 3);
    expect_contains(script_of(bytes, 0).out, "task-clock:");
    expect_contains(TROWEL("report", "-i", "recording").out, "of event 'task-clock'");
}

/* The first thread of process 2 exits at once, and its second is sampled after many more forks. */
static struct result script_of_forks(bool children_exit) {
    struct strbuf bytes = piped_process("/app", 4096);
    put_task(&bytes, PERF_RECORD_FORK, 2, 2, 1);
    put_task(&bytes, PERF_RECORD_FORK, 2, 3, 2);
    put_task(&bytes, PERF_RECORD_EXIT, 2, 2, 1);
    for (pid_t pid = 4; pid < 2500; pid++) {
        put_task(&bytes, PERF_RECORD_FORK, pid, pid, 1);
        if (children_exit)
            put_task(&bytes, PERF_RECORD_EXIT, pid, pid, 1);
    }
    put_sample(&bytes, 1, 2, 3, 1);
    return script_of(bytes, 0);
}

TEST(only_the_processes_that_live_at_one_time_are_limited) {
    expect_outcome(script_of_forks(false), 2, "more than 96 MB of threads, mappings and symbols");
    struct result r = script_of_forks(true);
    expect_outcome(r, 0, "processes were forgotten");
    expect_contains(r.out, "(/app)");
}

TEST(a_file_is_read_once_by_however_many_paths) {
    MUST("seq 20000 | sed 's/.*/.type f&,%%function; f&: nop/' >many.s && "
         "cc -shared -nostdlib -Wl,-z,noseparate-code -o many.so many.s");
    struct strbuf bytes = piped_process("/app", 0), path = {0};
    for (pid_t pid = 1; pid <= 500; pid++) {
        strbuf_putc(&path, '/');
        record_put_mapping(
            &bytes, &(struct perf_event_attr){0}, pid, (struct mapping){4096, 8192, 8192},
            &(struct module_id){xasprintf("%s%s/many.so", path.data, getcwd(NULL, 0))});
        put_sample(&bytes, 1, pid, pid, 1);
    }
    expect_int(count_matches(script_of(bytes, 0).out, " f[0-9]+\\+?"), 500);
    expect_peak_memory_below(64);
}

TEST(a_fork_and_its_parent_each_keep_their_own_of_many_mappings) {
    struct strbuf bytes = piped_process("/app", 4096);
    put_task(&bytes, PERF_RECORD_FORK, 2, 2, 1);
    put_task(&bytes, PERF_RECORD_FORK, 3, 3, 1);
    for (uint64_t page = 1; page <= 1000; page++) /* enough to be merged */
        record_put_mapping(&bytes, &(struct perf_event_attr){0}, 1,
                           (struct mapping){4096 * page, 4096 * (page + 1)},
                           &(struct module_id){"/parent"});
    record_put_mapping(&bytes, &(struct perf_event_attr){0}, 2, (struct mapping){4096, 8192},
                       &(struct module_id){"/child"});
    for (pid_t pid = 1; pid <= 3; pid++)
        put_sample(&bytes, 1, pid, pid, 1);
    expect_match(script_of(bytes, 0).out,
                 "\\(/parent\\)\n\n:2 .*\n.*\\(/child\\)\n\n:3 .*\n.*\\(/app\\)");
}

TEST(jit_code_without_names_takes_no_memory_for_each_sample) {
    struct strbuf bytes = piped_process("//anon", 1);
    for (int i = 0; i < 600; i++)
        put_sample(&bytes, 1, 1, 1, 1000);
    save(&bytes, 0);
    strbuf_free(&bytes);
    expect_contains(TROWEL("flame", "-i", "recording", "-o", "-").out, " 600\n");
    expect_peak_memory_below(16);
}

/* Deep stacks in compressed records, which differ in one frame. The leaf is frame 0. */
static void save_distinct_stacks(uint64_t count, size_t differing) {
    struct strbuf out = piped_process("/app", 1), samples = {0};
    uint64_t frames[MAX_SAMPLE_FRAMES];
    for (size_t i = 0; i < MAX_SAMPLE_FRAMES; i++)
        frames[i] = 4200;
    for (uint64_t stack = 1; stack <= count; stack++) {
        frames[differing] = 4200 + stack;
        record_put_sample(&samples, &sampled, 1,
                          &(struct sample){.pid = 1, 1, .frames = frames, MAX_SAMPLE_FRAMES});
        if (stack % 512)
            continue;
        char packed[60000];
        size_t size = ZSTD_compress(packed, sizeof(packed), samples.data, samples.len, 3);
        strbuf_add(&out, &(struct perf_event_header){RECORD_COMPRESSED, 0, 8 + size}, 8);
        strbuf_add(&out, packed, size);
        strbuf_truncate(&samples, 0);
    }
    save(&out, 0);
}

TEST(a_small_perf_data_cannot_describe_gigabytes_of_stacks) {
    const char *limit = "more than 1,048,576 call paths";
    save_distinct_stacks(512, MAX_SAMPLE_FRAMES - 1);
    expect_outcome(TROWEL("report", "-i", "recording"), 0, "");
    save_distinct_stacks(2048, MAX_SAMPLE_FRAMES - 1);
    expect_outcome(TROWEL("report", "-i", "recording"), 2, limit);
    save_distinct_stacks(2048, 0);
    expect_outcome(TROWEL("report", "-i", "recording"), 0, "");
}

/* From the top these stacks share nearly every call, and from the leaf nearly none. */
TEST(callers_that_are_too_light_to_show_take_no_memory) {
    static const char *const styles[] = {"graph,callee", "folded,callee"};
    save_distinct_stacks(4096, 1);
    for (size_t i = 0; i < ARRAY_LEN(styles); i++) {
        struct result r = TROWEL("report", "-i", "recording", "--no-children", "-g", styles[i]);
        expect_outcome(r, 0, "");
        expect_match(r.out, "^ +100.00% .* app ");
    }
    expect_peak_memory_below(128);
}

static struct result script_of_builds(size_t count) {
    struct strbuf bytes = piped_events(1, 1);
    for (size_t i = 0; i < count; i++) {
        size_t start = bytes.len;
        feature_put_file(&bytes, &(struct recorded_file){"/app", {.size = 20}});
        bytes.data[start] = RECORD_BUILD_ID;
    }
    return script_of(bytes, 0);
}

TEST(build_ids_are_limited) {
    expect_outcome(script_of_builds(262144), 0, "");
    expect_outcome(script_of_builds(262145), 1, "more than 262,144 build ids");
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

/* The description of no events and a million constant strings. */
static struct strbuf many_strings(const char *version) {
    struct strbuf out = trace_start(version, 4096), strings = {0};
    put_word(&out, "header_page");
    put_u64(&out, 0);
    put_word(&out, "header_event");
    strbuf_repeat(&out, '\0', 8 + 3 * 4); /* it, formats and symbols */
    for (int i = 0; i < 1000000; i++)
        strbuf_printf(&strings, "%x \"\"\n", i);
    put_u32(&out, strings.len);
    strbuf_add(&out, strings.data, strings.len);
    strbuf_repeat(&out, '\0', 8); /* tasks */
    return out;
}

TEST(the_strings_of_trace_dat_are_limited) {
    struct strbuf out = many_strings("6");
    put_u32(&out, 0); /* CPUs */
    put_word(&out, TRACEDAT_PAGES_WORD);
    save(&out, 0);
    expect_outcome(TROWEL("ftrace", "report", "-i", "recording"), 2, "2 MB of constant strings");
}

TEST(the_strings_of_perf_data_are_limited) {
    struct strbuf bytes = piped_events(1, 1), description = many_strings("0.6");
    size_t start = record_begin(&bytes, RECORD_TRACING_DATA, 0);
    put_u32(&bytes, description.len);
    record_end(&bytes, start);
    strbuf_add(&bytes, description.data, description.len);
    expect_outcome(script_of(bytes, 0), 0, "past the limit of 64 MB are left out");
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

TEST(counts_past_64_bits_are_cut_and_that_is_said) {
    save_file("recording", "a 9223372036854775807\nb 9223372036854775807\nc 5\n");
    struct result r = TROWEL("flame", "-i", "recording", "-o", "-");
    expect_outcome(r, 0, "add up to more than 64 bits");
    expect_contains(r.out, "c 1\n");
}
