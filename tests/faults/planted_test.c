/* Root is not fooled by what another user has put in its way. */
#include "faults/patient.h"

#include "sym/processes.h"

#include <sys/mman.h>
#include <unistd.h>

#define OWN "chown -h 65534 "

static const char *const writers[] = {"-o $F -e 'BEGIN { print(1); }'",
                                      "-f html -o $F -e 'BEGIN { print(1); }'",
                                      "stat -o $F true",
                                      "stat --append -o $F true",
                                      "record -o $F true",
                                      "trace -o $F -- true",
                                      "files -c -o $F -- true",
                                      "flame -i stacks -o $F",
                                      "flame -o $F -- touch ran",
                                      "timeline -o $F -- touch ran"};

/* Each makes $F lead to private/f.html, to a file that the other user can read, or to a wait. */
static const char *const traps[][2] = {
    {"f.html", "ln -s private/f.html f.html; " OWN "f.html"},
    {"f.html", "ln -s private/new f.html; " OWN "f.html"},
    {"f.html", "ln -s theirs f.html; ln -s private/f.html theirs; " OWN "theirs"},
    {"theirs/f.html", "ln -s private theirs; " OWN "theirs"},
    {"theirs/new.html", "ln -s $PWD/private theirs; " OWN "theirs"},
    {"f.html", "mkfifo f.html; " OWN "f.html"},
    {"f.html", "ln private/f.html f.html"},
    {"f.html", "touch f.html; " OWN "f.html"},
};

static void try_traps(const char *writer) {
    for (size_t i = 0; i < ARRAY_LEN(traps); i++) {
        struct result r =
            shell("rm -f f.html* theirs; %s; F=%s; trowel %s", traps[i][1], traps[i][0], writer);
        bool keeps_old = strstr(writer, "record") || starts_with(writer, "trace");
        if (r.status != 0 || !keeps_old)
            expect_match(r.err, "^trowel: will not write to .*another user|not a regular file");
        expect(r.status != 0 || keeps_old);
        expect(access("ran", F_OK) != 0);
        expect_text(shell("ls private; cat private/*; find . -uid 65534 -type f -size +0").out,
                    "f.html\nsecret\n");
    }
}

static void prepare_traps(void) {
    enter_ward();
    MUST("mkdir -m 700 private; echo secret >private/f.html; echo 'a;b 1' >stacks");
}

TEST(no_output_goes_where_another_user_has_pointed_it) {
    prepare_traps();
    for (size_t i = 0; i < ARRAY_LEN(writers); i++)
        try_traps(writers[i]);
}

TEST_IN("long-guest", no_trace_dat_goes_where_another_user_has_pointed_it) {
    prepare_traps();
    try_traps("ftrace record -o $F -e sys_enter_getsid true");
}

TEST(outputs_follow_the_links_that_mislead_no_one) {
    prepare_traps();
    static const char *const ways[][2] = {
        {"ln -s private/own out", "private/own"},
        {"ln -s /dev/stdout out; exec >printed", "printed"},
        {"mkdir home; ln -s home link; " OWN "home link; ln -s link/f out", "home/f"},
        {"mkdir user; touch user/f; " OWN "user user/f; ln -s user/f out", "user/f"},
        {"touch out; " OWN "out; export SUDO_UID=65534", "out"},
    };
    for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
        MUST("rm -f out; %s; trowel -q -o out -e 'BEGIN { print(7); }'", ways[i][0]);
        expect_line(load_file(ways[i][1]), "7");
    }
    expect_contains(shell("ln -s loop loop; trowel stat -o loop true").err, "Too many levels");
}

static const char *const perfdata_readers[] = {"report --stdio -i $F",   "script -i $F",
                                               "annotate --stdio -i $F", "diff $F $F",
                                               "flame -o f.svg -i $F",   "timeline -i $F"};

TEST(no_reader_waits_on_another_users_fifo) {
    prepare_traps();
    static const char *const others[] = {"evlist -i $F",
                                         "buildid-list -i $F",
                                         "ftrace report $F",
                                         "$F",
                                         "serve $F",
                                         "probe -F -x ./$F",
                                         "--traceable-functions $F -l 'kprobe:x*'"};
    MUST("mkfifo theirs ours; ln -s ours link; " OWN "theirs link");
    for (size_t i = 0; i < ARRAY_LEN(perfdata_readers) + ARRAY_LEN(others); i++) {
        const char *reader = i < ARRAY_LEN(perfdata_readers)
                                 ? perfdata_readers[i]
                                 : others[i - ARRAY_LEN(perfdata_readers)];
        struct result r = shell("for F in theirs link; do trowel %s; echo $?; done", reader);
        expect_text(r.out, "1\n1\n");
        expect_int(count_matches(r.err, "FIFO|regular file"), 2);
    }
    expect_text(
        shell("cat stacks >ours & trowel flame -i ours -o -; trowel flame -i <(cat stacks) -o -")
            .out,
        "a;b 1\na;b 1\n");
}

TEST(a_list_of_functions_has_a_limit) {
    expect_contains(TROWEL("--traceable-functions", "/dev/zero", "-l", "kprobe:x*").err, "32 MB");
}

