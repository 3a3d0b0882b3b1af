#include "out/browser.h"

#include "out/script/html.h"

#define HOSTILE "</script><img src=x>"

static char *drive(const char *function) {
    return drive_page("page.html", "script_page.js", function);
}

TEST(a_page_shows_maps_as_sortable_tables_and_keeps_text) {
    struct result r = TROWEL("-f", "html", "-c", "echo <img>", "-e",
                             "BEGIN { @m[\"a\", 10] = sum(5); @m[\"b\", 9] = sum(40);"
                             "@m[\"" HOSTILE "\\xff\", 100] = sum(7); @n = 18446744073709551615;"
                             "@s = stats(2); @s = stats(6); @t = tseries(3, 1s, 5);"
                             "printf(\"" HOSTILE "\\x1b\\nbye\\n\"); }");
    expect_status(&r, 0);
    expect_line(r.err, "<img>");
    expect(starts_with(r.out, "<!DOCTYPE html>"));
    expect_lacks(r.out, "http:");
    save_file("page.html", r.out);
    expect_text(drive("tablesAndText"), "@m @n @s @t Output Warnings 0\n"
                                        "b|9|40 " HOSTILE "\\xff|100|7 a|10|5\n"
                                        "10 100 9\n9 10 100\n100 10 9\n"
                                        "18446744073709551615 2|4|8 1\n" HOSTILE "\\x1b\nbye\n"
                                        "b|9|40 1 of 3 keys bye\n");
}

TEST(a_page_names_columns_after_the_key) {
    TROWEL("-f", "html", "-o", "page.html", "-e",
           "BEGIN { $n = 1; @h[comm] = hist(1); @m[pid, 7, $n, $n + 1] = count();"
           "@r[(disk = \"sda\", op = $n)] = sum(5); }");
    expect_text(drive("columnTitles"),
                "comm Count p50 p90\npid Key 2 n 3 n 4\ndisk op Value\nsda|1|5\n");
}

TEST(a_page_shows_histograms_with_percentiles_and_over_time) {
    TROWEL("-f", "html", "-o", "page.html", "-e",
           "BEGIN { for ($i : 0..100) { @cleared = hist($i); @kept = hist($i); @calls[1] = count();"
           "                            @linear[$i < 70] = lhist($i, 10, 90, 10); }"
           "print(@cleared); print(@kept); print(@calls); clear(@calls); zero(@cleared);"
           "@cleared = hist(5000); @kept = hist(5000); @calls[1] = count();"
           "print(@cleared); print(@kept); clear(@cleared); }");
    const char *either = "101 values p50 [32, 64) p90 [64, 128) p99 [64, 128) max [4K, 8K)\n"
                         "[0]  \u00b7  1 / [0]  \u00b7  0 / [4K, 8K)  \u00b7  1\n"
                         "1 value 3\n";
    expect_text(drive("histogramsOverTime"),
                xasprintf("%s%s"
                          "true|70|[30, 40)|[60, 70)|[60, 70)|[60, 70) "
                          "false|30|[80, 90)|[90, ...)|[90, ...)|[90, ...) / 1|101\n"
                          "false true\n",
                          either, either));
}

TEST(a_page_shows_stacks_as_a_flame_graph_and_says_what_was_lost) {
    TROWEL("-f", "html", "-o", "page.html", "-c", "workloads/getppid 20", "-e",
           "let @few = hash(2); BEGIN { warnf(\"careful\"); }"
           "tracepoint:syscalls:sys_enter_getppid /pid == cpid/ {"
           "@[\"" HOSTILE "\", comm, kstack] = count(); @few[@i] = 1; @i++;"
           "if (@i == 5) { print(@); } }");
    expect_text(drive("stacksAndLosses"),
                "Matched 100.00% (20) 0\ntrue\n"
                "18 updates of @few refused; it holds 2 keys at most (max_map_keys)\ntrue\n");
}

TEST(a_page_holds_several_scripts_and_bounds_their_text) {
    struct script_page *page = script_page_new(HOSTILE);
    for (uint64_t i = 1; i <= 2; i++) {
        struct table table = {"@x"};
        vec_push(&table.rows, (struct table_row){.value = {DATUM_UNSIGNED, .number = i}});
        script_page_start_section(page, i == 1 ? "one" : "two", "", 0);
        script_page_add_table(page, &table, &(struct view_style){0});
    }
    const char *line = xasprintf("%63s\n", "x");
    for (int i = 0; i < (8 << 20) / 64 + 7; i++)
        script_page_add_text(page, line, 64);
    struct strbuf text = {0};
    script_page_append(page, &text);
    save_file("page.html", text.data);
    expect_text(drive("twoSections"),
                HOSTILE " one two 1 2 The last 7 lines did not fit on this page.\n");
}
