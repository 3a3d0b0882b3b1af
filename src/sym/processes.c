#include "sym/processes.h"

#include "base/hashmap.h"
#include "sym/procfs.h"
#include "sys/child.h"
#include "sys/clock.h"
#include "sys/privilege.h"

#include <stdio.h>
#include <unistd.h>

enum { MAX_FORMER_MAPPINGS = 2048, THREAD_NAME_SIZE = 64 };
/* The bytes that a task takes, with its entry in the table. */
enum { TASK_COST = 256 };
#define RELOAD_INTERVAL_NS (100 * NS_PER_MS)

/* A thread; the first of a process also holds the mappings. */
struct task {
    pid_t id, pid;
    bool was_gone;    /* at the last processes_forget_ended */
    bool has_exited;  /* by its EXIT record */
    bool has_threads; /* that have not; set only within processes_forget_exited */
    char name[THREAD_NAME_SIZE];
    struct mappings mappings;
    mapping_vec former; /* the oldest first */
    uint64_t loaded_at;
};

struct processes {
    enum processes_source source;
    struct hashmap tasks;
    struct module_set modules;
    struct task *recent;
    size_t mapping_slots; /* in the `mappings` of all tasks */
    bool was_denied;
    void (*catch_up)(void *context);
    void *catch_up_context;
};

struct processes *processes_new(enum processes_source source) {
    struct processes *all = xcalloc(1, sizeof(*all));
    all->source = source;
    return all;
}

static void free_task(struct task *task) {
    mappings_free(&task->mappings);
    vec_free(&task->former);
    free(task);
}

void processes_free(struct processes *all) {
    if (!all)
        return;
    hashmap_each (entry, &all->tasks)
        free_task(entry->value);
    hashmap_free(&all->tasks);
    module_set_free(&all->modules);
    free(all);
}

struct module_set *processes_modules(struct processes *all) {
    return &all->modules;
}

static struct task *find_task(const struct processes *all, pid_t id) {
    return hashmap_get(&all->tasks, &id, sizeof(id));
}

static struct task *task_of(struct processes *all, pid_t id) {
    if (all->recent && all->recent->id == id)
        return all->recent;
    struct hashmap_entry *entry = hashmap_entry(&all->tasks, &id, sizeof(id));
    if (!entry->value) {
        entry->value = xcalloc(1, sizeof(struct task));
        ((struct task *)entry->value)->id = id;
    }
    return all->recent = entry->value;
}

/* Mappings */

/* What is shared counts for each, as each may come to need a copy. */
static size_t slots_of(const struct task *task) {
    return task->mappings.settled.cap + task->mappings.recent.cap;
}

static const mapping_vec *list_mappings(struct processes *all, struct task *task) {
    all->mapping_slots -= slots_of(task);
    const mapping_vec *list = mappings_list(&task->mappings);
    all->mapping_slots += slots_of(task);
    return list;
}

static void trim_former(mapping_vec *former) {
    if (former->len <= MAX_FORMER_MAPPINGS)
        return;
    size_t kept = MAX_FORMER_MAPPINGS / 2;
    memcpy(former->items, former->items + former->len - kept, kept * sizeof(*former->items));
    former->len = kept;
}

static void retire_all(struct processes *all, struct task *task) {
    const mapping_vec *list = list_mappings(all, task);
    for (size_t i = 0; all->source == PROCESSES_ON_DEMAND && i < list->len; i++) {
        vec_push(&task->former, list->items[i]);
        trim_former(&task->former);
    }
    all->mapping_slots -= slots_of(task);
    mappings_free(&task->mappings);
}

static void insert(struct processes *all, struct task *task, struct mapping mapping) {
    if (all->source == PROCESSES_ON_DEMAND) {
        mappings_under(&task->mappings, &mapping, &task->former);
        trim_former(&task->former);
    }
    all->mapping_slots -= slots_of(task);
    mappings_insert(&task->mappings, mapping);
    all->mapping_slots += slots_of(task);
}

static bool is_anonymous(const char *path) {
    static const char prefixes[][16] = {"//anon", "/dev/zero", "/anon_hugepage", "[heap]",
                                        "[stack", "[anon",     "/SYSV"};
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (starts_with(path, prefixes[i]))
            return true;
    return !*path;
}

