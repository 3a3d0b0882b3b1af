#include "harness/test.h"
#include "sym/jit_map.h"
#include "sym/kernel.h"
#include "sym/tracker.h"
#include "sys/child.h"
#include "unwind/unwind.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static struct error err;

static const char *name_at(struct processes *all, pid_t pid, uint64_t address) {
    const char *name = processes_locate(all, pid, address, false).symbol.name;
    return name ? name : "";
}

static void check_kernel_names(uint64_t address) {
    struct kernel_symbols *kernel = kernel_symbols_new();
    expect_int(kernel_address_of(kernel, "vfs_read"), address);
    struct kernel_symbol symbol;
    expect(kernel_symbol_at(kernel, address + 5, &symbol));
    expect(streq(symbol.name, "vfs_read") && symbol.address == address && !symbol.module);
    expect(!kernel_symbol_at(kernel, 4096 * 4096, &symbol));
}

TEST_EVERYWHERE(kernel_addresses_are_named) {
    uint64_t address = strtoull(shell("grep -m1 ' vfs_read$' /proc/kallsyms").out, NULL, 16);
    check_kernel_names(address);
    /* Without the right to load BPF programs, the names come from /proc/kallsyms. */
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct only_syslog[2] = {
        {0}, {CAP_TO_MASK(CAP_SYSLOG), CAP_TO_MASK(CAP_SYSLOG)}};
    expect(syscall(SYS_capset, &header, only_syslog) == 0);
    check_kernel_names(address);
}

TEST(in_a_long_jit_map_later_lines_win) {
    struct strbuf text = {0};
    for (int i = 200000; i > 0; i--)
        strbuf_printf(&text, "%x 10 f%d\n", 16 * i, i);
    strbuf_puts(&text, "28 10 again\nnonsense\n");
    struct symtab table = {0};
    size_t bad_lines = 0;
    expect_int(jit_map_parse(&table, text.data, text.len, &bad_lines), text.len);
    expect_int(bad_lines, 1);
    expect_int(table.symbols.len, 199999);
    expect_text(symtab_find(&table, 0x30)->name, "again");
    expect_text(symtab_find(&table, 0x4f)->name, "f4");
}

/* Its process, which cannot exist, has ended. */
TEST(an_untidy_jit_map_is_read_and_its_bad_lines_are_said) {
    struct strbuf text = {0};
    strbuf_puts(&text, "\xef\xbb\xbf"
                       "10 10 marked\n20\t10\ttabbed\n\n30 0 empty\n40 nameless\n");
    strbuf_repeat(&text, 'x', 9 << 20);
    strbuf_puts(&text, "\n50 10 last");
    save_file("perf-99999999.map", text.data);
    struct jit_map *map = jit_map_new("perf-99999999.map");
    const struct symtab *table = jit_map_symbols(map, 0x10);
    expect_int(table->symbols.len, 3);
    expect_text(symtab_find(table, 0x10)->name, "marked");
    expect_text(symtab_find(table, 0x20)->name, "tabbed");
    expect_text(symtab_find(table, 0x50)->name, "last");
    int saved = dup(STDERR_FILENO);
    dup2(creat("said", 0600), STDERR_FILENO);
    jit_map_free(map);
    dup2(saved, STDERR_FILENO);
    expect_contains(load_file("said"), "left out 2 lines");
}

TEST(jit_code_and_the_vdso_are_named) {
    uint64_t code = (uint64_t)mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *path = xasprintf("/tmp/perf-%d.map", getpid());
    save_file(path,
              xasprintf("%lx 20 old\n0x%lx 0x10 new name\n%lx 10 part", code, code, code + 64));
    struct processes *all = processes_new(PROCESSES_ON_DEMAND);
    const char *first = name_at(all, getpid(), code + 3),
               *partial = name_at(all, getpid(), code + 64);
    shell("echo ial >>%s", path);
    const char *whole = name_at(all, getpid(), code + 64);
    unlink(path);
    expect_text(first, "new name");
    expect_empty(partial);
    expect_text(whole, "partial");

    bool saw_clock = false;
    for (uint64_t at = 0; at < 8192; at += 4)
        saw_clock |=
            ends_with(name_at(all, getpid(), getauxval(AT_SYSINFO_EHDR) + at), "clock_gettime");
    expect(saw_clock);
}

TEST_EVERYWHERE(names_survive_exec_exit_and_a_replaced_binary) {
    shell("cp workloads/where .");
    struct child child;
    expect(child_prepare(&child, ARGV("sh", "-c", "./where sleep 0.2 >address; true"), &err));
    struct loop *loop = loop_open(&err);
    struct processes *all = processes_new(PROCESSES_ON_DEMAND);
    struct tracker *tracker = tracker_start(all, loop, child.pid, &err);
    expect_that(tracker, "%s", err.what);
    expect(loop_watch(loop, child.pidfd, NULL, NULL, &err) && child_release(&child, &err));
    loop_run(loop);
    tracker_stop(tracker);
    shell("cat /bin/true >where");
    char *text = load_file("address");
    pid_t pid = (pid_t)strtol(text, &text, 10);
    expect_text(name_at(all, pid, strtoull(text, NULL, 16) + 1), "main");
    expect_text(processes_thread_name(all, pid), "sleep");
}

static struct strbuf seen;

static void unwind_here(int signal_number) {
    (void)signal_number;
    ucontext_t context;
    getcontext(&context);
    struct unwind_input input = {getpid()};
#ifdef __x86_64__
    unwind_set(&input.registers, arch_frames.pc, context.uc_mcontext.gregs[REG_RIP]);
    unwind_set(&input.registers, arch_frames.sp, context.uc_mcontext.gregs[REG_RSP]);
    unwind_set(&input.registers, arch_frames.fp, context.uc_mcontext.gregs[REG_RBP]);
#else
    unwind_set(&input.registers, arch_frames.pc, context.uc_mcontext.pc);
    unwind_set(&input.registers, arch_frames.sp, context.uc_mcontext.sp);
    unwind_set(&input.registers, arch_frames.fp, context.uc_mcontext.regs[29]);
#endif
    input.stack = (void *)input.registers.values[arch_frames.sp];
    struct processes *all = processes_new(PROCESSES_ON_DEMAND);
    for (input.stack_size = 1 << 20; input.stack_size; input.stack_size >>= 14) {
        uint64_t frames[64];
        bool cut;
        size_t count = unwind(all, &input, frames, ARRAY_LEN(frames), &cut);
        for (size_t i = 0; i < count; i++)
            strbuf_printf(&seen, "%s;", processes_locate(all, getpid(), frames[i], i).symbol.name);
        strbuf_puts(&seen, cut ? "cut\n" : "whole\n");
    }
}

TEST(a_stack_is_unwound_through_a_signal_handler) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = unwind_here}, NULL);
    raise(SIGUSR1);
    expect_match(seen.data, "^unwind_here;.*;raise;.*;main;.*;_start;whole$");
    expect_line(seen.data, "unwind_here;cut");
}
