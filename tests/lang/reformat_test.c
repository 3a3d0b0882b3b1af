#include "harness/test.h"

#include "lang/lexer.h"
#include "lang/reformat.h"

#include <glob.h>

static char *reformatted(const char *text) {
    struct strbuf out = {0};
    expect_that(
        reformat_script(&(struct source){"test", text, strlen(text)}, &out, &(struct error){0}),
        "cannot lay out %s", text);
    return strbuf_take(&out);
}

/* One token to a line. Attach points and C are cut up as well, which does no harm here. */
static char *tokens_of(const char *text) {
    struct source source = {"test", text, strlen(text)};
    struct lexer lexer = {&(struct compiler){&(struct arena){0}}, &source, text,
                          .keeps_defines = true};
    struct strbuf list = {0};
    for (struct token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
        strbuf_printf(&list, "%.*s\n", token.span.end - token.span.start, text + token.span.start);
    return strbuf_take(&list);
}

static char *without_blanks(const char *text) {
    struct strbuf rest = {0};
    for (; *text; text++)
        if (!strchr(" \t\r\n", *text))
            strbuf_putc(&rest, *text);
    return strbuf_take(&rest);
}

static void expect_layout(const char *script, const char *wanted) {
    expect_text(reformatted(script), wanted);
    expect_text(reformatted(wanted), wanted);
    expect_text(tokens_of(wanted), tokens_of(script));
}

static void expect_statement(const char *statement, const char *wanted) {
    expect_layout(xasprintf("BEGIN{%s}", statement), xasprintf("BEGIN\n{\n  %s\n}\n", wanted));
}

TEST(fmt_lays_out_each_kind_of_item) {
    expect_layout("config={max_strlen=64;stack_mode=perf} import \"a.bt\"; let @h=hash(10);\n\n"
                  "macro add(a,$b,@c){a+$b} fn f($a:int64):int64{return $a;}\n"
                  "k:a,u:/bin/sh:\"b c\", /pid/2==1&&comm!=\"x\"/{@=count()} END{}",
                  "config = {\n  max_strlen = 64;\n  stack_mode = perf\n}\n"
                  "import \"a.bt\";\nlet @h = hash(10);\n\n"
                  "macro add(a, $b, @c)\n{\n  a + $b\n}\n"
                  "fn f($a : int64) : int64\n{\n  return $a;\n}\n"
                  "k:a,\nu:/bin/sh:\"b c\",\n/pid / 2 == 1 && comm != \"x\"/\n{\n  @ = count()\n}\n"
                  "END\n{}\n");
}

TEST(fmt_lays_out_statements) {
    expect_statement(
        "if($x>1){$x++}else if !$x{--$x;}else{}exit()",
        "if ($x > 1) {\n    $x++\n  } else if !$x {\n    --$x;\n  } else {}\n  exit()");
    expect_statement("for $i:0..3{break;};while(1){}",
                     "for $i : 0..3 {\n    break;\n  };\n  while (1) {}");
    expect_statement("$v=if($x){1}else{2};", "$v = if ($x) { 1 } else { 2 };");
    expect_statement("$w={let $a:int8=1;$a};", "$w = {\n    let $a : int8 = 1;\n    $a\n  };");
}

TEST(fmt_spaces_operators_by_their_use) {
    expect_statement("$a=-1- -$b*~*$p&&!$c++;", "$a = -1 - -$b * ~*$p && !$c++;");
    expect_statement("$a=( uint8 ) -1+(cpu)-1;", "$a = (uint8)-1 + (cpu) - 1;");
    expect_statement("$a=( (struct s * *) $p) -> if [ 1 ] . 0;", "$a = ((struct s**)$p)->if[1].0;");
    expect_statement("@m [1,2]=(a = 1,b = $x?:2);", "@m[1, 2] = (a=1, b=$x ?: 2);");
}

TEST(fmt_keeps_apart_what_would_merge) {
    expect_statement("$a=- -$b+ & &$c+- --$d+1 .0+$t.0.1;",
                     "$a = - -$b + & &$c + - --$d + 1 .0 + $t.0.1;");
    expect_layout("BEGIN / *$p / {}", "BEGIN\n/ *$p/\n{}\n");
}

TEST(fmt_wraps_long_lines_under_their_bracket) {
    expect_statement("printf(\"a format that is long enough to fill most of a line %d %d\\n\","
                     "$first?1:2,f($second,$third));",
                     "printf(\"a format that is long enough to fill most of a line %d %d\\n\",\n"
                     "         $first ? 1 : 2, f($second, $third));");
}

TEST(fmt_keeps_comments_and_c) {
    expect_layout("#!/usr/bin/env trowel\r\n// head\r\n\r\n#define X   1 + \\\r\n 2\r\n"
                  "struct s { int a;\r\n   char b; };\r\n"
                  "BEGIN // why\r\n{ /* first */ f(1, // one\r\n2 /* two */);\r\n\r\n\r\n\r\n\r\n"
                  "/* own\r\n       * line */\r\n$x=X; // after\r\n// last\r\n}\r\n// end",
                  "#!/usr/bin/env trowel\n// head\n\n#define X   1 + \\\n 2\n"
                  "struct s { int a;\n   char b; };\n"
                  "BEGIN // why\n{ /* first */\n  f(1, // one\n    2 /* two */ );\n\n\n"
                  "  /* own\n   * line */\n  $x = X; // after\n  // last\n}\n// end\n");
}

TEST(fmt_gives_up_on_brackets_inside_defines) {
    const char *script = "#define CLOSE }\nBEGIN { exit(); CLOSE\nEND {}";
    struct strbuf out = {0};
    expect(!reformat_script(&(struct source){"test", script, strlen(script)}, &out,
                            &(struct error){0}));
}

TEST(fmt_is_stable_and_changes_only_blanks_in_real_scripts) {
    glob_t found;
    expect(glob(xasprintf("%s/*.bt", project_path("tools")), 0, NULL, &found) == 0);
    expect(glob(xasprintf("%s/*.bt", project_path("tests/cases/faults")), GLOB_APPEND, NULL,
                &found) == 0);
    expect(glob(xasprintf("%s/*.bt", peer_path("../root/usr/sbin")), GLOB_APPEND, NULL, &found) ==
           0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *script = load_file(found.gl_pathv[i]), *once = reformatted(script);
        expect_text(reformatted(once), once);
        expect_text(tokens_of(once), tokens_of(script));
        expect_text(without_blanks(once), without_blanks(script));
    }
}

TEST(fmt_prints_a_script_without_running_it) {
    struct result r = TROWEL("--fmt", "-e", "kprobe:no_such_function{exit(3)}");
    expect_status(&r, 0);
    expect_text(r.out, "kprobe:no_such_function\n{\n  exit(3)\n}\n");
    r = TROWEL("--fmt", "-e", "BEGIN{exit(3}");
    expect_status(&r, 1);
    expect_empty(r.out);
    expect_contains(r.err, "syntax error");
}
