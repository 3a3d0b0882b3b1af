#include "cdecl/cdecl.h"
#include "harness/test.h"

#include <sys/stat.h>

static struct kernel_btf *btf;
static struct cdecl *scope;
static struct cdecl_error err;

static bool try_parse(const char *text) {
    cdecl_free(scope);
    kernel_btf_free(btf);
    scope = cdecl_new(btf = kernel_btf_new(NULL));
    cdecl_add_directory(scope, "inc");
    return cdecl_parse(scope, "script.bt", 10, text, strlen(text), &err);
}

static void parse(const char *text) {
    expect_that(try_parse(text), "%s:%d: %s", err.place.file, err.place.line, err.error.what);
}

static const char *error_of(const char *text) {
    expect_that(!try_parse(text), "accepted: %s", text);
    return xasprintf("%s:%d:%d+%d: %s", err.place.file, err.place.line, err.place.column,
                     err.place.length, err.error.what);
}

static const struct ctype *struct_named(const char *name) {
    const struct ctype *type = cdecl_find_tag(scope, CTYPE_STRUCT, name);
    expect_that(type, "no struct %s", name);
    return type;
}

static struct ctype_member member_of(const struct ctype *type, const char *name) {
    struct ctype_member member;
    expect_that(ctype_find_member(type, name, &member), "no member %s", name);
    return member;
}

static int64_t constant(const char *name) {
    struct cdecl_constant found;
    expect_that(cdecl_find_constant(scope, name, &found), "no constant %s", name);
    return found.value;
}

static const char *respelled(const char *text) {
    const struct ctype *type = cdecl_parse_type(scope, text, &err);
    expect_that(type, "%s: %s", text, err.error.what);
    struct strbuf out = {0};
    ctype_spell(&out, type);
    return out.data;
}

TEST(cdecl_leaves_btf_unopened_until_it_is_needed) {
    parse("#ifndef BPFTRACE_HAVE_BTF\n#include <nonsense.h>\n#else\n#include <sys/socket.h>\n"
          "#endif\n#include <linux/sched.h>\n"
          "struct a { u32 n; size_t s[AF_INET]; struct task_struct *task; }\nenum { ONE = 1 }");
    expect_int(ctype_size(struct_named("a")), 32);
    expect_int(constant("ONE") + constant("AF_INET6") + constant("TASK_RUNNING"), 11);
    expect_int(ctype_size(cdecl_find_type(scope, "long unsigned int")), 8);
    expect_text(respelled("struct pollfd *"), "struct pollfd *");
    expect(!cdecl_find_known_type(scope, "pid"));
    expect(!kernel_btf_was_opened(btf));
    expect_int(ctype_size(member_of(member_of(struct_named("a"), "task").type->target, "pid").type),
               4);
}

TEST(cdecl_puts_the_script_before_btf_and_btf_before_the_table) {
    parse("struct nameidata { struct path path; struct qstr last; };\n"
          "struct dentry { char c; }\ntypedef struct later later_t;\n"
          "struct later { later_t *next; atomic_t n; }\nenum mine { EAGAIN = 7 };");
    expect_int(ctype_size(struct_named("nameidata")), 32);
    expect_int(ctype_size(struct_named("dentry")), 1);
    const struct ctype *path = member_of(struct_named("nameidata"), "path").type;
    expect(ctype_size(member_of(path, "dentry").type->target) > 100);
    expect(ctype_same(cdecl_find_type(scope, "later_t"), struct_named("later")));
    expect_int(constant("EAGAIN"), 7);
    struct cdecl_constant tcp;
    expect(cdecl_find_constant(scope, "IPPROTO_TCP", &tcp) && tcp.value == 6 && tcp.enum_type);
    expect_int(constant("IPPROTO_ICMPV6"), 58);
}

TEST(cdecl_parses_type_texts) {
    parse("");
    static const char *const same[] = {"const char *const *", "umode_t",    "__u8[4]",
                                       "unsigned long long",  "int (*)[3]", "void *[2][3]"};
    for (size_t i = 0; i < ARRAY_LEN(same); i++)
        expect_text(respelled(same[i]), same[i]);
    expect_text(respelled("short const unsigned int"), "const unsigned short");
    expect_text(respelled("char __user *"), "char *");
    expect(!ctype_is_complete(cdecl_parse_type(scope, "struct nowhere", &err)));
    expect(!cdecl_parse_type(scope, "int x", &err));
}

