#include "base/digits.h"
#include "base/escape.h"
#include "format/tracing_data.h"
#include "harness/test.h"
#include "tracefs/format.h"

#include <stdio.h>

static struct arena arena;

static bool find_symbol(void *context, uint64_t address, struct address_name *out) {
    (void)context;
    *out = (struct address_name){"symbol", 0x1000};
    return address >= 0x1000 && address < 0x2000;
}

static const char *find_string(void *context, uint64_t address) {
    (void)context;
    return address == 0x1010 ? "constant" : NULL;
}

static const char *printed(const char *print_fmt) {
    static const struct print_env env = {8, find_symbol, find_string};
    static const struct {
        uint16_t type, location[3];
        int32_t number, mask;
        uint64_t pointer;
        uint8_t bytes[16];
        char text[8];
    } record = {1, {0, 40, 8}, -2, 0x16, 0x1010, {10, 0, 0, 1, [15] = 0xff}, "a\tb"};
    const char *text =
        xasprintf("name: demo\nID: 1\nformat:\n"
                  "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
                  "\tfield:__data_loc char[] text;\toffset:4;\tsize:4;\tsigned:0;\n"
                  "\tfield:int number;\toffset:8;\tsize:4;\tsigned:1;\n"
                  "\tfield:u32 mask;\toffset:12;\tsize:4;\tsigned:0;\n"
                  "\tfield:void * pointer;\toffset:16;\tsize:8;\tsigned:0;\n"
                  "\tfield:u8 bytes[16];\toffset:24;\tsize:16;\tsigned:0;\n\n"
                  "print fmt: %s\n",
                  print_fmt);
    const struct event_format *format = event_format_parse(&arena, "demo", text, strlen(text));
    expect(format);
    struct strbuf out = {0};
    event_print(event_printer_new(&arena, &env, format, text, strlen(text)),
                &(struct event_data){(const uint8_t *)&record, sizeof(record)}, &out);
    return strbuf_text(&out);
}

