/* How `trace` shows the arguments and results of calls. */
#include "harness/test.h"

#include "arch/constants.h"
#include "base/text.h"
#include "trace/table.h"

/* The lines without their times, threads and padding, and with the folder as ".". */
static char *calls_of(const char *scene) {
    struct result r = shell("trowel trace -o all workloads/calls %s >said && "
                            "sed -E \"s|^[^:]*: [^ ]* ||; s|\\) +=|) =|; s|$PWD|.|g; "
                            "s|0x[0-9a-f]{10,}|P|g; s|socket:.[0-9]+.|socket|\" all",
                            scene);
    expect_status(&r, 0);
    expect_empty(r.err);
    return r.out;
}

TEST(trace_tables_know_every_call_and_constant) {
    struct call_table *table = call_table_new();
    expect_that(!table->unknown_words.len, "unknown: %s", table->unknown_words.items[0]);
    const char *never_built =
        " uselib _sysctl create_module get_kernel_syms query_module nfsservctl getpmsg putpmsg "
        "afs_syscall tuxcall security set_thread_area get_thread_area lookup_dcookie epoll_ctl_old "
        "epoll_wait_old vserver ";
    for (int i = 0; i < syscall_limit(); i++)
        if (syscall_name(i) && !table->calls[i].name)
            expect_contains(never_built, xasprintf(" %s ", syscall_name(i)));
}

TEST_EVERYWHERE(trace_decodes_paths_flags_and_descriptors) {
    char *calls = calls_of("files");
    expect_line(calls, "execve(filename: \"workloads/calls\", argv: [\"workloads/calls\", "
                       "\"files\"], envp: P) = 0");
    expect_line(calls, "openat(dfd: CWD, filename: \"made \\\"\\x1b[2J\\n\", flags: "
                       "WRONLY|CREAT|EXCL, mode: 0640) = 3");
    expect_line(calls, "write(fd: 40<./made \"\\x1b[2J\\n>, buf: "
                       "\"01234567890123456789012345678901\"..., count: 40) = 40");
    expect_contains(calls, ">, offset: -3, whence: END) = 37\n");
    expect_line(calls,
                "readlinkat(dfd: 41<.>, pathname: \"link\", buf: \"target\", bufsiz: 64) = 6");
    expect_contains(calls, "newdfd: CWD, newname: \"moved\", flags: NOREPLACE|0x100) = -1 EINVAL "
                           "(Invalid argument)\n");
    expect_line(calls, "close(fd: 40) = -1 EBADF (Bad file descriptor)");
    expect_line(calls, "close(fd: 40<anon_inode:[eventfd]>) = 0");
    expect_contains(
        calls, "poll(ufds: [{ .fd: 40, .events: IN }, { .fd: 41, .events: PRI|OUT }], nfds: 2");
    expect_line(calls, "openat(dfd: CWD, filename: \"/not/in/memory\", flags: RDONLY) = -1 ENOENT "
                       "(No such file or directory)");
    expect_line(calls, "openat(dfd: CWD, filename: 0x8, flags: RDONLY) = -1 EFAULT (Bad address)");
    expect_contains(calls, "xxx\"..., flags: RDONLY) = -1 ENAMETOOLONG");
    expect_line(calls, "syscall_999(arg0: 0x1, arg1: 0x2, arg2: 0x3, arg3: 0x4, arg4: 0x5, arg5: "
                       "0x6) = -1 ENOSYS (Function not implemented)");
    expect(ends_with(calls, "\nexit_group() = ?\n"));
}

