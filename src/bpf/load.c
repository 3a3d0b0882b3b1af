#include "bpf/load.h"

#include "sys/privilege.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <ctype.h>
#include <stdio.h>

enum { MAIN_FUNCTION = 3, CALLBACK_FUNCTION = 4 }; /* their ids in function_btf */

bool blame_privilege(struct error *err) {
    if (!has_capability(CAP_BPF) || !has_capability(CAP_PERFMON))
        return !fail(err, 0, "run it with sudo",
                     "tracing needs root, or the capabilities CAP_BPF and CAP_PERFMON");
    if (kernel_is_locked_down())
        return !fail(err, 0, LOCKDOWN_ADVICE, "the kernel's lockdown forbids tracing");
    return false;
}

/* The kernel takes a few characters of a name, for tools that list what is loaded. */
static const char *object_name(char name[BPF_OBJ_NAME_LEN], const char *text) {
    snprintf(name, BPF_OBJ_NAME_LEN, "%s", text);
    for (char *c = name; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    return name;
}

int kernel_map_create(enum bpf_map_type type, const char *name, uint32_t key_size,
                      uint32_t value_size, uint32_t entries, uint32_t flags) {
    char short_name[BPF_OBJ_NAME_LEN];
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);
    libbpf_set_print(NULL);
    int fd = bpf_map_create(type, object_name(short_name, name), key_size, value_size, entries,
                            &options);
    return MAX(fd, -1);
}

/* The kernel wants a type for each function of a program that has callbacks. */
static int function_btf(void) {
    struct btf *btf = btf__new_empty();
    if (!btf)
        return -1;
    int result = btf__add_int(btf, "long", 8, BTF_INT_SIGNED),
        prototype = btf__add_func_proto(btf, result);
    btf__add_func(btf, "probe", BTF_FUNC_STATIC, prototype);
    btf__add_func(btf, "loop", BTF_FUNC_STATIC, prototype);
    uint32_t size;
    const void *data = btf__raw_data(btf, &size);
    int fd = data ? bpf_btf_load(data, size, NULL) : -1;
    btf__free(btf);
    return fd;
}

static struct bpf_insn *with_descriptors(const int *maps, const struct bytecode *code) {
    struct bpf_insn *insns =
        memcpy(xcalloc(code->count, sizeof(*insns)), code->insns, code->count * sizeof(*insns));
    for (struct bpf_insn *insn = insns; insn < insns + code->count; insn++)
        if (refers_to_map(insn))
            insn->imm = maps[insn->imm];
    return insns;
}

int bytecode_load(struct load_context *context, const struct bytecode *code,
                  enum bpf_prog_type type, const char *name, struct bpf_prog_load_opts options) {
    struct bpf_func_info *functions = xcalloc(code->function_starts.len, sizeof(*functions));
    for (size_t i = 0; i < code->function_starts.len; i++)
        functions[i] = (struct bpf_func_info){code->function_starts.items[i],
                                              i ? CALLBACK_FUNCTION : MAIN_FUNCTION};
    if (code->function_starts.len > 1) {
        context->btf = context->btf < 0 ? function_btf() : context->btf;
        options.prog_btf_fd = context->btf;
        options.func_info = functions;
        options.func_info_cnt = code->function_starts.len;
        options.func_info_rec_size = sizeof(*functions);
    }
    char short_name[BPF_OBJ_NAME_LEN];
    struct bpf_insn *insns = with_descriptors(context->maps, code);
    libbpf_set_print(NULL);
    int fd = bpf_prog_load(type, object_name(short_name, name), context->license, insns,
                           code->count, &options);
    free(insns);
    free(functions);
    return MAX(fd, -1);
}

uint64_t program_misses(int program) {
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof(info);
    return bpf_obj_get_info_by_fd(program, &info, &size) == 0 ? info.recursion_misses : 0;
}
