#include "fanotify/watching.h"
#include "out/tmux.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const char basic_script[] = "echo a >f; cat f; mv f g; mkdir d; mv g d/h; rm d/h; rmdir d";

TEST_EVERYWHERE(files_names_every_file_and_process) {
    enter_tmpfs();
    struct result r = watch_late("-c", basic_script);
    expect_status(&r, 0);
    expect_empty(r.err);
    expect_text(plain(r.out), "a\n"
                              "sh: +   /m/f\n"
                              "sh: CWO /m/f\n"
                              "cat: RCO /m/f\n"
                              "mv: <>  /m/f -> /m/g\n"
                              "mkdir: +   /m/d\n"
                              "mv: <>  /m/g -> /m/d/h\n"
                              "rm: D   /m/d/h\n"
                              "rmdir: D   /m/d\n");
}

TEST_EVERYWHERE(files_gives_the_path_of_the_moment_after_folders_move_or_go) {
    enter_tmpfs();
    MUST("mkdir -p a/b/c; touch a/b/c/old");
    struct result r = watch_late("-c -f '+D<'", "touch a/b/c/1; mv a z; touch z/b/c/2; mv z/b b\n"
                                                "rm b/c/1 b/c/2; rm -r b\n"
                                                "perl -e 'mkdir \"p\"; mkdir \"p/q\"; "
                                                "symlink 1, \"p/q/r\"; unlink \"p/q/r\"; "
                                                "rmdir \"p/q\"; rmdir \"p\"'");
    expect_empty(r.err);
    expect_text(plain(r.out), "touch: +   /m/a/b/c/1\nmv: <>  /m/a -> /m/z\n"
                              "touch: +   /m/z/b/c/2\nmv: <>  /m/z/b -> /m/b\n"
                              "rm: D   /m/b/c/1\nrm: D   /m/b/c/2\n"
                              "rm: D   /m/b/c/old\nrm: D   /m/b/c\nrm: D   /m/b\n"
                              "perl: +   /m/p\nperl: +   /m/p/q\nperl: +   /m/p/q/r\n"
                              "perl: D   /m/p/q/r\nperl: D   /m/p/q\nperl: D   /m/p\n");
}

TEST(files_keeps_up_with_the_removal_of_a_tree) {
    enter_tmpfs();
    MUST("mkdir -p t/{1..12}/{1..12}/{1..6}; touch t/{1..12}/{1..12}/{1..6}/f");
    struct result r = TROWEL("files", "-c", "-f", "D", "--", "rm", "-r", "t");
    expect_empty(r.err);
    expect_int(count_matches(plain(r.out), "^rm: D   /m/t/[0-9]+/[0-9]+/[0-9]/f$"), 864);
    expect_int(count_matches(plain(r.out), "^rm: D   /m/t"), 2 * 864 + 144 + 12 + 1);
}

TEST_EVERYWHERE(files_gives_user_program_and_parents_of_ended_processes) {
    enter_tmpfs();
    struct result r = run_late("unshare -pf --mount-proc timeout 99 trowel files -cueP -tt -f +",
                               "(setpriv --reuid=65534 --regid=7 --clear-groups touch f; :)");
    expect_empty(r.err);
    expect_match(plain(r.out),
                 "^[0-9]{10}\\.[0-9]{6} touch \\[65534:7\\]: \\+   /m/f exe=/usr/bin/touch, "
                 "parents=\\(pid=[0-9]+ comm=sh exe=/usr/bin/dash\\),"
                 "\\(pid=[0-9]+ comm=sh exe=/usr/bin/dash\\),\\(pid=2 comm=trowel exe=[^)]*\\),"
                 "\\(pid=1 comm=timeout exe=/usr/bin/timeout\\)$");
}

TEST(files_writes_json_as_fatrace_does) {
    enter_tmpfs();
    struct result r = run_late("ln -s $(which trowel) ../fatrace; unshare -pf --mount-proc "
                               "timeout 99 ../fatrace -cjtuP -f 'w>'",
                               "echo a >f; mv f é");
    struct stat file;
    expect(stat("é", &file) == 0);
    expect_match(plain(r.out),
                 xasprintf("^\\{\"timestamp\":\"[0-9:]{8}\\.[0-9]{6}\",\"comm\":\"sh\",\"pid\":3,"
                           "\"uid\":0,\"gid\":0,\"types\":\"CW\",\"device\":\\{\"major\":0,"
                           "\"minor\":%s\\},\"inode\":%lu,\"path\":\"/m/f\",\"parents\":\\["
                           "\\{\"pid\":2,\"comm\":\"fatrace\"\\},\\{\"pid\":1,[^}]*\\}\\]\\}$",
                           shell("stat --printf %%Ld .").out, file.st_ino));
    expect_contains(plain(r.out), "\"path\":\"/m/é\",\"old_path\":\"/m/f\"");
    save_file("../out.json", r.out);
    expect_text(shell("jq -r .types ../out.json").out, "CW\n<>\n");
}