TEST_EVERYWHERE(trace_decodes_socket_addresses) {
    char *calls = calls_of("sockets"), *port = capture(load_file("said"), "port ([0-9]+)");
    char *address = xasprintf("{ .family: INET, port: %s, addr: 127.0.0.1 }", port);
    expect_line(calls, "socket(family: INET, type: STREAM|CLOEXEC) = 3");
    expect_line(
        calls,
        "setsockopt(fd: 3<socket>, level: SOCKET, optname: REUSEADDR, optval: P, optlen: 4) = 0");
    expect_line(calls, xasprintf("getsockname(fd: 3<socket>, usockaddr: %s, usockaddr_len: P) = 0",
                                 address));
    expect_line(calls,
                xasprintf("connect(fd: 4<socket>, uservaddr: %s, addrlen: 16) = 0", address));
    expect_match(calls, "^accept4.*INET, port: [0-9]+, addr: 127.0.0.1 .*flags: NONBLOCK. = 5$");
    expect_contains(calls,
                    "msg: { .family: LOCAL, path: no.socket }, flags: DONTWAIT) = -1 ENOENT");
    expect_contains(
        calls,
        "sendto(fd: -1, buff: \"ping\", len: 4, addr: { .family: INET6, port: 7, addr: ::1 }");
}

TEST(trace_decodes_vectors_commands_and_deleted_files) {
    char *calls = calls_of("buffers");
    expect_line(calls, "writev(fd: 40<socket>, vec: [\"head\", ...], vlen: 2) = 8");
    expect_contains(calls, "ubuf: \"he\", size: 2, flags: TRUNC) = 8\n");
    expect_line(calls, "fcntl(fd: 41<./gone (deleted)>, cmd: SETFL, arg: APPEND|NONBLOCK) = 0");
    expect_contains(calls, "cmd: GETLK, arg: P) = 0\n");
    expect_match(calls, "^pselect6.*, sig: P. = 0$");
    expect_contains(calls, "sig: PIPE, act: { .sa_handler: IGN }, oact: { .sa_handler: ");
    expect_match(calls, "^syscall_out_of_range.* ENOSYS ");
}

TEST_EVERYWHERE(trace_decodes_the_tracepoints_of_calls) {
    struct result r = TROWEL("trace", "-e", "syscalls:sys_*_openat,syscalls:sys_enter_lseek",
                             "workloads/calls", "files");
    expect_match(r.err, "sys_enter_openat.dfd: CWD, filename: \"/not/in/memory\", flags: RDONLY.\n"
                        ".*sys_exit_openat.* ret: -2.$");
    expect_contains(r.err, "sys_enter_lseek(fd: 40, offset: -3, whence: END)\n");
    expect_int(count_matches(r.err, "sys_enter_openat"), count_matches(r.err, "sys_exit_openat"));
    expect_int(count_matches(r.err, "^.+$"), count_matches(r.err, " syscalls:sys_"));
    r = TROWEL("trace", "-e", "syscalls:sys_enter_openat", "--filter", "flags & 64",
               "workloads/calls", "buffers");
    expect_int(count_matches(r.err, "^.+$"), 1);
    expect_contains(r.err, "filename: \"gone\", flags: WRONLY|CREAT, mode: 0600)\n");
}

TEST(trace_decodes_signals) {
    char *calls = calls_of("signals");
    expect_line(calls, "rt_sigprocmask(how: BLOCK, nset: [HUP USR2], sigsetsize: 8) = 0");
    expect_match(calls, "^kill.pid: [0-9]+, sig: TERM. = 0$");
    expect_contains(calls, "stat_addr: { killed: TERM })");
    expect_int(count_matches(calls, "clone.clone_flags: CHILD_CLEARTID.CHILD_SETTID.SIGCHLD"), 1);
}

TEST_EVERYWHERE(trace_follows_a_thread_that_execs_from_untouched_memory) {
    char *calls = calls_of("exec");
    expect_contains(
        calls,
        "execve(filename: \"workloads/getppid\", argv: [\"getppid\", \"3\"], envp: P) = 0\n");
    expect_int(count_matches(calls, "^getppid"), 3);
    expect_lacks(calls, "blocked");
}

TEST_EVERYWHERE(trace_shows_a_call_that_seccomp_denies) {
    expect_contains(calls_of("denied"), "chdir(filename: \"/denied\") = -1 EPERM");
}

#ifdef __x86_64__
TEST(trace_does_not_take_a_32_bit_call_for_another) {
    expect_match(calls_of("32"), "^syscall32_64.. = [0-9]+$");
    struct result r = TROWEL("trace", "-e", "semget", "workloads/calls", "32");
    expect_text(
        r.err,
        "trowel: 1 calls of 32-bit programs are left out; without -e they are shown by number\n");
}
#endif
