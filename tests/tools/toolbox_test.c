#include "harness/test.h"

#include "cli/tools/toolbox.h"

#include <signal.h>

TEST(tools_lists_each_tool_with_its_purpose) {
    struct result r = TROWEL("tools");
    expect_status(&r, 0);
    expect_match(r.out, "^execsnoop +Show each program that starts, with its arguments\\.$");
    size_t count = count_matches(r.out, "^[a-z0-9]+ +[A-Z].*\\.$");
    expect(count >= 40);
    expect_int(count, count_matches(r.out, "^.+$"));
    expect_int(count, capture_number(shell("ls %s | wc -l", project_path("tools")).out, "(.+)"));
}

TEST(tools_prints_a_source) {
    const char *source = load_file(project_path("tools/opensnoop.bt"));
    expect_text(TROWEL("tools", "opensnoop").out, source);
    expect_text(TROWEL("tools", "opensnoop.bt").out, source);
}

TEST(a_mistyped_tool_gets_a_suggestion) {
    struct result r = TROWEL("tools", "opensnop");
    expect_status(&r, 1);
    expect_contains(r.err, "there is no tool called 'opensnop'");
    expect_contains(r.err, "did you mean 'opensnoop'");
    expect_contains(TROWEL("biolatncy").err, "did you mean 'biolatency'");
    expect_contains(TROWEL("tools", "open").err, "there is no tool called 'open'");
}

TEST(a_tools_help_names_exactly_the_options_that_it_takes) {
    for (struct tool tool = {0}; tool_next(&tool);) {
        struct result r = TROWEL(xasprintf("%s.bt", tool.name), "--help");
        expect_status(&r, 0);
        expect_line(r.out, tool.purpose);
        for (const char *at = tool.source; (at = strstr(at + 1, "getopt("));)
            expect_match(r.out, xasprintf("^  --%s[= ]", capture(at, "\"([^\"]+)\"")));
        for (const char *at = r.out; (at = strstr(at + 1, "\n  --"));)
            expect_contains(tool.source, xasprintf("getopt(\"%s\"", capture(at, "--([a-z-]+)")));
    }
}

TEST(each_tool_is_formatted_and_documented) {
    const char *page = load_file(project_path("docs/tools.md"));
    for (struct tool tool = {0}; tool_next(&tool);) {
        expect_text(TROWEL("--fmt", tool.name).out, tool.source);
        expect_contains(page, xasprintf("| `%s` | %s |", tool.name, tool.purpose));
    }
}

/* -p confines them to a process of our own. A kernel may lack the probes on its functions. */
TEST(tools_load_on_this_kernel) {
    struct job target = START("sleep", "300");
    for (struct tool tool = {0}; tool_next(&tool);) {
        if (count_matches(tool.source, "^(kprobe|fentry|fexit):"))
            continue;
        struct result r = TROWEL(tool.name, "--dry-run", "-p", xasprintf("%d", target.pid));
        expect_status(&r, 0);
        expect_empty(r.err);
    }
    job_finish(&target, SIGKILL);
}

GUEST_TEST(a_tool_follows_one_process_until_interrupted) {
    expect_int(shell("mkfifo go").status, 0);
    struct job chosen = START("bash", "-c", "read <go; true </chosen");
    struct job tool = START("trowel", "opensnoop", xasprintf("--pid=%d", chosen.pid), "--failed");
    job_await(&tool, "PATH");
    shell("true </other; echo >go");
    job_finish(&chosen, 0);
    struct result r = job_finish(&tool, SIGINT);
    expect_status(&r, 0);
    expect_match(r.out, " bash +-1 ENOENT +/chosen$");
    expect_lacks(r.out, "/other");
    expect_lacks(r.out, "@");
}

GUEST_TEST(a_histogram_tool_prints_at_intervals) {
    struct job tool = START("trowel", "runqlat", "--interval=1");
    job_await(&tool, "@usecs:");
    struct result r = job_finish(&tool, SIGINT);
    expect_match(r.out, "^[0-9:]{8}\n@usecs:$");
    expect_lacks(r.out, "@seconds");
}