TEST(files_escapes_names_reversibly) {
    enter_tmpfs();
    MUST("cp /bin/touch $'../a\\nb\\\\'; touch 'x -> y'");
    const char *script = "../a?b? \"$(printf 'l\\n\\033[m\\377\\\\é')\" 'q\"'; mv x* z";
    struct result r = watch_late("-c -f '+<'", script);
    expect_text(plain(r.out), "a\\nb\\\\: +   /m/l\\n\\x1b[m\\xff\\\\é\n"
                              "a\\nb\\\\: +   /m/q\"\n"
                              "mv: <>  /m/x \\x2d> y -> /m/z\n");
    MUST("rm *; touch x");
    r = watch_late("-cj -f +", script);
    expect_match(r.out,
                 "\"comm_raw\":\\[97,10,98,92\\].*[0-9],\"path_raw\":\\[.*,255,92,195,169\\]");
    expect_match(plain(r.out), "\"path\":\"/m/q\\\\\"\",\"path_raw\":\\[.*,113,34\\]");
}

static const char *created_with(const char *options) {
    MUST("rm -rf *; mkdir -pm 777 a/b ab");
    struct result r =
        watch_late(xasprintf("-f + %s", options), "touch top.c a/1.c a/b/2.h ab/3.c; mkdir a/d\n"
                                                  "setpriv --reuid=65534 touch a/b/theirs");
    expect_status(&r, 0);
    save_file("../out", plain(r.out));
    return shell("sed 's|.*/||' ../out | xargs echo -n").out;
}

TEST(files_filters_by_folder_glob_name_and_user) {
    enter_tmpfs();
    expect_text(created_with("--under a"), "1.c 2.h d theirs");
    expect_text(created_with("-d a/"), "1.c d");
    expect_text(created_with("a/b ab"), "2.h 3.c theirs");
    expect_text(created_with("-c --path '*.c'"), "top.c 1.c 3.c");
    expect_text(created_with("-c --path 'b/*' --path 'top*'"), "top.c 2.h theirs");
    expect_text(created_with("--current-mount --command=mkdir"), "d");
    expect_text(created_with("-c --uid nobody"), "theirs");
}

TEST(files_follows_a_running_tree_with_its_orphans_and_no_one_else) {
    enter_tmpfs();
    MUST("mkfifo ../go ../end");
    const char *script =
        "(echo ready; read x <../go; ( (sleep 0.1; touch orphan) & ); touch child) "
        "& read x <../end; : >root";
    struct job tree = START("sh", "-c", script);
    job_await(&tree, "ready");
    char *pid = xasprintf("%d", tree.pid);
    struct job job = START("trowel", "files", "-c", "-f+", "--tree", pid, "-p", "1", "-p", pid);
    await_mark(&job, ".");
    MUST("touch stranger; echo >../go");
    job_await(&job, "orphan");
    job_await(&job, "child");
    MUST("echo >../end");
    struct result r = job_finish(&job, 0);
    expect_status(&r, 0);
    expect_int(count_matches(r.out, "^touch"), 2);
    expect_int(count_matches(r.out, "^."), 2);
    expect(access("root", F_OK) == 0);
}

TEST(files_ends_on_time_on_a_signal_or_with_its_command) {
    enter_tmpfs();
    struct result r = TROWEL("files", "-c", "-s", "0.1", "--", "sleep", "200");
    expect_status(&r, 0);
    r = TROWEL("files", "-c", "--", "sh", "-c", "exit 7");
    expect_status(&r, 7);
    r = TROWEL("files", "-c", "--", "sh", "-c", ": >last; kill -INT $PPID; exec sleep 200");
    expect_status(&r, 0);
    expect_contains(plain(r.out), ": +   /m/last\n");
}

TEST(files_does_not_report_its_own_output) {
    enter_tmpfs();
    struct result r = shell("sh -c 'exec trowel files -c -s 0.3 --tree $$ -o log' & "
                            "wait $!; cat log");
    expect_status(&r, 0);
    expect_empty(r.out);
    r = TROWEL("files", "-c", "-f+", "-o", "new", "--", "touch", "f");
    expect_text(plain(load_file("new")), "touch: +   /m/f\n");
    r = TROWEL("files", "-c", "-o", "new", "--", "touch", "never");
    expect_status(&r, 1);
    expect_contains(r.err, "cannot create new: File exists");
    expect(access("never", F_OK) != 0 && *load_file("new"));
}

TEST(files_does_not_feed_back_through_a_pipe) {
    enter_tmpfs();
    MUST("mkfifo ../pipe");
    struct job tee = START("sh", "-c", "exec tee log <../pipe");
    struct job job =
        START("sh", "-c", xasprintf("exec trowel files -c -f W --tree %d >../pipe", getpid()));
    await_mark(&job, ".");
    for (int i = 0; i < 3; i++)
        MUST("echo >f%d; until grep -q /f%d log; do :; done", i, i);
    job_finish(&job, SIGINT);
    expect_lacks(job_finish(&tee, 0).out, "tee(");
}

