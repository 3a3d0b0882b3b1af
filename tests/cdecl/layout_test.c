/* Random declarations, laid out by us and by gcc. */
#include "cdecl/cdecl.h"
#include "harness/test.h"

static uint64_t state = 1;

static unsigned pick(unsigned choices) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % choices;
}

static void add_attribute(struct strbuf *out) {
    unsigned choice = pick(12);
    if (choice == 0)
        strbuf_puts(out, " __attribute__((packed))");
    else if (choice == 1)
        strbuf_printf(out, " __attribute__((aligned(%d)))", 1 << pick(6));
}

static void add_members(struct strbuf *out, int earlier, int *names, int depth) {
    static const struct {
        const char *name;
        int bits;
    } types[] = {{"char", 8},   {"unsigned short", 16}, {"int", 32},        {"long unsigned", 64},
                 {"_Bool", 1},  {"enum small", 8},      {"enum wide", 64},  {"loose", 32},
                 {"double", 0}, {"void *", 0},          {"long double", 0}, {"__int128", 0}};
    for (unsigned left = 1 + pick(6); left; left--) {
        unsigned type = pick(ARRAY_LEN(types)), form = pick(12);
        const char *name = types[type].name;
        if (form < 4 && types[type].bits) {
            strbuf_printf(out, "%s m%d : %d", name, (*names)++, 1 + pick(types[type].bits));
        } else if (form == 4 && types[type].bits) {
            strbuf_printf(out, "%s : %d", name, pick(2) * pick(types[type].bits));
        } else if (form == 5) {
            strbuf_printf(out, "%s m%d[%d][sizeof(short) + 1]", name, (*names)++, pick(4));
        } else if (form == 6 && earlier) {
            strbuf_printf(out, "t%d m%d", pick(earlier), (*names)++);
        } else if (form == 7 && depth < 2) {
            strbuf_puts(out, pick(2) ? "struct {" : "union {");
            add_members(out, earlier, names, depth + 1);
            strbuf_puts(out, "}");
        } else if (form == 8) {
            strbuf_printf(out, "%s (*m%d[2])(int, char *)", name, (*names)++);
        } else {
            strbuf_printf(out, "%s m%d", name, (*names)++);
        }
        add_attribute(out);
        strbuf_puts(out, ";\n");
    }
}

struct comparison {
    struct strbuf program, ours;
    int type;
};

static bool compare_member(void *context, const struct ctype_member *member) {
    struct comparison *c = context;
    strbuf_printf(&c->program, "%s(t%d, %s);\n", member->bit_size ? "BITS" : "BYTES", c->type,
                  member->name);
    strbuf_printf(&c->ours, "t%d.%s %lu\n", c->type, member->name, member->bit_offset);
    return true;
}

static const char program_start[] =
    "#include <stdio.h>\n#include <string.h>\n#include \"types.h\"\n"
    "static int first_bit(unsigned char *p) { int i = 0; while (!(p[i / 8] >> i % 8 & 1)) i++; "
    "return i; }\n"
    "#define BYTES(t, m) printf(#t \".\" #m \" %zu\\n\", 8 * __builtin_offsetof(t, m))\n"
    "#define BITS(t, m) { static t v; v.m = 1; printf(#t \".\" #m \" %d\\n\", "
    "first_bit((void *)&v)); }\n"
    "int main(void) {\n";

TEST(cdecl_lays_out_types_as_gcc_does) {
    enum { TYPES = 400 };
    struct strbuf header = {0};
    strbuf_puts(&header, "enum __attribute__((packed)) small { A = 1 };\n"
                         "enum wide { B = 1L << 40 };\n"
                         "typedef int loose __attribute__((aligned(2)));\n");
    for (int i = 0; i < TYPES; i++) {
        int names = 0, pack = pick(8) ? 0 : 1 << pick(4);
        strbuf_printf(&header, "#pragma pack(push, %d)\ntypedef %s {\n", pack,
                      pick(5) ? "struct" : "union");
        add_members(&header, MIN(i, 30), &names, 0);
        strbuf_puts(&header, "}");
        add_attribute(&header);
        strbuf_printf(&header, " t%d;\n#pragma pack(pop)\n", i);
    }
    save_file("types.h", header.data);

    struct kernel_btf *btf = kernel_btf_new(NULL);
    struct cdecl *scope = cdecl_new(btf);
    struct cdecl_error err;
    expect_that(cdecl_include(scope, "types.h", &err), "%d: %s", err.place.line, err.error.what);
    struct comparison c = {0};
    strbuf_puts(&c.program, program_start);
    for (; c.type < TYPES; c.type++) {
        const struct ctype *type = cdecl_find_type(scope, xasprintf("t%d", c.type));
        strbuf_printf(&c.program, "printf(\"t%d %%zu %%zu\\n\", sizeof(t%d), _Alignof(t%d));\n",
                      c.type, c.type, c.type);
        strbuf_printf(&c.ours, "t%d %lu %u\n", c.type, ctype_size(type), ctype_align(type));
        ctype_each_member(type, compare_member, &c);
    }
    strbuf_puts(&c.program, "}\n");
    save_file("main.c", c.program.data);
    save_file("ours", c.ours.data);
    struct result r = shell("gcc -w main.c 2>&1 | grep error; ./a.out | diff - ours");
    expect_status(&r, 0);
}

TEST(cdecl_evaluates_constants_as_gcc_does) {
    static const char *const expressions[] = {
        "~0U",
        "-1 < 0U",
        "-1L < 0U",
        "1 << 31",
        "1U << 31",
        "-7 / 2",
        "-7 % 3",
        "-8 >> 1",
        "0xffffffff + 1",
        "4294967295 + 1",
        "1 ? -1 : 0U",
        "0 && 1 / 0",
        "(char)200",
        "(unsigned char)-1 + 1",
        "'a' + '\\n' + '\\x10' + '\\7'",
        "1 + 2 * 3 << 1 | 1 ^ 3 & 2",
        "sizeof(long[3][2]) - _Alignof(short)",
        "010 + 0b11 + !5",
        "3 >= 3 == 1 != 0",
        "(_Bool)256",
    };
    struct kernel_btf *btf = kernel_btf_new(NULL);
    struct cdecl *scope = cdecl_new(btf);
    struct strbuf checks = {0};
    for (size_t i = 0; i < ARRAY_LEN(expressions); i++) {
        char *text = xasprintf("enum { V%zu = %s };", i, expressions[i]);
        struct cdecl_error err;
        struct cdecl_constant constant;
        expect_that(cdecl_parse(scope, "x", 1, text, strlen(text), &err), "%s", err.error.what);
        expect(cdecl_find_constant(scope, xasprintf("V%zu", i), &constant));
        strbuf_printf(&checks, "_Static_assert((long)(%s) == %ldL, \"\");\n", expressions[i],
                      constant.value);
    }
    save_file("checks.c", checks.data);
    struct result r = RUN("gcc", "-w", "-fsyntax-only", "checks.c");
    expect_status(&r, 0);
}
