/* The floor for the benchmarks: a hand-assembled program, and nothing else.
 * usage: bare_bpf            runs an empty program once, as BEGIN does
 *        bare_bpf COMMAND    counts the command's calls of getppid; needs tracefs mounted */
// flags: -Wno-missing-field-initializers
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int bpf(int command, union bpf_attr attr) {
    return (int)syscall(SYS_bpf, command, &attr, sizeof(attr));
}

static int load(int type, const struct bpf_insn *insns, unsigned count) {
    union bpf_attr attr = {.prog_type = type,
                           .insn_cnt = count,
                           .insns = (uintptr_t)insns,
                           .license = (uintptr_t) "GPL"};
    return bpf(BPF_PROG_LOAD, attr);
}

static int attach_counter(pid_t pid) {
    int map = bpf(BPF_MAP_CREATE, (union bpf_attr){.map_type = BPF_MAP_TYPE_ARRAY, 4, 8, 1});
    const struct bpf_insn insns[] = {
        {BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_pid_tgid},
        {BPF_ALU64 | BPF_RSH, 0, .imm = 32},
        {BPF_JMP | BPF_JNE, 0, .off = 5, .imm = pid},
        {BPF_LD | BPF_DW, 1, BPF_PSEUDO_MAP_VALUE, .imm = map},
        {0},
        {BPF_LDX | BPF_MEM | BPF_DW, 2, 1, 0, 0},
        {BPF_ALU64 | BPF_ADD, 2, .imm = 1},
        {BPF_STX | BPF_MEM | BPF_DW, 1, 2, 0, 0},
        {BPF_ALU64 | BPF_MOV, .imm = 0},
        {BPF_JMP | BPF_EXIT, .imm = 0},
    };
    struct perf_event_attr event = {PERF_TYPE_TRACEPOINT, sizeof(event), .disabled = 1};
    FILE *id = fopen("/sys/kernel/tracing/events/syscalls/sys_enter_getppid/id", "r");
    if (!id || fscanf(id, "%llu", &event.config) != 1)
        return -1;
    union bpf_attr link = {.link_create = {.attach_type = BPF_PERF_EVENT}};
    link.link_create.prog_fd =
        load(BPF_PROG_TYPE_TRACEPOINT, insns, sizeof(insns) / sizeof(*insns));
    link.link_create.target_fd =
        syscall(SYS_perf_event_open, &event, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
    return bpf(BPF_LINK_CREATE, link);
}

int main(int argc, char **argv) {
    const struct bpf_insn empty[] = {{BPF_ALU64 | BPF_MOV, .imm = 0},
                                     {BPF_JMP | BPF_EXIT, .imm = 0}};
    if (argc < 2)
        return bpf(BPF_PROG_TEST_RUN,
                   (union bpf_attr){.test.prog_fd =
                                        load(BPF_PROG_TYPE_RAW_TRACEPOINT, empty, 2)}) != 0;
    int gate[2], status = 1;
    char go = 0;
    pid_t child = pipe(gate) == 0 ? fork() : -1;
    if (child == 0 && close(gate[1]) == 0 && read(gate[0], &go, 1) == 1)
        execv(argv[1], argv + 1);
    if (child <= 0 || attach_counter(child) < 0 || write(gate[1], &go, 1) != 1)
        return 1;
    waitpid(child, &status, 0);
    if (fork() == 0) /* the last close waits for the kernel, so it is left to another process */
        usleep(10000);
    return status != 0;
}
