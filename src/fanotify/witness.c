#include "fanotify/witness.h"

#include "fanotify/witness_programs.h"
#include "sys/file.h"

#include <sys/stat.h>
#include <sys/syscall.h>

enum { MAX_RUNNING = 32768, MAX_ENDED = 32768, MAX_EXES = 8192 };

struct witness {
    struct witness_setup setup;
    VEC(int) descriptors;
};

/* The kernel wants the rest of the union to be zero, which an initialiser does not promise. */
static union bpf_attr *cleared(union bpf_attr *attr) {
    return memset(attr, 0, sizeof(*attr));
}

static int bpf(enum bpf_cmd command, union bpf_attr *attr) {
    return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static bool on_element(enum bpf_cmd command, int map, uint32_t key, void *value) {
    union bpf_attr attr;
    cleared(&attr)->map_fd = map;
    attr.key = (uintptr_t)&key;
    attr.value = (uintptr_t)value;
    return bpf(command, &attr) == 0;
}

static bool keep(struct witness *witness, int fd, struct error *err) {
    if (fd < 0)
        return fail(err, errno, NULL, "the kernel refuses BPF");
    vec_push(&witness->descriptors, fd);
    return true;
}

static bool make_map(struct witness *witness, int *map, enum bpf_map_type type, size_t value_size,
                     uint32_t entries, struct error *err) {
    union bpf_attr attr;
    cleared(&attr)->map_type = type;
    attr.key_size = sizeof(uint32_t);
    attr.value_size = value_size;
    attr.max_entries = entries;
    return keep(witness, *map = bpf(BPF_MAP_CREATE, &attr), err);
}

/* The program is then the last of the descriptors. */
static bool load(struct witness *witness, enum witness_program program, struct error *err) {
    instruction_vec code;
    bool ok = witness_assemble(&witness->setup, program, &code, err);
    union bpf_attr attr;
    cleared(&attr)->prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    attr.insns = (uintptr_t)code.items;
    attr.insn_cnt = code.len;
    attr.license = (uintptr_t) "GPL"; /* the kernel lets no other read its memory */
    strcpy(attr.prog_name, "trowel_files");
    ok = ok && keep(witness, bpf(BPF_PROG_LOAD, &attr), err);
    vec_free(&code);
    return ok;
}

static bool attach(struct witness *witness, enum witness_program program, const char *tracepoint,
                   struct error *err) {
    if (!load(witness, program, err))
        return false;
    union bpf_attr attr;
    cleared(&attr)->raw_tracepoint.name = (uintptr_t)tracepoint;
    attr.raw_tracepoint.prog_fd = vec_last(&witness->descriptors);
    return keep(witness, bpf(BPF_RAW_TRACEPOINT_OPEN, &attr), err);
}

static bool find_pid_namespace(struct witness *witness, struct error *err) {
    if (!load(witness, WITNESS_PID_LEVEL, err))
        return false;
    struct stat status;
    union bpf_attr attr;
    cleared(&attr)->test.prog_fd = vec_last(&witness->descriptors);
    if (bpf(BPF_PROG_TEST_RUN, &attr) != 0 || stat("/proc/self/ns/pid", &status) != 0)
        return fail(err, errno, NULL, "cannot find our pid namespace");
    witness->setup.pid_level = attr.test.retval;
    witness->setup.pid_namespace = status.st_ino;
    return true;
}

static bool make_maps(struct witness *w, bool with_exe, struct error *err) {
    struct witness_setup *s = &w->setup;
    size_t exe_size = sizeof(struct exe_names);
    return make_map(w, &s->running, BPF_MAP_TYPE_HASH, sizeof(uint32_t), MAX_RUNNING, err) &&
           make_map(w, &s->ended, BPF_MAP_TYPE_LRU_HASH, sizeof(struct ended_process), MAX_ENDED,
                    err) &&
           (!with_exe || (make_map(w, &s->exes, BPF_MAP_TYPE_LRU_HASH, exe_size, MAX_EXES, err) &&
                          make_map(w, &s->blank, BPF_MAP_TYPE_ARRAY, exe_size, 1, err)));
}

struct witness *witness_open(bool confined, bool with_exe, struct error *err) {
    struct witness *witness = xcalloc(1, sizeof(*witness));
    struct kernel_btf *btf = kernel_btf_new(getenv("BPFTRACE_BTF"));
    witness->setup = (struct witness_setup){-1, -1, -1, -1, confined, .btf = btf};
    bool ok = kernel_btf_open(btf, err) && find_pid_namespace(witness, err) &&
              make_maps(witness, with_exe, err) &&
              attach(witness, WITNESS_EXIT, "sched_process_exit", err) &&
              attach(witness, WITNESS_FORK, "sched_process_fork", err) &&
              (!with_exe || attach(witness, WITNESS_EXEC, "sched_process_exec", err));
    kernel_btf_free(btf);
    witness->setup.btf = NULL;
    if (!ok) {
        witness_close(witness);
        return NULL;
    }
    witness_follow(witness, (pid_t)WITNESS_FULL_KEY, 0);
    return witness;
}

void witness_close(struct witness *witness) {
    if (!witness)
        return;
    vec_each (fd, &witness->descriptors)
        close(*fd);
    vec_free(&witness->descriptors);
    free(witness);
}

void witness_follow(struct witness *witness, pid_t pid, pid_t parent) {
    on_element(BPF_MAP_UPDATE_ELEM, witness->setup.running, pid, &parent);
}

bool witness_running(const struct witness *witness, pid_t pid, pid_t *parent) {
    return on_element(BPF_MAP_LOOKUP_ELEM, witness->setup.running, pid, parent);
}

bool witness_was_full(const struct witness *witness) {
    pid_t full = 0;
    return witness_running(witness, (pid_t)WITNESS_FULL_KEY, &full) && full;
}

bool witness_ended(const struct witness *witness, struct file_process *process) {
    struct ended_process ended = {0};
    if (!on_element(BPF_MAP_LOOKUP_ELEM, witness->setup.ended, process->pid, &ended))
        return false;
    process->parent = (pid_t)ended.parent;
    process->uid = ended.uid;
    process->gid = ended.gid;
    memcpy(process->comm, ended.comm, sizeof(process->comm) - 1);
    return true;
}

char *witness_exe(const struct witness *witness, pid_t pid) {
    struct exe_names exe = {0};
    if (!on_element(BPF_MAP_LOOKUP_ELEM, witness->setup.exes, pid, &exe) || !exe.complete ||
        !exe.length || exe.length > sizeof(exe.names))
        return NULL;
    struct strbuf path = {0};
    for (size_t end = exe.length; end;) {
        const char *before = memrchr(exe.names, '\0', end - 1);
        size_t start = before ? before + 1 - exe.names : 0;
        strbuf_putc(&path, '/');
        strbuf_add(&path, exe.names + start, end - 1 - start);
        end = start;
    }
    return strbuf_take(&path);
}
