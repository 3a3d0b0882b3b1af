/* Hands compiled code to the kernel. */
#pragma once

#include "base/error.h"
#include "codegen/codegen.h"

#include <bpf/bpf.h>

/* What the programs of one owner share. */
struct load_context {
    const int *maps; /* descriptors by map number */
    const char *license;
    int btf; /* describes the functions of programs that have callbacks; starts as -1 */
};

/* Whether its `imm` is the number of a map. */
static inline bool refers_to_map(const struct bpf_insn *insn) {
    return insn->code == (BPF_LD | BPF_DW) &&
           (insn->src_reg == BPF_PSEUDO_MAP_FD || insn->src_reg == BPF_PSEUDO_MAP_VALUE);
}

/* Returns the program's descriptor, or -1 with errno set. */
int bytecode_load(struct load_context *context, const struct bytecode *code,
                  enum bpf_prog_type type, const char *name, struct bpf_prog_load_opts options);
/* How many firings the kernel has skipped because the program was already running on that CPU. */
uint64_t program_misses(int program);
/* Returns the map's descriptor, or -1 with errno set. */
int kernel_map_create(enum bpf_map_type type, const char *name, uint32_t key_size,
                      uint32_t value_size, uint32_t entries, uint32_t flags);
/* If missing privilege or lockdown is the likely cause of a failure, has *err say so. */
bool blame_privilege(struct error *err);
