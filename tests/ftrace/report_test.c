#include "ftrace/sample.h"
#include "harness/test.h"
#include "sys/file.h"

#define REPORT(...) TROWEL("ftrace", "report", __VA_ARGS__)
#define US UINT64_C(1000)
#define SECOND UINT64_C(1000000000)

static void expect_same_as_peer(const char *path, const char *option) {
    struct result ours = shell("trowel ftrace report %s -i %s", option, path), theirs;
    expect_status(&ours, 0);
    /* On a file that names no clock, the peer now and then prints times as raw numbers. */
    int tries = 0;
    do
        theirs = shell("%s report %s -i %s", peer_path("trace-cmd"), option, path);
    while (!streq(ours.out, theirs.out) && ++tries < 4);
    expect_text(ours.out, theirs.out);
}

TEST(ftrace_report_prints_the_public_recordings_as_trace_cmd_does) {
    static const struct {
        const char *name;
        size_t events;
    } files[] = {{"arm64-sched.trace.dat", 757},
                 {"arm32-thermal.trace.dat", 525},
                 {"arm64-sched-load.trace.dat", 3724}};
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        const char *path = public_data_path(files[i].name);
        expect_int(count_matches(REPORT(path).out, " \\[[0-9]{3}\\] .{5} +[0-9.]+: "),
                   files[i].events);
        static const char *const options[] = {"", "-l", "-t", "-N", "--cpu 0,2", "-I"};
        for (size_t j = 0; j < ARRAY_LEN(options); j++)
            expect_same_as_peer(path, options[j]);
    }
    const char *path = public_data_path("arm64-sched-load.trace.dat");
    expect_same_as_peer(path, "-F 'sched_switch: prev_state == 1 && next_comm =~ \"^swapper\"'");
    expect_same_as_peer(path, "-v -F sched -F 'cpu_idle: cpu_id > 1'");
    expect_same_as_peer(path, "-F '.*: COMM == \"sshd\"'");
}

static struct sample notes(bool big_endian, unsigned long_size) {
    struct sample s = {big_endian, long_size};
    sample_note(&s, 1, SECOND, 7, -5, "first");
    sample_note(&s, 0, SECOND + 1500, 8, 6, xasprintf("%0120d", 0));
    sample_note(&s, 1, 9 * SECOND, 9, 7, "after a long pause");
    sample_lose(&s, 0, 41);
    sample_note(&s, 0, 10 * SECOND, 0, 8, "last");
    sample_save(&s, "trace.dat");
    return s;
}

TEST(ftrace_report_reads_either_byte_order_and_word_size) {
    const char *wanted = xasprintf(
        "cpus=2\n"
        "             app-7     [001] .....     1.000000: note:                 n=-5 text=first\n"
        "           other-8     [000] .....     1.000002: note:                 n=6 text=%0120d\n"
        "           <...>-9     [001] .....     9.000000: note:                 n=7 text=after a "
        "long pause\n"
        "CPU:0 [41 EVENTS DROPPED]\n"
        "          <idle>-0     [000] .....    10.000000: note:                 n=8 text=last\n",
        0);
    for (int kind = 0; kind < 4; kind++) {
        notes(kind & 1, kind & 2 ? 4 : 8);
        struct result r = RUN(trowel_called("trace-cmd"), "report");
        expect_status(&r, 0);
        expect_text(r.out, wanted);
        expect_text(r.err, "trowel: 41 events were lost while trace.dat was recorded\n");
        expect_int(count_matches(REPORT("-F", "note: n == 6 || text == \"last\"").out, "note:"), 2);
        /* The peer vouches for the sample itself. */
        expect_contains(RUN(peer_path("trace-cmd"), "report").out,
                        "9.000000: note:                 n=7");
    }
}

TEST(ftrace_report_filters_by_condition) {
    static const struct {
        const char *condition;
        size_t count;
    } cases[] = {
        {"n < 0", 1},
        {"n >= -5 && n != 7", 3},
        {"n & 1 && !(n == 7)", 1},
        {"n * 2 + 1 == 13 || n / 0", 1},
        {"text ~ '*a*s*' && CPU == 0", 1},
        {"text !~ 'st$' && COMM != 'other'", 1},
        {"depth == 0 || depth != 0 || common_pid == 9", 1},
    };
    notes(false, 8);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct result r = REPORT("-F", xasprintf("demo/note, ftrace: %s", cases[i].condition));
        expect_int(count_matches(r.out, "note:"), cases[i].count);
    }
    expect_contains(REPORT("-F", "note: txet == 'a'").err, "did you mean 'text'?");
}

TEST(ftrace_report_keeps_hostile_text_on_one_line) {
    struct sample s = {false, 8};
    sample_note(&s, 0, SECOND, 7, 1, "a\nb\x1b[2J\xff\\é");
    sample_save(&s, "trace.dat");
    expect_contains(TROWEL("ftrace", "report").out, "text=a\\nb\\x1b[2J\\xff\\\\é\n");
}

/* outer (100 us) calls inner (60), which calls leaf (10) and then moves to the other CPU, where it
 * calls leaf (30). Another task calls leaf (5) in between. */
