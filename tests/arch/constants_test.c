#include "arch/constants.h"
#include "harness/test.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int64_t value_of(const char *name) {
    int64_t value;
    expect_that(arch_constant(name, &value), "no constant %s", name);
    return value;
}

TEST(constants_have_the_values_of_the_headers) {
    static const struct {
        const char *name;
        int64_t value;
    } known[] = {
        {"EAGAIN", 11},        {"EWOULDBLOCK", 11},    {"O_DSYNC", O_DSYNC},
        {"AT_FDCWD", -100},    {"IPPROTO_ICMPV6", 58}, {"ICMP_ECHO", 8},
        {"AF_INET6", 10},      {"AF_UNIX", 1},         {"ICMPV6_ECHO_REPLY", 129},
        {"DT_FIFO", 1},        {"TASK_RUNNING", 0},    {"NULL", 0},
        {"S_IFMT", 0170000},   {"PROT_EXEC", 4},       {"CLONE_THREAD", 0x10000},
        {"CAP_SYS_ADMIN", 21}, {"FUTEX_WAKE", 1},      {"ETH_P_IP", 0x800},
        {"TCP_NODELAY", 1},    {"SOCK_STREAM", 1},     {"MSG_PEEK", 2},
        {"SOL_SOCKET", 1},     {"PF_INET", 2},         {"MAP_ANONYMOUS", 0x20},
    };
    for (size_t i = 0; i < ARRAY_LEN(known); i++)
        expect_that(value_of(known[i].name) == known[i].value, "%s is wrong", known[i].name);
    expect(value_of("O_LARGEFILE") != 0); /* the kernel's, not the C library's */
    expect_int(value_of("PAGE_SIZE"), getpagesize());
    int64_t value;
    expect(!arch_constant("GFP_KERNEL", &value) && !arch_constant("PF_KTHREAD", &value));
    for (size_t i = 0; arch_constant_name(i); i++)
        value_of(arch_constant_name(i));
}

TEST(constants_name_syscalls_errors_and_signals) {
    expect_text(syscall_name(SYS_openat), "openat");
    expect_int(syscall_number("newuname"), SYS_uname);
    expect_int(syscall_number("mseal"), 462);
    expect_int(syscall_number("syscalls"), -1);
    expect(syscall_name(syscall_limit() - 1) && !syscall_name(syscall_limit()));
    expect_text(errno_name(11), "EAGAIN");
    expect_text(errno_name(512), "ERESTARTSYS");
    expect_text(signal_name(6), "SIGABRT");
    expect_text(signal_name(29), "SIGIO");
    expect_int(signal_number("kill"), 9);
    expect_int(signal_number("SIGIOT"), 6);
    expect_int(signal_number("STKSZ"), -1);
    expect(!errno_name(0) && !signal_name(0));
}