TEST(printer_follows_print_fmt) {
    static const char *const cases[][2] = {
        {"\"%d %u %hhx %5d|%-5d|%05d\", REC->number, REC->number, REC->number, REC->number, "
         "REC->number, REC->number",
         "-2 4294967294 fe    -2|-2   |-0002"},
        {"\"%#x %#06x %o %X %.3d %*d %c 100%%\", REC->mask, REC->mask, REC->mask, 171, 7, 3, 7, 65",
         "0x16 0x0016 26 AB 007   7 A 100%"},
        {"\"%s %.1s %3s\", __get_str(text), __get_str(text), REC->mask & 1 ? \"y\" : \"n\"",
         "a\\tb a   n"},
        {"\"%p %ps %pS %s %ps\", REC->pointer, REC->pointer, REC->pointer, REC->pointer, 5",
         "0x1010 symbol symbol+0x10 constant 0x5"},
        {"\"%s %s\", __print_flags(REC->mask, \"|\", {2, \"B\"}, {4, \"C\"}), "
         "__print_symbolic(REC->mask, {1, \"one\"}, {22, \"it\"})",
         "B|C|0x10 it"},
        {"\"%s\", __print_symbolic(0, {REC->bytes[0], \"no record yet\"})", "no record yet"},
        {"\"%pI4 %pI6c %pM %s\", REC->bytes, REC->bytes, REC->bytes, __print_hex(REC->bytes, 2)",
         "10.0.0.1 a00:1::ff 0a:00:00:01:00:00 0a 00"},
        {"\"%u %u %u %u\", REC->bytes[3], (REC->mask >> 1) + 1, REC->bytes[4000], REC->mask / 0",
         "1 12 0 0"},
        {"\"(%s) %s\", __print_dynamic_array(text, 4), __print_dynamic_array(text, sizeof(int))",
         "({0x620961,0x0}) {0x620961,0x0}"},
        {"\"%d\", unknown_function(REC->mask)", "[FAILED TO PARSE] text=a\\tb number=-2 mask=22 "
                                                "pointer=0x1010 bytes=ARRAY[0a, 00, 00, 01, "
                                                "00, 00, 00, 00, 00, 00, 00, 00, 00, 00, 00, ff]"},
        {"\"%d %d %d\", sizeof(u16), sizeof(unsigned long) + 1, sizeof(REC->bytes)", "2 9 16"},
        {"\"%d %d\", sizeof (int), sizeof ( struct page * )", "4 8"},
        {"\"%d %d %d %d\", REC->mask - 2 - 1, REC->mask / 2 / 2, 2 * (REC->mask + 1), 1 | 6 & 2",
         "19 5 46 3"},
        {"\"%c%c %x \" \"%d\", REC->mask ? 'S' : ' ', '.', ((u16 *)REC->bytes)[1], (u8)-1",
         "S. 100 255"},
        {"\"%s|%d\", __print_symbolic(3, {1, \"a\"}, {-1, ((void *)0)}, { }), "
         "__builtin_expect(!!(REC)->mask, 0)",
         "0x3|1"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        expect_text(printed(cases[i][0]), cases[i][1]);
}

TEST(printer_withstands_hostile_formats) {
    struct strbuf deep = {0};
    strbuf_repeat(&deep, '(', 200000);
    expect_contains(printed(xasprintf("\"%%d\", %s1", deep.data)), "[FAILED TO PARSE]");
    expect_contains(printed("\"%d %d\", 1"), "[FAILED TO PARSE]");
    expect_text(printed("\"%d %d\", 4 / 0, 4 % (1 - 1)"), "0 0");
    expect_contains(printed("\"%d\", REC->bytes[1"), "[FAILED TO PARSE]");
    expect_contains(printed("\"%d\", sizeof (struct unknown)"), "[FAILED TO PARSE]");
    expect_contains(printed("\"%d"), "[FAILED TO PARSE]");
    static const char *const endless[] = {"REC->mask + ", "1 ? 1 : ", "-", "(int)", "REC->bytes["};
    for (size_t i = 0; i < ARRAY_LEN(endless); i++) {
        strbuf_truncate(&deep, 0);
        for (int n = 0; n < 4100; n++)
            strbuf_puts(&deep, endless[i]);
        expect_contains(printed(xasprintf("\"%%d\", %s1", deep.data)), "[FAILED TO PARSE]");
    }
    expect_contains(printed("\"%s\", __print_symbolic(REC->none, {1, \"x\"})"),
                    "[FAILED TO PARSE]");
    expect_int(strlen(printed("\"%999999999d\", 1")), 1024);
    expect(*printed("\"%s\", __print_symbolic(REC->mask, {1 / 0, \"x\"}, {1 % 0, \"y\"})"));
}

TEST(printer_takes_any_record_of_any_event_of_this_kernel) {
    struct tracing_data_request request = {"0.6", .with_ftrace_formats = true};
    struct strbuf block = {0}, out = {0};
    struct error err;
    expect(tracefs_list_events(&arena, "*", "*", &request.events, &err));
    expect(tracing_data_write(&block, &request, &err));
    tracing_data_write_task_names(&block, "");
    struct tracing_data *data =
        tracing_data_read(&(struct cursor){(const uint8_t *)block.data, block.len}, &err);
    expect(data);
    size_t types = 0, failures = 0;
    unsigned seed = 1;
    for (size_t id = 0; id < data->types.len; id++) {
        struct event_type *type = tracing_data_type(data, id);
        for (int round = 0; type && round < 8; round++) {
            size_t size = 1 + rand_r(&seed) % 200;
            uint8_t *bytes = xmalloc(size);
            for (size_t i = 0; i < size; i++)
                bytes[i] = rand_r(&seed) % (round % 2 ? 256 : 3);
            strbuf_truncate(&out, 0);
            event_print(tracing_data_printer(data, type), &(struct event_data){bytes, size}, &out);
            expect_lacks(strbuf_text(&out), "\x1b");
            free(bytes);
        }
        types += type != NULL;
        failures += type && starts_with(strbuf_text(&out), "[FAILED TO PARSE]");
    }
    expect(types > request.events.len);
    expect_range(failures, 0, types / 10);
}

TEST(printer_digits_and_names_agree_with_the_slow_way) {
    unsigned seed = 1;
    for (int i = 0; i < 200000; i++) {
        uint64_t n = ((uint64_t)rand_r(&seed) << 33 ^ (uint64_t)rand_r(&seed) << 11 ^ i) >> i % 64;
        char fast[2 * DIGITS_ROOM], slow[2 * DIGITS_ROOM];
        *put_hex(put_decimal(fast, n), n, 1 + i % 16) = '\0';
        snprintf(slow, sizeof(slow), "%lu%0*lx", n, 1 + i % 16, n);
        expect_text(fast, slow);
    }
    for (int byte = 0; byte < 256; byte++) {
        for (size_t len = 1; len < 20; len++) {
            char name[] = "a_name_of_some_length";
            name[byte % len] = (char)byte;
            struct strbuf fast = {0}, slow = {0};
            escape_text(&fast, name, len);
            for (size_t i = 0; i < len; i++) {
                escape_controls(&slow, name + i, 1);
                strbuf_puts(&slow, name[i] == '\\' ? "\\" : "");
            }
            expect_text(fast.data, slow.data);
        }
    }
}

TEST(a_format_that_is_damaged_between_brackets_is_refused) {
    static const char *const endings[] = {"[\xc8];\toffset:0;\tsize:2;\n", "[\x01];\n", "[",
                                          "[']';\n"};
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        const char *text = xasprintf("name: a\nID: 1\nformat:\n\tfield:char b%s", endings[i]);
        expect(!event_format_parse(&arena, "demo", text, strlen(text)));
    }
}

TEST(a_field_may_have_an_attribute_but_not_begin_with_one) {
    const char *text = "name: a\nID: 1\nformat:\n\tfield:%s b;\toffset:0;\tsize:8;\n\n\n";
    const char *late = xasprintf(text, "char __attribute__((user)) *");
    const char *early = xasprintf(text, " __attribute__((user))");
    const char *special = xasprintf(text, "special __attribute__((user))");
    expect(event_format_parse(&arena, "demo", late, strlen(late)));
    expect(!event_format_parse(&arena, "demo", early, strlen(early)));
    expect(!event_format_parse(&arena, "ftrace", special, strlen(special)));
}
