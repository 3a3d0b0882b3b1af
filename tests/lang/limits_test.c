/* Each limit that docs/language.md gives for the compiler, from below and from above. */
#include "harness/test.h"

/* `piece` is repeated between the two ends. It can use its number and the next as %1$d and %2$d. */
struct growth {
    const char *start, *piece, *end;
    int within, past;
    const char *refusal;
};

static struct result compile(const struct growth *growth, int count) {
    struct strbuf text = {0};
    strbuf_puts(&text, growth->start);
    for (int i = 0; i < count; i++)
        if (strchr(growth->piece, '%'))
            strbuf_printf(&text, growth->piece, i, i + 1);
        else
            strbuf_puts(&text, growth->piece);
    strbuf_printf(&text, growth->end, count);
    save_file("large.bt", text.data);
    strbuf_free(&text);
    return TROWEL("--mode", "codegen", "large.bt");
}

static void expect_limits(const struct growth *growths, size_t count) {
    for (const struct growth *growth = growths; growth < growths + count; growth++) {
        struct result r = compile(growth, growth->within);
        expect_status(&r, 0);
        r = compile(growth, growth->past);
        expect_status(&r, 1);
        expect_contains(r.err, growth->refusal);
    }
    expect_peak_memory_below(256);
}

TEST(a_script_is_limited_in_size) {
    static const struct growth growths[] = {
        {"BEGIN { }", "                ", "", 1048575, 1048576, "16 MB at most"},
        {"BEGIN {", "1;", "}", 1000, 1048576, "more than 1048576 nodes"},
        {"", "BEGIN,", "END { }", 65535, 65536, "more than 65536 attach points"},
        {"macro m(", "a%d,", "z) { } BEGIN { }", 255, 256, "more than 256 parameters"},
        {"BEGIN { print((", "1,", "1)); }", 4095, 4096, "more than 4096 parts"},
        {"BEGIN {", "@a%d = @a%d;", "@a%d = 1; }", 900, 50000, "do not settle"},
    };
    expect_limits(growths, ARRAY_LEN(growths));
}

TEST(a_script_to_lay_out_is_limited) {
    MUST("{ echo 'BEGIN {'; yes ';' | head -500000; echo '}'; } >within.bt");
    expect_contains(shell("trowel --fmt within.bt | tail -1").out, "}");
    static const char *const pieces[] = {";", "//"};
    for (size_t i = 0; i < ARRAY_LEN(pieces); i++) {
        MUST("{ echo 'BEGIN {'; yes '%s' | head -4000000; echo '}'; } >past.bt", pieces[i]);
        struct result r = TROWEL("--fmt", "past.bt");
        expect_status(&r, 1);
        expect_contains(r.err, "more than 524288 tokens and comments");
    }
    expect_peak_memory_below(256);
}

TEST(a_script_is_limited_in_its_names_and_strings) {
    static const struct growth growths[] = {
        {"BEGIN { $", "a", " = 1; }", 65535, 65536, "longer than 64 KB"},
        {"BEGIN { printf(\"", "a", "\"); }", 65534, 65535, "longer than 64 KB"},
        {"BEGIN { } test:", "a", " { }", 65531, 65532, "longer than 64 KB"},
    };
    expect_limits(growths, ARRAY_LEN(growths));
    const char *start = xasprintf("macro m() { printf(\"%60000s\") } BEGIN {", "");
    expect_limits(&(struct growth){start, "m();", "}", 100, 10000, "more than 1048576 nodes"}, 1);
}

TEST(a_script_is_limited_in_nesting) {
    static const struct growth growths[] = {
        {"BEGIN { print(", "!", "pid); }", 900, 1000000, "nested more than 1000 deep"},
        {"BEGIN { print(", "pid + ", "1); }", 900, 1000000, "nested more than 1000 deep"},
        {"BEGIN {", "if (pid) { } else ", "{ } }", 400, 100000, "nested more than 1000 deep"},
        {"", "macro m%d() { m%d() }", "macro m%d() { 1 } BEGIN { print(m0()); }", 120, 129, "128"},
        {"", "#define D%d D%d\n", "#define D%d 1\nBEGIN { print(D0); }", 63, 64, "64 levels"},
    };
    expect_limits(growths, ARRAY_LEN(growths));
}

TEST(a_script_is_limited_in_what_it_expands_to) {
    static const struct growth growths[] = {
        {"", "macro m%1$d() { m%2$d() + m%2$d() }", "macro m%d() { pid } BEGIN { print(m0()); }",
         10, 60, "more than 1048576 nodes"},
        {"", "#define D%1$d D%2$d D%2$d\n", "#define D%d ;;;;;;;;;;;;;;;;\nBEGIN { D0 }", 10, 60,
         "4 MB in all"},
        {"BEGIN {", "unroll(100) { unroll(100) { @++; } }", "}", 1, 100,
         "too large for the kernel"},
        {"", "BEGIN { unroll(100) { unroll(100) { 1; 2; 3; 4; 5; 6; 7; 8; 9; } } }", "", 10, 100,
         "more than 2000000 nodes, unrolled"},
        {"BEGIN {", "printf(\"%d %%d\", pid);", "}", 1000, 100000, "compiling takes over 160 MB"},
    };
    expect_limits(growths, ARRAY_LEN(growths));
}

TEST(a_script_is_limited_in_its_imports_and_overloads) {
    for (int i = 0; i <= 1024; i++)
        save_file(xasprintf("%d.bt", i), "");
    expect_limits(&(struct growth){"", "import \"%d.bt\";", "BEGIN { }", 1024, 1025, "1024 files"},
                  1);
    struct strbuf text = {0};
    for (int i = 0; i <= 256; i++) {
        strbuf_puts(&text, "macro m(");
        for (int bit = 0; bit < 9; bit++)
            strbuf_printf(&text, "%c%c%s", "$@"[i >> bit & 1], 'a' + bit, bit < 8 ? "," : ") { }");
    }
    expect_contains(TROWEL("-e", text.data).err, "More than 256 macros are called m");
}

TEST(lines_are_counted_through_many_c_sections) {
    struct growth sections = {"", "#define D%d 1\nmacro m%d() { }\n", "struct a { nothing b; }"};
    expect_contains(compile(&sections, 30000).err, "large.bt:60001:12-19: ERROR");
    struct growth comments = {"struct a {", " /*", ""};
    expect_contains(compile(&comments, 4000000).err, "this comment never ends");
}
