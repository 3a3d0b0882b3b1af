/* Each tool is run over a workload that causes its event, and must show that event. */
#include "harness/test.h"

#include "base/text.h"
#include "cli/tools/toolbox.h"

struct trial {
    const char *tool, *options, *workload;
    const char *wanted[3]; /* patterns */
    const char *unwanted;
};

#define EVENTS "workloads/tool_events "
#define TCP "workloads/tcp_events "
#define OURS "--comm=tool_events"
#define N " +[0-9]+"
#define MS " *[0-9]+\\.[0-9]{3}"
#define WHO N " +tool_events +"
#define BAR " +[1-9][0-9]* \\|@+ *\\|$"
#define FIRST_BUCKET ":\n[[(][^|]*[])]" BAR
#define FRAMES "(.*\n)*"
#define LO " *127\\.0\\.0\\.1 *"

// clang-format off
static const struct trial trials[] = {
    {"execsnoop", "--comm=true", EVENTS "processes", {"^[0-9:.]+" N N " +true one  two words$"},
     "tool_events"},
    {"execsnoop", "--comm=true", "bash long_line", {" /bin/true 1 2 3 [0-9 ]{1000,}\\.\\.$"}},
    {"exitsnoop", "--failed", EVENTS "processes", {WHO MS " 7$", WHO MS " SIGKILL$"}, " true "},
    {"pidpersec", "", EVENTS "processes", {"^@forks\\[tool_events\\]: [123]$"}},
    {"threadsnoop", "", EVENTS "processes", {WHO "[0-9]+$"}},
    {"threadsnoop", "--stack", EVENTS "processes", {WHO "[0-9]+\n +[_a-z0-9]"}},
    {"killsnoop", "--signal=10", EVENTS "processes", {WHO "SIGUSR1 +134217727 ESRCH$"}, "SIGKILL"},
    {"sigsnoop", "", EVENTS "processes", {WHO "SIGKILL" WHO "sent$", "SIGCHLD" WHO "ignored$"}},
    {"setuids", "", EVENTS "privileges",
     {WHO "0 +ok +setresuid\\(1234, 1235, 1236\\)$", WHO "1234 +EPERM +setuid\\(0\\)$"}},
    {"capable", "--failed", EVENTS "privileges", {" 1234" WHO "18 +CAP_SYS_CHROOT +denied$"},
     "granted"},
    {"bashreadline", "", "bash typist", {N " +exit # as typed$"}},
    {"naptime", "--min-ms=50 " OURS, EVENTS "waits", {N WHO MS "$"}},

    {"opensnoop", OURS, EVENTS "files",
     {" tool_events" N " - +/mnt/scratch/first$", " -1 ENOENT +/mnt/scratch/missing-[0-9]+$"}},
    {"statsnoop", "--failed", EVENTS "files", {"newfstatat +ENOENT +/mnt/scratch/missing-"}, " - "},
    {"syncsnoop", "", EVENTS "files", {WHO "fsync" MS "$"}},
    {"filegone", "", EVENTS "files",
     {WHO "RENAME /mnt/scratch/first -> /mnt/scratch/second$", WHO "DELETE /mnt/scratch/second$"}},
    {"fileslower", "--min-ms=0 " OURS, EVENTS "files",
     {WHO "W +12288" MS " first$", WHO "R +4096" MS " first$"}},
    {"filetop", "", EVENTS "files",
     {"^@written_bytes\\[tool_events," N ", first\\]: 12288$",
      "^@read_bytes\\[tool_events," N ", first\\]: (8192|4096)$"}},
    {"vfscount", OURS, EVENTS "files", {"^@calls\\[vfs_rename\\]: 1$"}},
    {"vfsstat", OURS, EVENTS "files", {"^[0-9:]+" N N N N " +1$", "^[0-9:]+" N N N " +1" N "$"}},
    {"dcsnoop", OURS, EVENTS "files", {WHO "/ +missing-[0-9]+$"}},
    {"ext4dist", OURS, EVENTS "files",
     {"^@usecs\\[read\\]" FIRST_BUCKET, "^@usecs\\[write\\]" FIRST_BUCKET,
      "^@usecs\\[fsync\\]" FIRST_BUCKET}},
    {"mountsnoop", "", EVENTS "mounts",
     {" mount +ok +tmpfs +ours +/mnt/scratch/$", " umount2 +ENOENT +- +- +/no/such/place$"}},
    {"writeback", "", EVENTS "dirty_pages", {":0" N MS " WB_REASON_SYNC$"}},

    {"biolatency", "--disk=vda", EVENTS "disk", {"^@usecs\\[vda\\]" FIRST_BUCKET}},
    {"biosnoop", "", EVENTS "disk", {" tool_events" N " +vda +R 409600 +4096" MS "$"}},
    {"biotop", "", EVENTS "disk", {"^@read_bytes\\[tool_events," N ", vda\\]: [0-9]{4,5}$"}},
    {"bitesize", OURS, EVENTS "disk", {"^@bytes\\[tool_events\\]:\n\\[4K, 8K\\) +5 "}},
    {"biostacks", OURS, EVENTS "disk",
     {"blkdev_read_iter\\+" FRAMES ", tool_events\\]" FIRST_BUCKET}},

    {"tcpconnect", "--port=4242", TCP "talk 127.0.0.1", {" tcp_events +4" LO LO "4242$"}},
    {"tcpconnect", "", TCP "talk ::1", {" tcp_events +6 +::1 +::1 +4242$"}},
    {"tcpconnlat", "", TCP "refuse 127.0.0.1", {" tcp_events" LO "[0-9]+" LO "4242" MS " ECONNREFUSED$"}},
    {"tcpaccept", "", TCP "talk ::1", {" tcp_events +::1" N " +::1 +4242 +0/5$"}},
    {"tcpretrans", "", TCP "lose 127.0.0.1", {LO "[0-9]+" LO "4242 +ESTABLISHED$"}},
    {"tcpretrans", "--count", TCP "lose ::1", {"^@retransmits\\[::1," N ", ::1, 4242\\]: [1-9]"}},
    {"tcplife", "", TCP "talk 127.0.0.1",
     {" tcp_events" LO "[0-9]+" LO "4242 +10 +0" N "$", " tcp_events" LO "4242" LO "[0-9]+ +0 +10 "}},
    {"tcpstates", "--port=4242", TCP "talk 127.0.0.1",
     {"4242 +SYN_SENT +-> ESTABLISHED" MS "$", " CLOSE_WAIT +-> LAST_ACK" MS "$"}},
    {"tcpdrop", "", TCP "lose 127.0.0.1", {LO "[0-9]+" LO "4242 +SKB_DROP_REASON_SOCKET_FILTER$"}},
    {"tcpdrop", "--stack --port=4242", TCP "lose ::1",
     {"::1 +4242 +SKB_DROP_REASON_SOCKET_FILTER\n( .*\n)* +tcp_v6_rcv\\+"}},
    {"tcprtt", "", TCP "talk ::1", {"^@usecs\\[::1\\]" FIRST_BUCKET}},
    {"tcpsynbl", "", TCP "talk ::1", {"^@backlog\\[4242, 5\\]:\n\\[0\\] +1 "}},
    {"tcptop", "", TCP "talk 127.0.0.1",
     {"^@sent_bytes\\[tcp_events," N ", 127.0.0.1, 4242\\]: 10240$",
      "^@received_bytes\\[tcp_events," N ", 127.0.0.1," N "\\]: 10240$"}},
    {"solisten", "", TCP "talk 127.0.0.1", {" tcp_events +5 +4242 +127\\.0\\.0\\.1$"}},
    {"gethostlatency", "", TCP "resolve 127.0.0.9", {" tcp_events" MS " 127\\.0\\.0\\.9$"}},

    {"runqlat", OURS, EVENTS "crowd", {"^\\[[0-9]+K, [0-9]+[KM]\\)" BAR}},
    {"runqslower", "--min-us=500", EVENTS "crowd", {" tool_events" N N " tool_events" N "$"}},
    {"runqlen", "", EVENTS "crowd", {"^@waiting\\[1\\]:\n(.+\n)*\\[2\\] +[1-9]"}},
    {"cpudist", OURS, EVENTS "crowd", {"^\\[[0-9]+K, [0-9]+K\\)" BAR}},
    {"cpuwalk", OURS, EVENTS "crowd", {"^\\[1\\]" BAR}},
    {"offcputime", OURS, EVENTS "waits",
     {"do_nanosleep\\+[0-9]+\n( .*\n)*, *\n( .*\n)+, tool_events\\]: [0-9]{5,}$"}},
    {"softirqs", "", TCP "talk 127.0.0.1", {"^@total_nsecs\\[net_rx\\]: [1-9]"}},
    {"hardirqs", "--hist", EVENTS "disk", {"^@nsecs\\[virtio[0-9].*\\]" FIRST_BUCKET}},
    {"workq", "", EVENTS "dirty_pages", {"^@usecs\\[wb_workfn\\]: \\{ \\.count = [1-9]"}},

    {"oomkill", "", EVENTS "out_of_memory", {WHO "[0-9]+ +tool_events +tool_events$"}},
    {"drsnoop", "", EVENTS "out_of_memory", {WHO "cgroup" MS N "$"}},
    {"faults", OURS, EVENTS "faults", {"^@minor\\[tool_events," N "\\]: 2[0-9]{3}$"}},
    {"mmapsnoop", "--min-kb=12", EVENTS "files", {" tool_events +r-- +S +12 first$"}, " [48] [^ ]+$"},
    {"memleak", OURS, EVENTS "leak", {"^ +leak\\+[0-9]+\n( .*\n)*, tool_events\\]: 3000$"},
     "\\]: (300|150000)$"},
    {"slabratetop", OURS, EVENTS "processes", {"^@bytes\\[task_struct\\]: [1-9][0-9]{3,}$"}},

    {"klockstat", OURS, EVENTS "kernel_lock",
     {"^@nsecs\\[mutex, *\n( .*\n)* +n_tty_read\\+[0-9]+\n( .*\n)*\\]: \\{ \\.count = 1,"}},
    {"futexctn", OURS, EVENTS "waits",
     {"^@usecs\\[tool_events," N ", 0x[0-9a-f]+, *\n( .*\n)+\\]: \\{ \\.count = 1,"}},

    {"syscount", OURS, EVENTS "syscalls",
     {"^@syscall\\[getppid\\]: 100$", "^@process\\[tool_events," N "\\]: 1[0-9]{2}$"}},
    {"syslatency", OURS, EVENTS "syscalls", {"^@nsecs\\[getppid\\]: \\{ \\.count = 100,"}},
    {"errsnoop", "", EVENTS "syscalls", {WHO "chdir +ENOTDIR +Not a directory$"}},
    {"errsnoop", "--count", EVENTS "syscalls", {"^@errors\\[tool_events, chdir, ENOTDIR\\]: 1$"}},
};
// clang-format on