TEST(another_users_code_is_not_taken_from_a_shared_folder) {
    enter_ward();
    MUST("mkdir lib own; ln -s own link; echo '#define x 7' | tee my.h lib/a.h lib/a.bt "
         ">own/a.bt; " OWN "lib lib/* link my.h");
    static const char *const uses[] = {"import \"lib/a.bt\";", "import \"lib\";",
                                       "import \"lib/a.h\";",  "import \"link/a.bt\";",
                                       "#include \"my.h\"",    "#include <my.h>"};
    for (size_t i = 0; i < ARRAY_LEN(uses); i++) {
        unlink("s.bt");
        save_file("s.bt", xasprintf("%s\nBEGIN { print(x); }", uses[i]));
        expect_contains(TROWEL("-I", ".", "s.bt").err, "another user (uid 65534)");
        MUST(OWN "s.bt");
        expect_line(TROWEL("-I", ".", "s.bt").out, "7");
    }
    expect_line(TROWEL("-I", "lib", "--include", "a.h", "-e", "BEGIN { print(x); }").out, "7");
    save_file("lib/roots.bt", "import \"a.bt\"; BEGIN { print(x); }");
    expect_line(TROWEL("lib/roots.bt").out, "7");
}

TEST(another_users_token_is_not_taken_from_a_shared_folder) {
    enter_ward();
    MUST("mkdir theirs; echo word | tee token theirs/token >own; ln -s own link; mkfifo fifo; " OWN
         "token theirs theirs/token link fifo");
    struct result r = shell("for F in token theirs/token link fifo own; do "
                            "trowel serve --token-file $F --no-auth; done");
    expect_int(count_matches(r.err, "will not read .*another user"), 4);
    expect_contains(r.err, "cannot both be given");
}

TEST(no_folder_is_filled_through_another_users_link) {
    prepare_traps();
    MUST("ln -s private theirs; ln -s private ours; " OWN "theirs");
    expect_contains(TROWEL("links", "theirs").err, "belongs to another user");
    expect_contains(TROWEL("manual", "-o", "theirs").err, "belongs to another user");
    expect_text(shell("ls private").out, "f.html\n");
    expect_line(TROWEL("links", "ours", "perf").out, "ours/perf: linked");
}

TEST(another_users_file_does_not_stand_in_for_a_tool) {
    enter_ward();
    save_file("opensnoop", "BEGIN { print(\"planted\"); }");
    expect_contains(TROWEL("--fmt", "opensnoop").out, "planted");
    MUST(OWN "opensnoop");
    expect_contains(TROWEL("--fmt", "opensnoop").out, "tracepoint:");
    expect_contains(TROWEL("--fmt", "./opensnoop").out, "planted");
}

/* The program's name would be a command to a shell, and is a FIFO by the time that it is read. */
TEST(root_reads_a_users_recording_and_starts_no_program) {
    enter_ward();
    MUST("cp ../workloads/burn './$(touch ran);`touch ran`' && setpriv --reuid=65534 trowel record "
         "-g -F 999 ./*touch* split 40");
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < ARRAY_LEN(perfdata_readers); i++) {
            struct result r = shell("F=perf.data; LSAN_OPTIONS=detect_leaks=0 trowel trace -e "
                                    "execve,execveat -o calls -- trowel %s",
                                    perfdata_readers[i]);
            expect(r.status == 0 || (round && starts_with(perfdata_readers[i], "annotate")));
            expect_int(count_matches(load_file("calls"), "^.* execve"), 1);
        }
        MUST("for name in ./*touch*; do rm \"$name\"; mkfifo \"$name\"; done");
    }
}

TEST(every_reader_shows_the_intact_part_of_a_cut_recording) {
    MUST("trowel record -g -F 5000 workloads/burn split 200 && head -c $(($(stat -c %%s perf.data) "
         "* 3 / 4)) perf.data >cut");
    for (size_t i = 0; i < ARRAY_LEN(perfdata_readers); i++) {
        struct result r = shell("rm -f f.svg *.html; F=cut; trowel %s; status=$?; cat f.svg *.html "
                                "2>/dev/null; exit $status",
                                perfdata_readers[i]);
        expect_status(&r, 2);
        expect_match(r.err, "byte [0-9]+");
        expect_contains(r.out, "leaf");
    }
}

static const char *name_from_jit_map(const char *plant) {
    uint64_t code = (uint64_t)mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *path = xasprintf("/tmp/perf-%d.map", getpid());
    save_file("map", xasprintf("%lx 20 compiled\n", code));
    shell("F=%s; %s", path, plant);
    const char *name =
        processes_locate(processes_new(PROCESSES_ON_DEMAND), getpid(), code, false).symbol.name;
    unlink(path);
    return name ? name : "";
}

TEST(a_jit_map_counts_only_if_its_process_could_have_written_it) {
    expect_text(name_from_jit_map("cp map $F"), "compiled");
    expect_empty(name_from_jit_map("cp map $F; " OWN "$F"));
    expect_empty(name_from_jit_map("ln -s $PWD/map $F"));
    expect_empty(name_from_jit_map("mkfifo $F"));
}

TEST_IN("long-guest", the_journal_is_not_kept_where_another_user_can_write) {
    enter_ward();
    static const char *const plants[] = {"mkdir /run/trowel; " OWN "/run/trowel",
                                         "mkdir -m 777 /run/trowel", "ln -s $PWD /run/trowel"};
    for (size_t i = 0; i < ARRAY_LEN(plants); i++) {
        struct result r =
            shell("mount -t tmpfs none /run; %s; trowel ftrace record -e sys_enter_getsid true",
                  plants[i]);
        expect_status(&r, 1);
        expect_contains(r.err, "only root can write to");
    }
}
