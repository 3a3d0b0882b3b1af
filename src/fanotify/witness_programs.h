/* The witness's side in the kernel: its maps, which are keyed by pid, and its programs. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "types/btf.h"

#include <linux/bpf.h>

struct ended_process {
    uint32_t parent, uid, gid;
    char comm[16];
};

enum { EXE_ROOM = 512, EXE_NAME_ROOM = 256 };

struct exe_names {
    uint32_t length, complete;
    char names[EXE_ROOM + EXE_NAME_ROOM]; /* from the file up to the root, each with its NUL */
};

/* In `running`, the key whose value becomes 1 when the map is full. */
#define WITNESS_FULL_KEY UINT32_MAX

struct witness_setup {
    int running;     /* to the parent's pid */
    int ended;       /* to a struct ended_process */
    int exes, blank; /* to a struct exe_names, and an array of an empty one; or -1 */
    bool confined;
    uint32_t pid_level, pid_namespace; /* ours, in which fanotify gives pids */
    struct kernel_btf *btf;
};

enum witness_program {
    WITNESS_PID_LEVEL, /* is run once, and returns it */
    WITNESS_FORK,
    WITNESS_EXEC,
    WITNESS_EXIT,
};

typedef VEC(struct bpf_insn) instruction_vec;

/* Gives a program for a raw tracepoint. Free *out even if this fails. */
bool witness_assemble(const struct witness_setup *setup, enum witness_program program,
                      instruction_vec *out, struct error *err);
