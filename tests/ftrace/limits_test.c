/* Recordings whose description holds more than the limits allow. */
#include "format/tracedat/layout.h"
#include "format/tracedat/reader.h"
#include "format/tracing_data.h"
#include "ftrace/sample.h"
#include "harness/test.h"
#include "sys/file.h"

#include <zlib.h>
#include <zstd.h>

#define PUT(out, type, value) strbuf_add(out, &(type){value}, sizeof(type))
#define PUT_WORD(out, word) strbuf_add(out, word, sizeof(word))

struct parts {
    const char *fields, *print_fmt; /* of each event; NULL for the usual */
    uint32_t more_events;
    struct strbuf symbols, strings, names, statistics;
};

static struct strbuf repeated(const char *text, size_t count) {
    struct strbuf out = {0};
    while (count--)
        strbuf_puts(&out, text);
    return out;
}

static void put_text(struct strbuf *out, struct strbuf text, size_t length_size) {
    strbuf_add(out, &(uint64_t){text.len}, length_size);
    strbuf_add(out, text.data, text.len);
    strbuf_free(&text);
}

static struct strbuf file_start(const char *version) {
    struct strbuf out = {0};
    strbuf_printf(&out, "%s%s%c%c%c", TRACING_MAGIC, version, 0, 0, 8);
    PUT(&out, uint32_t, 4096);
    return out;
}