/* The maps that tools have for their results. Any other in the output was not cleaned up. */
#define RESULT_MAPS                                                                                \
    "^@(usecs|nsecs|total_nsecs|(read_|written_|sent_|received_)?bytes|forks|calls|backlog|"       \
    "waiting|cpu|minor|major|syscall|process|retransmits|errors)[:[]"

static void run_trial(const void *data) {
    const struct trial *trial = data;
    struct arena arena = {0};
    string_vec words =
        split_text(&arena, xasprintf("trowel %s %s", trial->tool, trial->options), " ");
    vec_push_in(&arena, &words, "-c");
    vec_push_in(&arena, &words, trial->workload);
    vec_push_in(&arena, &words, NULL);
    save_file("long_line", "/bin/true $(seq 1000)\n");
    save_file("typist", "HISTFILE= bash --norc -i <<<'exit # as typed' &>/dev/null\n");

    struct result r = run_program(words.items);
    expect_status(&r, 0);
    expect_empty(r.err);
    for (size_t i = 0; i < ARRAY_LEN(trial->wanted) && trial->wanted[i]; i++)
        expect_match(r.out, trial->wanted[i]);
    expect_that(!trial->unwanted || !count_matches(r.out, trial->unwanted), "/%s/ matches",
                trial->unwanted);
    expect_int(count_matches(r.out, "^@"), count_matches(r.out, RESULT_MAPS));
}

__attribute__((constructor)) static void register_trials(void) {
    for (size_t i = 0; i < ARRAY_LEN(trials); i++) {
        bool is_second = i && streq(trials[i].tool, trials[i - 1].tool);
        test_register(xasprintf("%s_sees_its_event%s", trials[i].tool, is_second ? "_again" : ""),
                      __FILE__, " 6.1 6.12 ", run_trial, &trials[i]);
    }
}

TEST(every_tool_has_a_trial) {
    for (struct tool tool = {0}; tool_next(&tool);) {
        bool found = false;
        for (size_t i = 0; i < ARRAY_LEN(trials); i++)
            found |= streq(trials[i].tool, tool.name);
        expect_that(found, "%s has none", tool.name);
    }
}
