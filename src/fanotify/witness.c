#include "fanotify/witness.h"

#include "fanotify/witness_programs.h"

enum { MAX_RUNNING = 32768, MAX_ENDED = 32768, MAX_EXES = 8192 };

static bool look_up(const struct witness *witness, int map, pid_t pid, void *value) {
    return bpf_map_lookup_elem(witness->kit.maps.items[map], &pid, value) == 0;
}

static void make_maps(struct witness *w) {
    w->running = kit_map(&w->kit, BPF_MAP_TYPE_HASH, sizeof(uint32_t), MAX_RUNNING);
    w->ended = kit_map(&w->kit, BPF_MAP_TYPE_LRU_HASH, sizeof(struct ended_process), MAX_ENDED);
    if (!w->with_exe)
        return;
    w->exes = kit_map(&w->kit, BPF_MAP_TYPE_LRU_HASH, EXE_SIZE, MAX_EXES);
    w->blank = kit_map(&w->kit, BPF_MAP_TYPE_ARRAY, EXE_SIZE, 1);
}

struct witness *witness_open(bool confined, bool with_exe, struct error *err) {
    struct witness *witness = xmalloc(sizeof(*witness));
    *witness = (struct witness){.confined = confined, .with_exe = with_exe};
    if (kit_open(&witness->kit, "trowel_files", err)) {
        make_maps(witness);
        witness_attach(witness);
        kit_done(&witness->kit);
    }
    if (!witness->kit.ok) {
        witness_close(witness);
        return NULL;
    }
    witness_follow(witness, (pid_t)WITNESS_FULL_KEY, 0);
    return witness;
}

void witness_close(struct witness *witness) {
    if (witness)
        kit_close(&witness->kit);
    free(witness);
}

void witness_follow(struct witness *witness, pid_t pid, pid_t parent) {
    bpf_map_update_elem(witness->kit.maps.items[witness->running], &pid, &parent, BPF_ANY);
}

bool witness_running(const struct witness *witness, pid_t pid, pid_t *parent) {
    return look_up(witness, witness->running, pid, parent);
}

bool witness_was_full(const struct witness *witness) {
    pid_t full = 0;
    return witness_running(witness, (pid_t)WITNESS_FULL_KEY, &full) && full;
}

bool witness_ended(const struct witness *witness, struct file_process *process) {
    struct ended_process ended = {0};
    if (!look_up(witness, witness->ended, process->pid, &ended))
        return false;
    process->parent = (pid_t)ended.parent;
    process->uid = ended.uid;
    process->gid = ended.gid;
    memcpy(process->comm, ended.comm, sizeof(process->comm) - 1);
    return true;
}

static void put_name(struct strbuf *out, const char *name, size_t len) {
    strbuf_add(out, name, len);
}

char *witness_exe(const struct witness *witness, pid_t pid) {
    struct path_walk *walk = xcalloc(1, EXE_SIZE);
    struct strbuf path = {0};
    if (witness->with_exe && look_up(witness, witness->exes, pid, walk) && walk->is_complete &&
        walk->length <= EXE_ROOM + PATH_NAME_ROOM)
        path_walk_text(walk, put_name, &path);
    free(walk);
    return path.data;
}