static void add_mapping(struct processes *all, pid_t pid, struct mapping mapping,
                        struct module_id id) {
    if (mapping.end <= mapping.start)
        return;
    /* .NET keeps its JIT code in a memfd that it maps twice. */
    bool is_jit = is_anonymous(id.path) || starts_with(id.path, "/memfd:doublemapper");
    char *path =
        is_jit ? xasprintf("/tmp/perf-%d.map", pid) : xstrndup(id.path, proc_path_length(id.path));
    if (is_jit) {
        id = (struct module_id){0};
        mapping.place = mapping.start;
    }
    id.path = streq(path, "[vdso]") && mapping.end <= UINT32_MAX ? "[vdso32]" : path;
    mapping.module = module_set_get(&all->modules, &id);
    free(path);
    if (mapping.module->kind == MODULE_VDSO)
        mapping.place = 0; /* older kernels give its address here */
    if (all->source != PROCESSES_RECORDED) {
        module_capture(mapping.module, pid, mapping.start, mapping.end);
        module_set_learn_build(&all->modules, mapping.module);
    }
    insert(all, task_of(all, pid), mapping);
}

bool processes_load(struct processes *all, pid_t pid) {
    struct arena arena = {0};
    proc_mapping_vec found = {0};
    bool ok = proc_read_mappings(pid, &arena, &found);
    if (!ok && errno == EACCES && !all->was_denied && !has_capability(CAP_SYS_PTRACE)) {
        notice("other users' code cannot be named: that needs root or CAP_SYS_PTRACE");
        all->was_denied = true;
    }
    task_of(all, pid)->loaded_at = clock_ns(CLOCK_MONOTONIC);
    vec_each (each, &found)
        if (each->is_executable)
            add_mapping(all, pid, (struct mapping){each->start, each->end, each->offset},
                        (struct module_id){each->path, .inode = each->inode});
    arena_free(&arena);
    return ok;
}

static const struct mapping *find_ever(const struct task *task, uint64_t address) {
    const struct mapping *found = mappings_find(&task->mappings, address);
    for (size_t i = task->former.len; !found && i-- > 0;)
        if (address >= task->former.items[i].start && address < task->former.items[i].end)
            found = &task->former.items[i];
    return found;
}

const struct mapping *processes_mapping(struct processes *all, pid_t pid, uint64_t address) {
    struct task *task = task_of(all, pid);
    const struct mapping *found = find_ever(task, address);
    if (found || all->source != PROCESSES_ON_DEMAND)
        return found;
    if (all->catch_up)
        all->catch_up(all->catch_up_context);
    if (!find_ever(task, address) &&
        clock_ns(CLOCK_MONOTONIC) - task->loaded_at > RELOAD_INTERVAL_NS)
        processes_load(all, pid);
    return find_ever(task, address);
}

const struct mapping *processes_mappings(struct processes *all, pid_t pid, size_t *count) {
    const mapping_vec *list = list_mappings(all, task_of(all, pid));
    *count = list->len;
    return list->items;
}

struct location processes_locate(struct processes *all, pid_t pid, uint64_t address,
                                 bool is_return_address) {
    const struct mapping *mapping = processes_mapping(all, pid, address - is_return_address);
    if (!mapping)
        return (struct location){.place = address};
    struct location at = {mapping->module, address - mapping->start + mapping->place};
    at.symbol = module_symbol_at(at.module, at.place - is_return_address);
    at.offset = at.place - at.symbol.start;
    return at;
}

void processes_on_miss(struct processes *all, void (*catch_up)(void *context), void *context) {
    all->catch_up = catch_up;
    all->catch_up_context = context;
}

/* Threads and records */

const char *processes_thread_name(struct processes *all, pid_t tid) {
    const struct task *task = find_task(all, tid);
    return task && task->name[0] ? task->name : NULL;
}

void processes_name_thread(struct processes *all, pid_t pid, pid_t tid, const char *name) {
    struct task *task = task_of(all, tid);
    task->pid = pid;
    task->has_exited = false; /* a thread that calls exec takes the id of the first */
    snprintf(task->name, THREAD_NAME_SIZE, "%s", name);
}

void processes_each_thread(struct processes *all,
                           void (*visit)(void *context, pid_t pid, pid_t tid, const char *name),
                           void *context) {
    VEC(const struct task *) named = {0}; /* as `visit` may add tasks */
    hashmap_each (entry, &all->tasks)
        if (((const struct task *)entry->value)->name[0])
            vec_push(&named, entry->value);
    vec_each (task, &named)
        visit(context, (*task)->pid, (*task)->id, (*task)->name);
    vec_free(&named);
}