TEST(files_does_not_feed_back_through_a_long_pipeline_or_a_loop) {
    enter_tmpfs();
    MUST("mkfifo ../pipe");
    struct job readers =
        START("sh", "-c", "cat <../pipe | cat | while read -r line; do echo \"$line\" >>log; done");
    struct job job =
        START("sh", "-c", xasprintf("exec trowel files -c -f +W --tree %d >../pipe", getpid()));
    await_mark(&job, ".");
    for (int i = 0; i < 3; i++)
        MUST("echo | mkdir d%d; until grep -qs /d%d log; do :; done", i, i);
    job_finish(&job, SIGINT);
    job_finish(&readers, 0);
    expect_text(plain(load_file("log")), "mkdir: +   /m/d0\nmkdir: +   /m/d1\nmkdir: +   /m/d2\n");
}

TEST(files_reports_an_overflow_and_never_shows_it_as_an_event) {
    enter_tmpfs();
    int limit = atoi(load_file("/proc/sys/fs/fanotify/max_queued_events"));
    struct result r = watch_late("-c -f D", xasprintf("../workloads/file_churn %d", limit));
    expect_status(&r, 1);
    expect_contains(r.err, "events were lost: the kernel's queue overflowed 1 time\n");
    expect_int(count_matches(r.out, "^."), limit / 2);
    expect_int(count_matches(r.out, "^file_churn\\([0-9]+\\): D   /.*/old-[0-9]+$"), limit / 2);
}

TEST(files_explains_each_refusal) {
    enter_tmpfs();
    static const char *const cases[][2] = {
        {"trowel files -c -- touch f >/dev/full", "cannot write to standard output: No space"},
        {"trowel files -c -f OX -- true", "'OX' is not a list of event types"},
        {"trowel files -c -ttt -- true", "-t can be given twice at most"},
        {"trowel files absent -- true", "cannot watch absent: No such file"},
        {"trowel files -c . -- true", "-c and folders to watch do not go together"},
        {"trowel files -c --uid nemo -- true", "there is no user 'nemo'"},
        {"trowel files -c --tree 2000000000", "there is no process 2000000000"},
        {"trowel files -c -- absent", "cannot run absent"},
        {"trowel files -c --summary -u -- true", "not for --summary"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct result r = shell("%s", cases[i][0]);
        expect_status(&r, 1);
        expect_contains(r.err, cases[i][1]);
    }
    struct result r =
        shell("cp $(which trowel) .; setpriv --reuid=65534 ./trowel files -c -- true");
    expect_status(&r, 1);
    expect_match(r.err, "^trowel: .*needs CAP_SYS_ADMIN");
    expect_int(count_matches(r.err, "^."), 1);
}

TEST(files_says_once_if_it_cannot_name_ended_processes) {
    enter_tmpfs();
    struct result r = shell("BPFTRACE_BTF=absent trowel files -c -f+ -- sh -c "
                            "': >f; until [ -s ../out ]; do :; done' >../out");
    expect_status(&r, 0);
    expect_int(count_matches(r.err, "short-lived processes may go unnamed"), 1);
    expect_text(plain(load_file("../out")), "sh: +   /m/f\n");
}

TEST(files_summary_ranks_files_and_processes) {
    enter_tmpfs();
    const char *script = "echo >a; echo >b; cat a a >/dev/null; head -c0 a; rm b";
    struct result r = watch_late("-c --summary --top 2", script);
    expect_text(plain(r.out),
                " Events    Open    Read   Write   Close  Create  Delete  Rename  File\n"
                "      4       3       1       1       3       1       0       0  /m/a\n"
                "      3       1       0       1       1       1       1       0  /m/b\n\n"
                " Events    Open    Read   Write   Close  Create  Delete  Rename  Process\n"
                "      4       2       0       2       2       2       0       0  sh\n"
                "      1       1       1       0       1       0       0       0  cat\n"
                "... and 2 more (--top 0 shows all)\n\n7 events\n");
    r = watch_late("-c --summary -j -f D", script);
    expect_match(r.out,
                 "^\\{\"comm\":\"rm\",\"pid\":[0-9]+,\"events\":1,.*\"delete\":1,\"rename\":0\\}$");
}

TEST(files_summary_is_live_on_a_terminal) {
    enter_tmpfs();
    MUST("mkfifo ../go");
    struct job tree = START("sh", "-c", "read x <../go; touch hot; exec sleep 200");
    expect(chdir("..") == 0);
    tmux_start(120, 20, xasprintf("trowel files --summary --under m --tree %d", tree.pid));
    tmux_await("Nothing yet");
    MUST("echo >go");
    tmux_await("\\+ /.*/m/hot$");
    tmux_keys("Enter");
    tmux_await("- /.*/m/hot\n.* touch\\([0-9]+\\)$");
    tmux_keys("Tab");
    tmux_await("by process(.*\n)*.*\\+ touch");
    tmux_keys("q");
    tmux_await("Rename  File\n.*/m/hot\n(.*\n)*status 0");
}
