#include "install/installing.h"
#include "out/tmux.h"

#define COUNT_CALLS "-e 'tracepoint:syscalls:sys_enter_getppid /pid == cpid/ { @n = count(); }' -c "

INSTALL_TEST(make_install_gives_a_program_that_traces_and_uninstall_removes_it) {
    const char *places = "DESTDIR=\"$HERE/a stage\" PREFIX=/opt/t";
    shell("mkdir -p 'a stage/opt/t'; ln -s 'a stage/opt/t' t; mkdir t/bin; echo mine >t/bin/perf");
    run_make(xasprintf("install %s", places));
    expect_text(shell("ls t/bin").out, "perf\ntrowel\n");
    expect_line(shell("t/bin/trowel " COUNT_CALLS "'workloads/getppid 77'").out, "@n: 77");
    expect_contains(shell("mandoc t/share/man/man1/trowel-ftrace-record.1 | col -b").out,
                    "-p TRACER");

    run_make(xasprintf("install-links %s", places));
    expect_text(load_file("t/bin/perf"), "mine\n");
    expect_text(shell("readlink t/bin/fatrace").out, "trowel\n");
    expect_line(shell("t/bin/bpftrace " COUNT_CALLS "'workloads/getppid 5'").out, "@n: 5");

    run_make(xasprintf("uninstall %s", places));
    expect_text(shell("find t/ ! -type d").out, "t/bin/perf\n");
}

TEST(links_overwrite_nothing_and_remove_only_their_own) {
    shell("mkdir bin; ln -s nowhere bin/perf; ln -s /bin/true bin/fatrace; mkdir bin/funccount");
    struct result r = TROWEL("links", "bin");
    expect_status(&r, 0);
    expect_int(count_matches(r.out, "exists, and was kept$"), 3);
    expect_int(count_matches(r.out, ": linked$"), 5);
    expect_contains(RUN("bin/trace-cmd", "--help").out, "usage: trace-cmd");
    expect_text(TROWEL("links", "bin", "bpftrace").out, "bin/bpftrace: linked already\n");
    expect_int(count_matches(TROWEL("links", "--remove", "bin").out, "removed$"), 5);
    expect_text(shell("ls bin; readlink bin/perf").out, "fatrace\nfunccount\nperf\nnowhere\n");
    expect_contains(TROWEL("links", "bin", "bpftrace", "ls").err, "does not answer to 'ls'");
    expect_lacks(shell("ls bin").out, "bpftrace");
    expect_contains(TROWEL("links", "missing").err, "cannot open missing");
}

INSTALL_TEST(the_deb_installs_traces_and_purges) {
    struct result r = shell("'%s' $(uname -m) dist", project_path("scripts/package"));
    expect_status(&r, 0);
    expect_match(shell("dpkg-deb -f dist/*.deb Depends").out, "^libc6 \\(>= 2\\.[0-9]+\\)$");
    expect_lacks(shell("readelf -ld dist/trowel-linux-$(uname -m)").out, "NEEDED");
    const char *dpkg = "dpkg --root=root --force-depends --log=log --path-include='*'";
    r = shell("mkdir -p root/var/lib/dpkg; %s -i dist/*.deb && %s --verify", dpkg, dpkg);
    expect_status(&r, 0);
    expect_text(shell("ls root/usr/bin").out, "trowel\n");
    r = shell(
        "cd root/usr/share; ls man/man1/trowel{,-record,-opensnoop}.1.gz doc/trowel/copyright "
        "bash-completion/completions/trowel zsh/vendor-completions/_trowel "
        "fish/vendor_completions.d/trowel.fish");
    expect_status(&r, 0);
    expect_line(shell("root/usr/bin/trowel " COUNT_CALLS "'workloads/getppid 9'").out, "@n: 9");
    expect_int(count_matches(shell("ls root/usr/share/trowel/tools").out, "\\.bt$"),
               count_matches(TROWEL("tools").out, "^[a-z]"));
    expect_empty(shell("%s -P trowel >/dev/null; find root -path '*/usr/*' -type f", dpkg).out);
}

/* Makes ./bare, which runs a command of the static binary in a root with only /proc and /sys. */
static void make_bare_root(void) {
    struct result r =
        shell("mkdir -p root/{proc,sys}; cp '%s' root/trowel; cp workloads/alone root",
              project_path("build/trowel-static"));
    expect_status(&r, 0);
    save_file("bare",
              "#!/bin/sh\nexec unshare -m sh -c 'mount -t proc proc root/proc && "
              "mount -t sysfs sysfs root/sys && exec chroot root /trowel \"$@\"' - \"$@\"\n");
    shell("chmod +x bare");
}

INSTALL_TEST(the_static_binary_works_in_an_empty_root) {
    make_bare_root();
    struct result r = shell("./bare " COUNT_CALLS "/alone");
    expect_line(r.out, "@n: 25");
    expect_empty(r.err);
    r = shell("./bare -e 'uprobe:/alone:ask { @[dw_ustack(2)] = count(); }' -c /alone");
    expect_match(r.out, "ask\\+0\n +main\\+[0-9]+\n\\]: 25");
    r = shell("./bare record -g -e syscalls:sys_enter_getppid /alone && ./bare report && "
              "./bare annotate -n");
    expect_match(r.out, "100.00% +0.00%  alone +alone +\\[.\\] main");
    expect_match(r.out, "syscall\n +25 : ");
    expect_match(shell("./bare doctor tracepoints btf").out, "^ok +tracepoints.*\nok +btf");
    expect_text(shell("ls root").out, "alone\nperf.data\nproc\nsys\ntrowel\n");
}

INSTALL_TEST(the_static_binary_needs_no_terminal_descriptions_or_name_service) {
    make_bare_root();
    shell("./bare record -e syscalls:sys_enter_getppid -g /alone");
    tmux_start(100, 20, "./bare report");
    tmux_await("25 samples of");
    tmux_keys("Down Down");
    tmux_await("^3/");
    tmux_keys("q");
    tmux_await("status 0");
    expect_contains(shell("./bare stat -u ghost /alone").err, "there is no user 'ghost'");
    shell("mkdir root/etc; echo ghost:x:61234:1::: >root/etc/passwd");
    expect_lacks(shell("./bare stat -u ghost /alone").err, "there is no user");
}

TEST_IN("6.1", the_static_binary_uses_ftrace_in_an_empty_root) {
    make_bare_root();
    struct result r = shell("./bare ftrace record -e sys_enter_getppid -F /alone && "
                            "./bare ftrace report");
    expect_int(count_matches(r.out, "alone.* sys_enter_getppid"), 25);
    expect_empty(shell("ls /sys/kernel/tracing/instances").out);
}
