#include "script/load.h"

#include "sys/file.h"

#include <bpf/libbpf.h>
#include <ctype.h>
#include <stdio.h>
#include <sys/mman.h>

enum { LEAST_LOG = 4096, LARGEST_LOG = UINT32_MAX >> 2 }; /* the kernel refuses a larger one */
enum { MOST_MAPS = 64 };                                  /* not in the newest kernels */

static bool create_map(struct kernel_object *k, size_t number, struct error *err) {
    const struct kernel_map *map = &k->object->kernel_maps.items[number];
    if (!map->max_entries)
        return true;
    k->maps[number] = kernel_map_create(map->type, map->name, map->key_size, map->value_size,
                                        map->max_entries, map->flags);
    if (k->maps[number] >= 0)
        return true;
    fail(err, errno,
         errno == ENOMEM || errno == E2BIG ? "lower max_map_keys, max_strlen or perf_rb_pages"
                                           : NULL,
         "cannot create the map %s", map->name);
    blame_privilege(err);
    return false;
}

static size_t mapped_size(const struct kernel_object *k, size_t number) {
    return align_up(k->object->kernel_maps.items[number].value_size, getpagesize());
}

static bool map_into_memory(struct kernel_object *k, size_t number, uint8_t **out,
                            struct error *err) {
    void *memory =
        mmap(NULL, mapped_size(k, number), PROT_READ | PROT_WRITE, MAP_SHARED, k->maps[number], 0);
    *out = memory == MAP_FAILED ? NULL : memory;
    return memory != MAP_FAILED || fail(err, errno, NULL, "cannot map the script's variables");
}

bool kernel_object_create(struct kernel_object *k, const struct object *object,
                          struct machine *machine, struct error *err) {
    size_t count = object->kernel_maps.len;
    *k = (struct kernel_object){object, machine,
                                memset(xcalloc(count, sizeof(int)), -1, count * sizeof(int))};
    k->loading = (struct load_context){k->maps, settings_license(&object->settings), .btf = -1};
    for (size_t i = 0; i < count; i++)
        if (!create_map(k, i, err))
            return false;
    if (!map_into_memory(k, MAP_GLOBALS, &k->globals, err) ||
        (k->maps[MAP_WORKSPACE] >= 0 && !map_into_memory(k, MAP_WORKSPACE, &k->workspace, err)))
        return false;
    vec_each (constant, &object->constants)
        memcpy(global_word(k, constant->offset), constant->data, constant->size);
    return true;
}

void kernel_object_free(struct kernel_object *k) {
    if (!k->object)
        return;
    if (k->globals)
        munmap(k->globals, mapped_size(k, MAP_GLOBALS));
    if (k->workspace)
        munmap(k->workspace, mapped_size(k, MAP_WORKSPACE));
    for (size_t i = 0; i < k->object->kernel_maps.len; i++)
        close_if_open(k->maps[i]);
    close_if_open(k->loading.btf);
    free(k->maps);
    *k = (struct kernel_object){0};
}

struct program_type plain_program_type(const struct point *point, unsigned uses) {
    enum provider provider = point->provider;
    if (provider_in(provider, IN_KPROBES | IN_USER_CODE))
        return (struct program_type){BPF_PROG_TYPE_KPROBE};
    if (provider_in(provider, IN_FUNCTION_HOOKS))
        return (struct program_type){BPF_PROG_TYPE_TRACING, provider == PROVIDER_FENTRY
                                                                ? BPF_TRACE_FENTRY
                                                                : BPF_TRACE_FEXIT};
    if (provider == PROVIDER_ITER || (provider == PROVIDER_RAWTRACEPOINT && uses & USES_VERIFIED))
        return (struct program_type){BPF_PROG_TYPE_TRACING,
                                     provider == PROVIDER_ITER ? BPF_TRACE_ITER : BPF_TRACE_RAW_TP};
    if (provider == PROVIDER_TRACEPOINT)
        return (struct program_type){BPF_PROG_TYPE_TRACEPOINT};
    return (struct program_type){provider_in(provider, IN_PERF_EVENTS)
                                     ? BPF_PROG_TYPE_PERF_EVENT
                                     : BPF_PROG_TYPE_RAW_TRACEPOINT};
}

/* Says what a program of the type TRACING is for. */
static bool set_target(struct machine *m, const struct point *point,
                       struct bpf_prog_load_opts *options, struct error *err) {
    options->attach_btf_id = point->btf_id;
    if (point->program_id) {
        options->attach_prog_fd = bpf_prog_get_fd_by_id(point->program_id);
        return (int)options->attach_prog_fd >= 0 ||
               fail(err, errno, NULL, "cannot open BPF program %u", point->program_id);
    }
    int module = point->target[0] ? kernel_btf_module_fd(m->host.btf, point->target, err) : 0;
    options->attach_btf_obj_fd = module;
    return module >= 0;
}

/* The verifier's last words before its statistics, and the instruction that it had come to. */
static const char *last_complaint(char *log, size_t *instruction) {
    const char *complaint = "";
    for (char *line; (line = strsep(&log, "\n"));) {
        if (isdigit((unsigned char)line[0]) && strstr(line, ": ("))
            *instruction = strtoul(line, NULL, 10);
        else if (line[0] && !isdigit((unsigned char)line[0]) && !starts_with(line, "processed ") &&
                 !starts_with(line, "verification time") && !starts_with(line, "stack depth"))
            complaint = line;
    }
    return complaint;
}