static void save_graph(void) {
    struct sample s = {false, 8};
    sample_enter(&s, 0, SECOND, 7, OUTER, 0);
    sample_enter(&s, 0, SECOND + 10 * US, 7, INNER, 1);
    sample_enter(&s, 0, SECOND + 12 * US, 7, LEAF, 2);
    sample_exit(&s, 0, SECOND + 22 * US, 7, LEAF, 2, 10 * US);
    sample_enter(&s, 0, SECOND + 24 * US, 8, LEAF, 0);
    sample_exit(&s, 0, SECOND + 29 * US, 8, LEAF, 0, 5 * US);
    sample_enter(&s, 1, SECOND + 30 * US, 7, LEAF, 2);
    sample_exit(&s, 1, SECOND + 60 * US, 7, LEAF, 2, 30 * US);
    sample_exit(&s, 1, SECOND + 70 * US, 7, INNER, 1, 60 * US);
    sample_exit(&s, 1, SECOND + 100 * US, 7, OUTER, 0, 100 * US);
    sample_save(&s, "trace.dat");
}

TEST(ftrace_report_draws_a_graph_as_trace_cmd_does) {
    save_graph();
    expect_same_as_peer("trace.dat", "");
    expect_same_as_peer("trace.dat", "-O fgraph:tailprint -O fgraph:depth");
}

TEST(ftrace_report_sums_a_graph_by_function) {
    save_graph();
    expect_text(REPORT("--summary").out,
                "     CALLS      TOTAL(us)       SELF(us)        MAX(us)  FUNCTION\n"
                "         1        100.000         40.000        100.000  outer\n"
                "         1         60.000         20.000         60.000  inner\n"
                "         3         45.000         45.000         30.000  leaf\n");
}

TEST(ftrace_report_keeps_only_slow_calls) {
    save_graph();
    expect_text(shell("trowel ftrace report --slower 20 | cut -c72-").out,
                "\n"
                "             |  outer() {\n"
                "             |    inner() {\n"
                "+ 30.000 us  |      leaf();\n"
                "+ 60.000 us  |    }\n"
                "+ 100.000 us |  }\n");
}

TEST(ftrace_graph_becomes_a_flame_graph_weighted_by_time) {
    save_graph();
    expect_text(shell("trowel flame -i trace.dat -o out.folded && sort out.folded").out,
                "app;outer_[k] 40000\n"
                "app;outer_[k];inner_[k] 20000\n"
                "app;outer_[k];inner_[k];leaf_[k] 40000\n"
                "other;leaf_[k] 5000\n");
}

TEST(ftrace_report_shows_the_intact_part_of_a_cut_file) {
    struct sample s = {false, 8};
    for (int i = 0; i < 1000; i++)
        sample_note(&s, 0, SECOND + i, 7, i, "text");
    sample_save(&s, "trace.dat");
    expect(truncate("trace.dat", 3 * SAMPLE_PAGE_SIZE + 100) == 0);
    struct result r = TROWEL("ftrace", "report");
    expect_status(&r, 2);
    expect_int(count_matches(r.out, "note:"), 2 * 126);
    expect_contains(r.err, "trace.dat is cut short at byte 12388");
}

TEST(ftrace_report_survives_any_damage) {
    notes(false, 8);
    struct strbuf whole = {0};
    expect(read_file_at(AT_FDCWD, "trace.dat", &whole));
    unsigned seed = 1;
    for (int round = 0; round < 150; round++) {
        char *copy = memcpy(xmalloc(whole.len), whole.data, whole.len);
        for (int i = 0; i < 3; i++) { /* the headers, or the start of a page */
            size_t at = round % 2 ? rand_r(&seed) % 2100
                                  : (1 + rand_r(&seed) % 3) * SAMPLE_PAGE_SIZE + rand_r(&seed) % 48;
            copy[at] = (char)rand_r(&seed);
        }
        int fd = open("damaged.dat", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        expect(write_all(fd, copy, round % 10 ? whole.len : rand_r(&seed) % whole.len));
        close(fd);
        expect_range(REPORT("damaged.dat").status, 0, 2);
    }
}

TEST(ftrace_report_names_what_is_wrong) {
    struct result r = TROWEL("ftrace", "report");
    expect_status(&r, 1);
    expect_contains(r.err, "cannot open trace.dat: No such file");
    save_file("perf.data", "PERFILE2 and so on");
    expect_contains(REPORT("perf.data").err, "is a perf.data file");
    expect_contains(REPORT("/dev/zero").err, "not a regular file");
    notes(false, 8);
    expect_contains(REPORT("-F", "noet").err, "did you mean 'note'?");
    expect_contains(REPORT("-F", "note: n ==").err, "cannot understand the filter");
    expect_contains(REPORT("--cpu", "5").err, "has no CPU 5");
    expect_contains(REPORT("--summary").err, "holds no function graph");
    r = shell("trowel ftrace report >/dev/full");
    expect_status(&r, 1);
    expect_contains(r.err, "No space left on device");
}

TEST(ftrace_refuses_flags_that_would_do_nothing) {
    static const char *const cases[][2] = {
        {"ftrace record true", "nothing to trace"},
        {"ftrace record -f 'pid == 1' -e sched", "-f must follow the -e"},
        {"ftrace record -e sched -F", "-F needs a command"},
        {"ftrace record -e sched -c true", "-c needs -F or -P"},
        {"ftrace record -p function -g vfs_read", "need -p function_graph"},
        {"ftrace record -p function --func-stack", "--func-stack needs -p function and -l"},
        {"ftrace record -p function -l ''", "-l needs a value that is not empty"},
        {"ftrace latency irqoff", "did you mean 'irqsoff'?"},
        {"funcgraph", "needs a function"},
        {"functrace vfs_read vfs_write", "unexpected word 'vfs_write'"},
        {"funcslower vfs_read fast", "not a positive whole number"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct result r = shell("trowel %s", cases[i][0]);
        expect_status(&r, 1);
        expect_contains(r.err, cases[i][1]);
    }
}