TEST(cdecl_records_macros_and_follows_conditionals) {
    parse("\xef\xbb\xbf#define A (1 << 2) /* four */ \\\r\n + B // more\r\n#define B\xc2\xa0 1\r\n"
          "#define F(x) x\r#define G (x)\n#define GONE\n#undef GONE\n#pragma whatever\n"
          "#if A == 5 && defined(F) && !defined GONE && !UNKNOWN\n#define R \"a // b\"\n"
          "#elif 1 / 0\n#else\n#error don't\n#endif\n#if 0\n#if ((\n#bad\n#endif\n#endif");
    expect_text(cdecl_find_macro(scope, "A")->text, "(1 << 2) + B");
    expect_text(cdecl_find_macro(scope, "R")->text, "\"a // b\"");
    expect_int(cdecl_find_macro(scope, "B")->place.line, 12);
    expect(cdecl_find_macro(scope, "F")->function_like);
    expect(!cdecl_find_macro(scope, "G")->function_like && !cdecl_find_macro(scope, "GONE"));
}

TEST(cdecl_reads_headers_and_skips_their_code) {
    mkdir("inc", 0755);
    save_file("inc/a.h", "#pragma once\n#include \"b.h\"\n#include <stdio.h>\n#define API(t) t\n"
                         "API(int) f(FILE *out, struct b *b);\nextern struct b table[];\n"
                         "static inline struct b *g(void) { struct a { int x; } v; return 0; }\n"
                         "__BEGIN_DECLS\nstruct a { struct b b; void (*close)(FILE *); } one;\n"
                         "enum { SELF = 3 };\n#define SELF SELF\n");
    save_file("inc/b.h", "struct b { short s; };");
    parse("#include <a.h>\n#include \"inc/a.h\"\n#include \"linux/fs.h\"");
    expect(cdecl_include(scope, "inc/b.h", &err));
    expect_int(ctype_size(struct_named("a")), 16);
    expect(!cdecl_find_macro(scope, "SELF") && constant("SELF") == 3);
    save_file("bad.h", "\nstruct c { int 5; };");
    expect_text(error_of("#include \"bad.h\""),
                "bad.h:2:16+1: expected the name of a member, found '5'");
}

TEST(cdecl_errors_name_the_cause_and_the_place) {
    static const char *const cases[][2] = {
        {"#include <mine.h>", "10:10+8: 'mine.h' file not found"},
        {"\nstruct a { u33 x; }", "11:12+3: unknown type name 'u33'"},
        {"struct a { struct nope x; }", "10:24+1: 'struct nope' is not defined"},
        {"struct a { char x[LNE]; }", "10:19+3: unknown constant 'LNE'"},
        {"#define N N+1\nstruct a { char x[N]; }", "11:19+1: the macro 'N' refers to itself"},
        {"#define F(x) x\nenum { A = F(1) }",
         "11:12+1: 'F' is a function-like macro, which cannot be expanded"},
        {"struct a { int x; union { int x; }; }", "10:19+5: duplicate member 'x'"},
        {"struct a { int x; } struct a { int y; }", "10:28+1: redefinition of 'a'"},
        {"struct a { char x : 9; }", "10:21+1: this bit-field must be 1 to 8 bits wide"},
        {"struct a { int x[-1]; }", "10:17+1: the size of this array is negative"},
        {"struct a { int x int y; }", "10:18+3: expected ';', found 'int'"},
        {"struct a { int x;", "10:18+1: expected '}'"},
        {"struct a { long char x; }", "10:12+4: these words do not make a type"},
        {"#ifdef A", "10:2+5: this conditional has no #endif"},
        {"#endif", "10:2+5: #endif without #if"},
        {"@", "10:1+1: expected a declaration, found '@'"},
        {"#error too  old", "10:2+5: #error too old"},
        {"/* open", "10:1+2: this comment never ends"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        expect_text(error_of(cases[i][0]) + strlen("script.bt:"), cases[i][1]);
    error_of("struct a { struct task_strcut t; }");
    expect_contains(err.error.advice, "'task_struct'");
}

static const char *repeated(const char *start, const char *part, int times) {
    struct strbuf text = {0};
    strbuf_puts(&text, start);
    for (int i = 0; i < times; i++)
        strbuf_printf(&text, part, i, i + 1, i + 1);
    return text.data;
}

TEST(cdecl_refuses_what_is_past_its_limits) {
    static const char *const nests[][2] = {
        {"", "struct { "},
        {"enum { A = ", "("},
        {"enum { A = ", "-"},
        {"", "#if 1\n"},
        {"typedef int a", "[1]"},
        {"enum { A = ", "1?"},
        {"typedef ", "_Alignas(const "},
    };
    for (size_t i = 0; i < ARRAY_LEN(nests); i++)
        expect_contains(error_of(repeated(nests[i][0], nests[i][1], 100000)), "more than 64 deep");
    expect_contains(error_of(xasprintf("%s M0", repeated("", "#define M%d M%d M%d\n", 40))),
                    "more than 1048576 tokens");
    save_file("loop.h", "#include \"loop.h\"\n");
    expect_contains(error_of("#include \"loop.h\""), "nested more than 32 deep");
    mkfifo("fifo.h", 0600);
    expect_contains(error_of("#include \"fifo.h\""), "cannot read fifo.h");
}