static void save(struct strbuf *bytes) {
    int fd = open("trace.dat", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    expect(write_all(fd, bytes->data, bytes->len));
    close(fd);
    strbuf_free(bytes);
}

static struct result report_of(struct strbuf *bytes, const char *flag) {
    save(bytes);
    return TROWEL("ftrace", "report", flag);
}

/* One event of each kind, in task 1 and at address 0x10. */
static void put_page(struct strbuf *out, uint32_t events) {
    PUT(out, uint64_t, out->len + 16);
    PUT(out, uint64_t, 16 + 20 * events);
    PUT(out, uint64_t, 0);
    PUT(out, uint64_t, 20 * events);
    for (uint32_t id = 1; id <= events; id++)
        strbuf_add(out, (uint32_t[]){4, id, 1, 0x10, 0}, 20);
}

static struct result report(struct parts parts) {
    struct strbuf out = file_start("6");
    PUT_WORD(&out, "header_page");
    PUT(&out, uint64_t, 0);
    PUT_WORD(&out, "header_event");
    strbuf_repeat(&out, 0, 8 + 4); /* it, and the tracers' formats */
    PUT(&out, uint32_t, 1);
    PUT_WORD(&out, "demo");
    PUT(&out, uint32_t, 1 + parts.more_events);
    for (uint32_t id = 1; id <= 1 + parts.more_events; id++) {
        struct strbuf format = {0};
        strbuf_printf(&format,
                      "name: call\nID: %u\nformat:\n"
                      "\tfield:u16 common_type;\toffset:0;\tsize:2;\n\n"
                      "\tfield:u64 ip;\toffset:8;\tsize:8;\n%s\nprint fmt: %s\n",
                      id, parts.fields ? parts.fields : "",
                      parts.print_fmt ? parts.print_fmt : "\"at %ps\", REC->ip");
        put_text(&out, format, 8);
    }
    put_text(&out, parts.symbols, 4);
    put_text(&out, parts.strings, 4);
    put_text(&out, parts.names, 8);
    PUT(&out, uint32_t, 1);
    PUT_WORD(&out, TRACEDAT_OPTIONS_WORD);
    PUT(&out, uint16_t, TRACEDAT_CPU_STATS);
    put_text(&out, parts.statistics, 4);
    PUT(&out, uint16_t, TRACEDAT_DONE);
    PUT_WORD(&out, TRACEDAT_PAGES_WORD);
    put_page(&out, 1 + parts.more_events);
    return report_of(&out, "-t");
}

#define REPORT(...) report((struct parts){__VA_ARGS__})

static void expect_outcome(struct result r, int status, const char *shown, const char *limit) {
    expect_status(&r, status);
    expect_contains(r.out, shown);
    if (limit)
        expect_contains(r.err, xasprintf("past the limit of %s", limit));
    else
        expect_empty(r.err);
    expect_peak_memory_below(256);
}

TEST(a_text_past_its_limit_is_left_out_and_the_events_are_shown) {
    expect_outcome(REPORT(.names = repeated("1 app\n", 1 << 20)), 0, "app-1 ", NULL);
    expect_outcome(REPORT(.names = repeated("1 app\n", (1 << 20) + 1)), 2, "<...>-1 ",
                   "1,048,576 task names");
    expect_outcome(REPORT(.symbols = repeated("10 T f\n", 1 << 21)), 0, "at f\n", NULL);
    expect_outcome(REPORT(.symbols = repeated("10 T f\n", (1 << 21) + 1)), 0, "at 0x10\n",
                   "2,097,152 kernel symbols");
    expect_outcome(REPORT(.strings = repeated("10 : \"a\"\n", 1 << 18)), 2, "at 0x10\n",
                   "2 MB of constant strings");
    expect_outcome(REPORT(.statistics = repeated("entries: 1234567\n", 2 << 20)), 2, "",
                   "32 MB of options");
}

TEST(a_format_past_its_limit_is_named) {
    const char *field = "\tfield:int n;\toffset:8;\tsize:4;\n";
    expect_outcome(REPORT(repeated(field, 1022).data), 0, "at 0x10\n", NULL);
    expect_outcome(REPORT(repeated(field, 1023).data), 0, "[UNKNOWN EVENT 1]", "1,024 fields");
    const char *conversions = xasprintf("\"%s\"", repeated("%d", 32769).data);
    expect_outcome(REPORT(NULL, conversions), 0, " ip=16\n", "64 KB in its string");
    const char *arguments = xasprintf("\"fine\"%s", repeated(",1", 500000).data);
    expect_outcome(REPORT(NULL, arguments, 7), 0, "fine\n", "160 MB for all formats");
    expect_outcome(REPORT(NULL, arguments, 33), 1, "", "32 MB of event formats");
}

TEST(unfinished_calls_past_the_limit_are_forgotten) {
    struct sample s = {false, 8};
    for (int pid = 1; pid <= 20000; pid++)
        sample_enter(&s, 0, pid, pid, OUTER, 255);
    sample_exit(&s, 0, 30000, 1, OUTER, 255, 5000);
    sample_save(&s, "trace.dat");
    expect_outcome(TROWEL("ftrace", "report", "--summary"), 0, "5.000  outer\n",
                   "1,048,576 unfinished calls");
}

/* Version 7, with nothing but compressed symbols, of which the last bytes may be missing. */
static struct result list_symbols(size_t missing) {
    static const char text[] = "\7\0\0\0"
                               "10 T f\n";
    uint8_t packed[64];
    uLongf size = sizeof(packed);
    expect(compress(packed, &size, (const uint8_t *)text, sizeof(text) - 1) == Z_OK);
    struct strbuf out = file_start("7");
    PUT_WORD(&out, "zlib\0");
    PUT(&out, uint64_t, out.len + 8);
    PUT(&out, uint64_t, TRACEDAT_DONE); /* a section's id, flags and description */
    PUT(&out, uint64_t, 2 * 14);
    PUT(&out, uint16_t, TRACEDAT_FIRST_PART + TRACING_KALLSYMS);
    PUT(&out, uint32_t, 8);
    PUT(&out, uint64_t, out.len + 8 + 14);
    PUT(&out, uint16_t, TRACEDAT_DONE);
    PUT(&out, uint32_t, 8);
    PUT(&out, uint64_t, 0);
    PUT(&out, uint64_t, (TRACEDAT_FIRST_PART + TRACING_KALLSYMS) | 1 << 16);
    PUT(&out, uint64_t, 8 + size);
    PUT(&out, uint32_t, size - missing);
    PUT(&out, uint32_t, sizeof(text) - 1);
    strbuf_add(&out, packed, size);
    return report_of(&out, "-f");
}

TEST(a_list_of_symbols_that_cannot_be_unpacked_is_damage) {
    expect_outcome(list_symbols(0), 0, "10 T f\n", NULL);
    struct result r = list_symbols(10);
    expect_status(&r, 2);
    expect_contains(r.err, "is damaged");
}

static uint64_t put_section(struct strbuf *out, uint64_t id_and_flags, struct strbuf content) {
    uint64_t start = out->len;
    PUT(out, uint64_t, id_and_flags);
    put_text(out, content, 8);
    return start;
}

/* One chunk of pages, each with a stack of 500 frames that shares no caller with another. */
static struct strbuf packed_stacks(uint64_t count) {
    struct strbuf pages = {0}, out = {0};
    for (uint64_t stack = 1; stack <= count; stack++) {
        strbuf_add(&pages, (uint32_t[]){0, 0, 4016, 0, 0, 4012, 1, 1}, 32);
        for (int frame = 0; frame < 500; frame++)
            PUT(&pages, uint64_t, frame < 499 ? 0x10 : stack);
        strbuf_repeat(&pages, 0, 4096 - 4032);
    }
    char packed[60000];
    size_t size = ZSTD_compress(packed, sizeof(packed), pages.data, pages.len, 3);
    strbuf_add(&out, (uint32_t[]){1, size, pages.len}, 12);
    strbuf_add(&out, packed, size);
    return out;
}

static struct result flame_of_stacks(uint64_t count) {
    struct strbuf out = file_start("7"), formats = {0}, format = {0}, options = {0};
    PUT_WORD(&out, "zstd\0");
    size_t link = out.len;
    PUT(&out, uint64_t, 0);
    strbuf_puts(&format, "name: kernel_stack\nID: 1\nformat:\n"
                         "\tfield:u16 common_type;\toffset:0;\tsize:2;\n\n"
                         "\tfield:u64 caller[8];\toffset:8;\tsize:64;\n\nprint fmt: \"\"\n");
    PUT(&formats, uint32_t, 1);
    put_text(&formats, format, 8);
    uint16_t id = TRACEDAT_FIRST_PART + TRACING_FTRACE_FORMATS;
    PUT(&options, uint16_t, id);
    PUT(&options, uint32_t, 8);
    PUT(&options, uint64_t, put_section(&out, id, formats));

    uint64_t data = put_section(&out, TRACEDAT_BUFFER | 1 << 16, packed_stacks(count));
    PUT(&options, uint16_t, TRACEDAT_BUFFER);
    PUT(&options, uint32_t, 38);
    PUT(&options, uint64_t, data);
    PUT_WORD(&options, "\0");                           /* the instance and the clock */
    strbuf_add(&options, (uint32_t[]){4096, 1, 0}, 12); /* the page's size, and CPU 0 alone */
    strbuf_add(&options, (uint64_t[]){data + 16, out.len - data - 16}, 16);
    strbuf_add(&options, (uint16_t[7]){TRACEDAT_DONE, 8}, 14);
    uint64_t list = put_section(&out, TRACEDAT_DONE, options);
    memcpy(out.data + link, &list, sizeof(list));
    save(&out);
    return TROWEL("flame", "-i", "trace.dat", "-o", "out.folded");
}

TEST(a_small_trace_dat_cannot_describe_gigabytes_of_stacks) {
    struct result r = flame_of_stacks(2000);
    expect_status(&r, 0);
    expect_contains(r.err, "(2000 samples)");
    expect_outcome(flame_of_stacks(4000), 2, "", "1,048,576 call paths");
}

TEST(a_recording_that_shrinks_while_it_is_read_is_damaged) {
    struct sample s = {false, 8};
    sample_enter(&s, 0, 1, 7, OUTER, 0);
    sample_save(&s, "trace.dat");
    struct error err;
    struct tracedat *file = tracedat_open("trace.dat", &err);
    expect(file && truncate("trace.dat", 0) == 0);
    expect(!file->data->env.find_symbol(file->data, OUTER, &(struct address_name){0}));
    expect(!tracedat_was_intact(file, NULL, &err));
    expect_text(err.what, "trace.dat is damaged or cut short at byte 0");
    tracedat_close(file);
}