static size_t count_maps(const struct bytecode *code) {
    struct hashmap used = {0};
    for (const struct bpf_insn *insn = code->insns; insn < code->insns + code->count; insn++)
        if (refers_to_map(insn))
            hashmap_entry(&used, &insn->imm, sizeof(insn->imm));
    size_t count = used.len;
    hashmap_free(&used);
    return count;
}

static void explain_refusal(struct kernel_object *k, const struct program *program, int cause,
                            char *log, struct error *err) {
    const struct point *point = &program->points.items[0];
    size_t instruction = SIZE_MAX;
    if (k->verbose)
        fputs(log, stderr);
    const char *complaint = last_complaint(log, &instruction);
    bool says_too_complex = strstr(complaint, "program is too large") ||
                            strstr(complaint, "too complex") ||
                            strstr(complaint, "combined stack size");
    k->was_too_complex = says_too_complex || cause == E2BIG;
    k->refused_at = instruction < program->code.count
                        ? *(const struct span *)program->code.origins[instruction]
                        : point->span;
    if (blame_privilege(err))
        k->refused_at = (struct span){0};
    else if (cause == E2BIG && !says_too_complex && count_maps(&program->code) > MOST_MAPS)
        fail(err, 0, "split the probe, or join maps into one by another key",
             "%s needs %zu of the kernel's maps, and one probe may have %d", point->name,
             count_maps(&program->code), MOST_MAPS);
    else if (k->was_too_complex)
        fail(err, 0, "split it, or use `for` in place of unroll",
             "%s is too large for the kernel's verifier", point->name);
    else if (strstr(complaint, "helper call is not allowed in probe"))
        fail(err, 0,
             "the kernel allows it only in a few functions, such as vfs_open and filp_close",
             "path() cannot be used in %s", point->name);
    else if (strstr(complaint, "unknown func") || strstr(complaint, "cannot use helper"))
        fail(err, 0,
             "lockdown, a missing CAP_SYS_ADMIN or the kernel's configuration rules the helper out",
             "This kernel does not allow this in %s (%s)", point->name, complaint);
    else if (instruction == SIZE_MAX || cause == ENOMEM || cause == EMFILE)
        fail(err, complaint[0] ? 0 : cause, NULL, "The kernel will not load a program for %s%s%s",
             point->name, complaint[0] ? ": " : "", complaint);
    else
        fail(err, 0, "this is a fault in trowel: please report it, with the output of -v",
             "The kernel's verifier refused this: %s", complaint);
}

/* Loads a refused program again, now with the log, which is slow. The reason is at its end, and
 * before Linux 6.4 the end is what a log that is too small loses. */
static char *verifier_log(struct kernel_object *k, const struct bytecode *code,
                          enum bpf_prog_type type, const char *name,
                          struct bpf_prog_load_opts options) {
    options.log_level = 1;
    for (uint64_t size = MAX(k->object->settings.log_size, LEAST_LOG);; size *= 8) {
        options.log_size = MIN(size, LARGEST_LOG);
        options.log_buf = xcalloc(options.log_size, 1);
        int fd = bytecode_load(&k->loading, code, type, name, options);
        bool lacks_end = fd < 0 && errno == ENOSPC && !strstr(options.log_buf, "\nprocessed ");
        close_if_open(fd);
        if (!lacks_end || size >= LARGEST_LOG)
            return options.log_buf;
        free(options.log_buf);
    }
}

int load_program(struct kernel_object *k, const struct program *program, struct program_type type,
                 struct error *err) {
    const struct point *point = &program->points.items[0];
    const struct bytecode *code = &program->code;
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = type.attach_type);
    k->refused_at = (struct span){0};
    if (type.type == BPF_PROG_TYPE_TRACING && !set_target(k->machine, point, &options, err))
        return -1;
    const char *name = point->function[0] ? point->function : point->provider_name;
    int fd = bytecode_load(&k->loading, code, type.type, name, options), cause = errno;
    if (fd < 0) {
        char *log = verifier_log(k, code, type.type, name, options);
        explain_refusal(k, program, cause, log, err);
        free(log);
    }
    close_if_open(point->program_id ? (int)options.attach_prog_fd : -1);
    return MAX(fd, -1);
}

/* The call has no arguments and may well be refused: what matters is for which reason. */
bool kernel_allows_kfunc(struct machine *m, const struct point *point,
                         const struct btf_symbol *kfunc) {
    const struct bpf_insn insns[] = {
        {BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, (int32_t)kfunc->id},
        {BPF_ALU64 | BPF_MOV},
        {BPF_JMP | BPF_EXIT}};
    struct program_type type = plain_program_type(point, 0);
    char log[4096] = "";
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = type.attach_type,
                .log_buf = log, .log_size = sizeof(log), .log_level = 1);
    struct error ignored;
    libbpf_set_print(NULL);
    if (type.type == BPF_PROG_TYPE_TRACING &&
        (point->program_id || !set_target(m, point, &options, &ignored)))
        return false;
    int fd = bpf_prog_load(type.type, NULL, "GPL", insns, ARRAY_LEN(insns), &options);
    close_if_open(fd);
    return fd >= 0 || (strstr(log, "0: (85) call") && !strstr(log, "is not allowed"));
}