static bool apply_mmap(struct processes *all, const struct perf_event_header *record) {
    pid_t pid;
    struct mapping mapping;
    struct module_id id;
    if (!mapping_decode(record, &pid, &mapping, &id))
        return false;
    bool is_user = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL;
    if (is_user && !(record->misc & PERF_RECORD_MISC_MMAP_DATA))
        add_mapping(all, pid, mapping, id);
    return true;
}

static void apply_comm(struct processes *all, const struct perf_event_header *record,
                       struct cursor *c) {
    pid_t pid = (pid_t)cursor_u32(c), tid = (pid_t)cursor_u32(c);
    processes_name_thread(all, pid, tid, cursor_string(c));
    /* Until exec returns, a sample still shows the old program's registers, and in step nothing
     * remembers former mappings. So there they stay until they are mapped over. */
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC && all->source == PROCESSES_ON_DEMAND)
        retire_all(all, task_of(all, pid));
}

static void apply_fork(struct processes *all, const struct perf_event_header *record,
                       struct cursor *c) {
    pid_t pid = (pid_t)cursor_u32(c), parent_pid = (pid_t)cursor_u32(c);
    struct task *task = task_of(all, (pid_t)cursor_u32(c));
    struct task *creator = task_of(all, (pid_t)cursor_u32(c));
    task->pid = pid;
    task->was_gone = task->has_exited = false;
    memmove(task->name, creator->name, THREAD_NAME_SIZE);
    /* perf sets this flag on the records that it makes up for processes that ran already. */
    if (pid == parent_pid || pid != task->id || record->misc & PERF_RECORD_MISC_FORK_EXEC)
        return;
    retire_all(all, task);
    mappings_inherit(&task->mappings, &task_of(all, parent_pid)->mappings);
    all->mapping_slots += slots_of(task);
}

static void apply_exit(struct processes *all, struct cursor *c) {
    cursor_u64(c); /* the process and its parent */
    struct task *task = find_task(all, (pid_t)cursor_u32(c));
    if (task && !c->overrun)
        task->has_exited = true;
}

bool processes_apply(struct processes *all, const struct perf_event_header *record) {
    struct cursor c = record_body(record);
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        return apply_mmap(all, record);
    if (record->type == PERF_RECORD_COMM)
        apply_comm(all, record, &c);
    else if (record->type == PERF_RECORD_FORK)
        apply_fork(all, record, &c);
    else if (record->type == PERF_RECORD_EXIT)
        apply_exit(all, &c);
    return !c.overrun;
}

/* Forgetting */

static void drop_tasks(struct processes *all, bool (*may_go)(struct task *task)) {
    struct hashmap kept = {0};
    hashmap_each (entry, &all->tasks) {
        struct task *task = entry->value;
        if (may_go(task)) {
            all->mapping_slots -= slots_of(task);
            free_task(task);
        } else {
            hashmap_entry(&kept, entry->key, entry->key_len)->value = task;
        }
    }
    hashmap_free(&all->tasks);
    all->tasks = kept;
    all->recent = NULL;
}

/* An EXIT record would not do: it may be lost. */
static bool is_gone_again(struct task *task) {
    bool was_gone = task->was_gone;
    task->was_gone = !process_exists(task->id);
    return was_gone && task->was_gone;
}

static void mark_used(const mapping_vec *mappings) {
    vec_each (mapping, mappings)
        mapping->module->is_used = true;
}

void processes_forget_ended(struct processes *all) {
    drop_tasks(all, is_gone_again);
    hashmap_each (entry, &all->tasks) {
        mark_used(list_mappings(all, entry->value));
        mark_used(&((struct task *)entry->value)->former);
    }
    module_set_sweep(&all->modules);
}

static bool has_wholly_exited(struct task *task) {
    bool had_threads = task->has_threads;
    task->has_threads = false;
    return task->has_exited && !had_threads;
}

/* A first thread holds the mappings, and may exit before the rest. */
void processes_forget_exited(struct processes *all) {
    hashmap_each (entry, &all->tasks) {
        const struct task *task = entry->value;
        struct task *first = task->has_exited ? NULL : find_task(all, task->pid);
        if (first)
            first->has_threads = true;
    }
    drop_tasks(all, has_wholly_exited);
}

void processes_keep(struct processes *all, pid_t pid) {
    struct task *task = find_task(all, pid);
    if (task)
        task->was_gone = false;
}

size_t processes_count(const struct processes *all) {
    return all->tasks.len;
}

size_t processes_size(const struct processes *all) {
    return all->tasks.len * TASK_COST + all->mapping_slots * sizeof(struct mapping) +
           all->modules.size;
}
