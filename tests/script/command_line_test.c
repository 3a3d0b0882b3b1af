/* Where a script comes from, where its output goes, and how a run ends. */
#include "script/scripts.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(a_script_comes_from_a_file_or_stdin) {
    save_file("one.bt", "BEGIN { print($1); }");
    expect_text(TROWEL("one.bt", "5", "-q").out, "5\n\n\n");
    expect_text(shell("trowel -q - 6 <one.bt").out, "6\n\n\n");
    struct result r = TROWEL("opensnop");
    expect_text(
        r.err,
        "trowel: 'opensnop' is not a file, a command or a tool\nhint: did you mean 'opensnoop'?\n");
    expect_status(&r, 1);
    expect_contains(TROWEL("\u2013e", "BEGIN { }").err, "typographic dash");
}

TEST(a_tools_option_takes_its_value_either_way) {
    const char *attached = TROWEL("opensnoop", "--pid=4242", "-d").out;
    expect_contains(attached, " 4242");
    expect_text(TROWEL("opensnoop", "--pid", "4242", "-d").out, attached);
}

TEST(a_script_runs_as_people_save_it) {
    save_file("saved.bt", "\xef\xbb\xbf#!/usr/bin/env bpftrace\r\n#define\u00a0N "
                          "2\r\nBEGIN\u00a0/N/\r\n{\r\n\u00a0\u00a0print(N\u00a0+ 1); // sum\r\n}");
    struct result r = TROWEL("-q", "saved.bt");
    expect_empty(r.err);
    expect_text(r.out, "3\n\n\n");
    save_file("saved.bt", "#define N 2\rstruct a { int b; } // old Mac\rBEGIN { print(N + 1); }\r");
    expect_text(TROWEL("-q", "saved.bt").out, "3\n\n\n");
}

TEST(a_script_with_crlf_runs_by_its_first_line) {
    struct result r =
        shell("for o in ' -q' ' -q ' ' '; do printf '#!%%s%%s\\r\\nBEGIN { print(7); }\\r\\n' "
              "$(command -v trowel) \"$o\" >s.bt; chmod +x s.bt; ./s.bt || exit; done");
    expect_status(&r, 0);
    expect_int(count_matches(r.out, "^7$"), 3);
}

TEST(a_typographic_quote_on_the_command_line_is_named) {
    expect_contains(TROWEL("-e", "\u2018BEGIN", "{}\u2019").err, "' around a script in the shell");
    expect_contains(TROWEL("-l", "\u2018tracepoint:sched:*\u2019").err, "typographic quote");
}

TEST(pasted_blanks_change_no_header_continuation_or_column) {
    save_file("saved.h", "#define\u202fN 1 + \\\u00a0\n1\n");
    save_file("saved.bt", "#include \"saved.h\"\n#define M N + \\ \u00a0\n1\nBEGIN { print(M); }");
    expect_text(TROWEL("-q", "saved.bt").out, "3\n\n\n");
    expect_text(TROWEL("-e", "\ufeffBEGIN { $x }").err, TROWEL("-e", "BEGIN { $x }").err);
}

TEST(a_typographic_character_is_named_wherever_it_stands) {
    static const char *const cases[][2] = {
        {"#include \u201ca.h\u201d\n", "quote \u201c (U+201C)"},
        {"#include \"a.h\u201d\n", "quote \u201d (U+201D)"},
        {"enum { A = 'a\u2019 };", "quote \u2019 (U+2019)"},
        {"enum { A = \u20131 };", "dash \u2013 (U+2013)"},
        {"#define N \u22121\n#if N\n#endif\n", "dash \u2212 (U+2212)"},
        {"uprobe:\"/bin/sh\u201d:main,", "quote \u201d (U+201D)"},
        {"software:cpu\u2212clock:1,", "dash \u2212 (U+2212)"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct result r = TROWEL("--mode", "codegen", "-e", xasprintf("%s BEGIN { }", cases[i][0]));
        expect_contains(r.err, xasprintf("ERROR: typographic %s\n", cases[i][1]));
        expect_contains(r.err, "HINT: type a plain ");
        expect_int(count_matches(r.err, "ERROR"), 1);
    }
}

TEST(a_typographic_character_is_named_in_strings_and_options) {
    const char *hint = "it holds a typographic quote";
    expect_contains(TROWEL("-e", "BEGIN { printf(\"%s\u201d, \"b\"); }").err, hint);
    expect_contains(TROWEL("-e", "BEGIN { printf(\"a\u201f); }").err, hint);
    const char *dash = "ERROR: typographic dash \u2013 (U+2013)",
               *script = "BEGIN { print((getopt(\"n\", 1), $#)); }";
    expect_contains(TROWEL("-e", "BEGIN { printf(\"%\u20135d\", 1); }").err, dash);
    expect_contains(TROWEL("-e", script, "--", "--n=\u20135").err, dash);
    expect_contains(TROWEL("-e", script, "--", "\u2013n=5").err, dash);
    expect_line(TROWEL("-e", script, "--", "\u2013other").out, "(1, 1)");
}

TEST(a_locale_changes_no_number) {
    save_file("commas", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\n"
                        "END LC_NUMERIC\n");
    save_file("ascii", "CHARMAP\n<U002C> \\x2c\n<U002E> \\x2e\nEND CHARMAP\n");
    RUN("localedef", "-c", "-f", "./ascii", "-i", "./commas", "./xx_XX");
    setenv("LOCPATH", ".", 1);
    setenv("LC_NUMERIC", "xx_XX", 1);
    unsetenv("LC_ALL");
    setenv("LANG", "C", 1);
    expect_text(RUN("printf", "%.1f", "2").out, "2,0");
    expect_match(TROWEL("stat", "-x;", "-e", "task-clock", "true").err, "^[0-9]+\\.[0-9]+;msec;");
    expect_line(TROWEL("-e", "BEGIN { print(1234567); }").out, "1234567");
    save_file("stacks", "a;b 1234.6\n");
    TROWEL("flame", "-i", "stacks", "-o", "out.folded");
    expect_text(load_file("out.folded"), "a;b 1235\n");
    struct result r =
        TROWEL("flame", "-d", "0.1", "-o", "out.folded", "--", "workloads/burn", "split", "50");
    expect_status(&r, 0);
}

TEST(the_banner_follows_the_release) {
    expect_text(TROWEL("-e", "BEGIN { } END { }").out, "Attaching 2 probes...\n\n\n");
    expect_text(TROWEL("-f", "json", "-e", "BEGIN { }").out,
                "{\"type\": \"attached_probes\", \"count\": 1, \"data\": {\"probes\": 1}}\n");
    setenv("BPFTRACE_COMPAT", "head", 1);
    struct result r = TROWEL("-e", "BEGIN { print(1); }");
    expect_text(r.err, "Attached 1 probe\n");
    expect_text(r.out, "1\n\n\n");
}

TEST(output_goes_to_a_file_but_the_childs_does_not) {
    struct result r =
        TROWEL("-o", "out.txt", "-B", "full", "-c", "echo  child says", "-e", "END { @ = 1; }");
    expect_text(r.out, "child says\n");
    expect_text(load_file("out.txt"), "Attaching 1 probe...\n\n\n@: 1\n");
}

TEST(a_signal_runs_end_and_prints_the_maps) {
    struct job job = start_script("BEGIN { @n = 1; } interval:s:1000 { } END { print(\"end\"); }");
    kill(job.pid, SIGUSR1);
    job_await(&job, "@n: 1\n");
    struct result r = job_finish(&job, SIGINT);
    expect_text(r.out, "Attaching 3 probes...\n@n: 1\nend\n\n\n@n: 1\n");
    expect_status(&r, 0);
    job = start_script("self:signal:SIGUSR1 { print(probe); exit(4); }");
    r = job_finish(&job, SIGUSR1);
    expect_line(r.out, "self:signal:SIGUSR1");
    expect_status(&r, 4);
}

TEST(a_hangup_ends_a_long_loop_in_begin) {
    signal(SIGHUP, SIG_DFL);
    struct job job = START("trowel", "-e",
                           "BEGIN { warnf(\"begun\"); for ($i : 0..1 << 62) { printf(\"\"); } } "
                           "END { print(\"end\"); }");
    job_await(&job, "begun");
    expect_line(job_finish(&job, SIGHUP).out, "end");
}

TEST(a_child_is_ended_with_the_run_and_its_status_is_not_ours) {
    expect_int(TROWEL("-e", "BEGIN { }", "-c", "false").status, 0);
    expect_text(shell("trowel -q -c 'sleep 1000' -e 'interval:ms:10 { exit(); }' | cat").out,
                "\n\n");
    struct result r = TROWEL("-e", "BEGIN { }", "-c", "no-such-program");
    expect_contains(r.err, "cannot run no-such-program");
    expect_status(&r, 1);
}

TEST(a_full_disk_is_an_error_and_a_closed_pipe_is_not) {
    struct result r = shell("trowel -e 'interval:ms:1 { print(1); }' >/dev/full");
    expect_contains(r.err, "cannot write to standard output: No space left on device");
    expect_status(&r, 1);
    r = shell("trowel -e 'interval:ms:1 { print(1); }' | head -n 2");
    expect_empty(r.err);
    expect_status(&r, 141);
}

TEST(a_probe_that_never_fires_is_named) {
    struct result r = TROWEL("-e", "u:workloads/traced:add { } u:workloads/traced:main { }", "-c",
                             "workloads/traced");
    expect_text(r.err, "trowel: never fired: u:workloads/traced:add\n");
}

TEST(a_dash_an_encoding_and_a_full_disk_are_named) {
    expect_contains(TROWEL("serve", "\u2013e", "x").err, "typographic dash");
    MUST("printf '\\377\\376B\\0' | tee wide.bt >wide.h");
    expect_contains(TROWEL("wide.bt").err, "iconv -f UTF-16");
    expect_contains(TROWEL("--include", "wide.h", "-e", "BEGIN { }").err, "iconv -f UTF-16");
    expect_contains(shell("trowel --help >/dev/full").err, "No space left");
}

/* A search of every field for each read would take minutes of the CPU. */
TEST(many_reads_of_a_large_struct_compile) {
    MUST("{ echo 'struct s {'; seq -f 'int f%%g;' 100000; echo '}; BEGIN {'; "
         "yes '$x = offsetof(struct s, f100000);' | head -n 30000; echo 'print($x); }'; } >s.bt; "
         "ulimit -t 10; trowel --mode codegen s.bt");
}

TEST(imports_add_probes_macros_and_types) {
    expect(mkdir("lib", 0755) == 0);
    save_file("lib/a.h", "#define SIZE 3\n");
    save_file("lib/b.bt",
              "import \"../main.bt\";\nmacro twice(n) { n * 2 }\nBEGIN { print(\"imported\"); }");
    save_file("main.bt", "import \"lib\";\nimport \"lib/b.bt\";\nBEGIN { print(twice(SIZE)); }");
    expect_text(TROWEL("-q", "main.bt").out, "imported\n6\n\n\n");
    expect_text(TROWEL("-q", "-I", "lib", "--include", "a.h", "-e", "BEGIN { print(SIZE); }").out,
                "3\n\n\n");
    expect(chmod("lib", 0777) == 0);
    expect_contains(TROWEL("main.bt").err, "world-writable");
}

TEST(test_and_bench_probes_run_in_their_modes) {
    const char *script = "test:good { print(\"hidden\"); } test:returns { print(\"shown\"); return "
                         "1; } test:asserts { assert(0, \"no\"); } bench:sum { @ = sum(1); }";
    struct result r = TROWEL("-q", "--test", "-e", script);
    expect_match(r.out, "OK \\] good .*\n.*returns\nshown\n\\[  FAILED  \\] returns "
                        ".*\n.*asserts\n.*assert failed: no\n\\[  FAILED  \\] asserts");
    expect_status(&r, 1);
    expect_match(TROWEL("-q", "--test", "-f", "json", "-e", "test:t { }").out,
                 "^\\{\"type\": \"test_result\", \"data\": \\{\"t\": \\{\"duration\": [0-9]+, "
                 "\"passed\": true, \"output\": \"\"\\}\\}\\}$");
    r = TROWEL("-q", "--bench", "-e", script);
    expect_match(r.out, "^Benchmark +Time\\(ns\\) +Iterations$");
    expect_range(capture_number(r.out, "^@: ([0-9]+)"),
                 capture_number(r.out, "^sum +[0-9]+ +([0-9]+)"), INT64_MAX);
}

TEST(listings_dumps_and_refused_options) {
    expect_text(TROWEL("-l", "-e", "i:s:1, t:sched:sched_wakeup_n* { }").out,
                "interval:s:1\ntracepoint:sched:sched_wakeup_new\n");
    expect_text(TROWEL("-l", "software:*-clock").out,
                "software:cpu-clock:\nsoftware:task-clock:\n");
    expect_text(TROWEL("-l", "t:sched:sched_wakeup_n*, software:cpu-cl*").out,
                "software:cpu-clock:\ntracepoint:sched:sched_wakeup_new\n");
    expect_line(TROWEL("-l", "*sched_wakeup_new").out, "rawtracepoint:vmlinux:sched_wakeup_new");
    expect_contains(TROWEL("-lv", "struct path").out, "struct dentry *dentry;");
    struct result r = TROWEL("-d", "-e", "BEGIN { print(\"ran\"); }");
    expect_match(r.out, "^ +[0-9]+: exit$");
    expect_int(count_matches(r.out, "^ran$"), 0);
    expect_line(TROWEL("-d", "ast", "-e", "BEGIN { print(\"ran\"); }").out, "ran");
    expect_line(TROWEL("--info").out, "  btf: yes");
    expect_contains(TROWEL("-h").out, "--dry-run");
    expect_contains(TROWEL("--emit-elf", "x", "-e", "BEGIN { }").err, "needs LLVM");
    expect_contains(TROWEL("--dryrun").err, "did you mean '--dry-run'?");
}

TEST(missing_privilege_and_btf_are_explained) {
    expect_int(shell("cp \"$(command -v trowel)\" workloads/traced .").status, 0);
    struct result r = RUN(AS_NOBODY, "./trowel", "-e", "BEGIN { }");
    expect_text(r.err, "trowel: tracing needs root, or the capabilities CAP_BPF and "
                       "CAP_PERFMON\nhint: run it with sudo\n");
    expect_status(&r, 255);
    expect_line(RUN(AS_NOBODY, "./trowel", "-l", "uprobe:./traced:out*").out,
                "uprobe:./traced:outer");
    r = shell("unshare -m sh -c \"mount -t tmpfs none /sys/kernel/btf && trowel -e 'BEGIN { "
              "print(curtask->pid); }'\"");
    expect_contains(r.err, "ERROR: cannot read the kernel's types");
    expect_contains(r.err, "HINT: use a kernel built with CONFIG_DEBUG_INFO_BTF");
}

TEST(a_kernel_without_kprobes_is_explained) {
    struct result r = shell("unshare -m sh -c \"mount -t tmpfs none /sys/bus/event_source/devices "
                            "&& trowel -e 'kprobe:vfs_read { }'\"");
    expect_contains(r.err, "ERROR: This kernel has no kprobes");
    expect_contains(r.err, "CONFIG_KPROBE_EVENTS");
}

TEST_IN("6.1 6.12 last", lockdown_is_explained) {
    static const char *const scripts[] = {"kprobe:vfs_read { }", "t:sched:sched_switch { }",
                                          "BEGIN { print(curtask->pid); }"};
    shell("echo confidentiality >/sys/kernel/security/lockdown"); /* refused if it is so already */
    for (size_t i = 0; i < ARRAY_LEN(scripts); i++) {
        struct result r = TROWEL("-e", scripts[i], "-c", "true");
        expect_contains(r.err, "boot without lockdown=confidentiality");
        expect(r.status != 0);
    }
}

static bool nothing_is_attached(void) {
    const char *question = "ls -l /proc/[0-9]*/fd/ 2>/dev/null | grep -E 'bpf|perf_event'; cat "
                           "/sys/kernel/debug/kprobes/list; grep tracefs /proc/mounts";
    return !shell("%s", question).out[0];
}

GUEST_TEST(nothing_stays_after_any_exit) {
    const char *script = "kprobe:vfs_read, t:syscalls:sys_enter_read, "
                         "usdt:workloads/traced:guarded, profile:hz:9 { @ = count(); }";
    expect(make_mounts_private() && shell("umount /sys/kernel/tracing && umount "
                                          "/sys/kernel/debug/tracing; true")
                                            .status == 0);
    static const int signals[] = {SIGINT, SIGKILL};
    for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
        struct job job = start_script(script);
        expect(!nothing_is_attached());
        job_finish(&job, signals[i]);
        for (int tries = 0; !nothing_is_attached(); tries++)
            expect(tries < 50);
    }
}
