#include "sym/processes.h"

#include "base/hashmap.h"
#include "sym/procfs.h"
#include "sys/clock.h"
#include "sys/privilege.h"

#include <stdio.h>
#include <unistd.h>

enum { MAX_FORMER_MAPPINGS = 2048, THREAD_NAME_SIZE = 64 };
#define RELOAD_INTERVAL_NS (100 * NS_PER_MS)

typedef VEC(struct mapping) mapping_vec;

/* A thread; the first of a process also holds the mappings. */
struct task {
    pid_t id, pid;
    bool was_gone; /* at the last processes_forget_ended */
    char name[THREAD_NAME_SIZE];
    mapping_vec mappings; /* in order, without overlaps */
    mapping_vec former;   /* the oldest first */
    uint64_t loaded_at;
};

struct processes {
    enum processes_source source;
    struct hashmap tasks, modules_by_id, builds_by_path;
    module_vec modules;
    struct task *recent;
    const char *symfs;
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
    vec_free(&task->mappings);
    vec_free(&task->former);
    free(task);
}

void processes_free(struct processes *all) {
    if (!all)
        return;
    hashmap_each (entry, &all->tasks)
        free_task(entry->value);
    hashmap_each (entry, &all->builds_by_path)
        free(entry->value);
    vec_each (module, &all->modules)
        module_free(*module);
    hashmap_free(&all->tasks);
    hashmap_free(&all->modules_by_id);
    hashmap_free(&all->builds_by_path);
    vec_free(&all->modules);
    free(all);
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

/* Modules */

static enum module_kind kind_of(const char *path) {
    if (streq(path, "[vdso]"))
        return MODULE_VDSO;
    if (starts_with(path, "/tmp/perf-") && ends_with(path, ".map") && !strchr(path + 5, '/'))
        return MODULE_JIT;
    return starts_with(path, "[kernel.kallsyms]") ? MODULE_KERNEL : MODULE_FILE;
}

static char *module_key(const struct module_id *id) {
    char hex[BUILD_ID_TEXT];
    return xasprintf("%.40s %lx %s", build_id_text(&id->build_id, hex),
                     id->build_id.size ? 0 : id->inode, id->path);
}

struct module *processes_module(struct processes *all, const struct module_id *id) {
    char *key = module_key(id);
    struct hashmap_entry *entry = hashmap_entry(&all->modules_by_id, key, strlen(key));
    free(key);
    if (!entry->value) {
        struct module *module = module_new(id, kind_of(id->path), all->symfs);
        const struct build_id *expected = hashmap_get_str(&all->builds_by_path, id->path);
        if (expected && !id->build_id.size)
            module->id.build_id = *expected;
        vec_push(&all->modules, module);
        entry->value = module;
    }
    return entry->value;
}

/* /proc names a file by its inode and the kernel's records by its build: both must find it. */
static void learn_build(struct processes *all, struct module *module) {
    if (module->id.build_id.size || !module_elf(module) || !elf_build_id(module_elf(module))->size)
        return;
    module->id.build_id = *elf_build_id(module_elf(module));
    char *key = module_key(&module->id);
    hashmap_put_str(&all->modules_by_id, key, module);
    free(key);
}

const module_vec *processes_modules(const struct processes *all) {
    return &all->modules;
}

void processes_expect_build(struct processes *all, const char *path, const struct build_id *id) {
    struct hashmap_entry *entry = hashmap_entry(&all->builds_by_path, path, strlen(path));
    if (!entry->value)
        entry->value = xmalloc(sizeof(*id));
    memcpy(entry->value, id, sizeof(*id));
}

void processes_set_symfs(struct processes *all, const char *folder) {
    all->symfs = folder;
}

/* Mappings */

static void retire(struct processes *all, struct task *task, const struct mapping *mapping) {
    if (all->source != PROCESSES_ON_DEMAND)
        return;
    mapping_vec *former = &task->former;
    if (former->len == MAX_FORMER_MAPPINGS) {
        former->len /= 2;
        memcpy(former->items, former->items + former->len, former->len * sizeof(*mapping));
    }
    vec_push(former, *mapping);
}

static void retire_all(struct processes *all, struct task *task) {
    vec_each (mapping, &task->mappings)
        retire(all, task, mapping);
    task->mappings.len = 0;
}

static size_t first_ending_after(const mapping_vec *mappings, uint64_t address) {
    size_t low = 0, high = mappings->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (mappings->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Puts a mapping over whatever was there, keeping the parts that stick out. */
static void insert(struct processes *all, struct task *task, struct mapping mapping) {
    mapping_vec *mappings = &task->mappings;
    size_t first = first_ending_after(mappings, mapping.start), end = first;
    for (; end < mappings->len && mappings->items[end].start < mapping.end; end++)
        if (mappings->items[end].module != mapping.module)
            retire(all, task, &mappings->items[end]);

    struct mapping pieces[3];
    size_t count = 0, after = mappings->len - end;
    if (first < end && mappings->items[first].start < mapping.start) {
        pieces[count] = mappings->items[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < end && mappings->items[end - 1].end > mapping.end) {
        pieces[count] = mappings->items[end - 1];
        pieces[count].place += mapping.end - pieces[count].start;
        pieces[count++].start = mapping.end;
    }
    for (size_t i = 0; i < count; i++)
        vec_push(mappings, mapping);
    memmove(mappings->items + first + count, mappings->items + end, after * sizeof(mapping));
    memcpy(mappings->items + first, pieces, count * sizeof(mapping));
    mappings->len = first + count + after;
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
    mapping.module = processes_module(all, &id);
    free(path);
    if (mapping.module->kind == MODULE_VDSO)
        mapping.place = 0; /* older kernels give its address here */
    if (all->source != PROCESSES_RECORDED) {
        module_capture(mapping.module, pid, mapping.start, mapping.end);
        learn_build(all, mapping.module);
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

static const struct mapping *find_present(const struct task *task, uint64_t address) {
    size_t at = first_ending_after(&task->mappings, address);
    bool found = at < task->mappings.len && task->mappings.items[at].start <= address;
    return found ? &task->mappings.items[at] : NULL;
}

static const struct mapping *find_ever(const struct task *task, uint64_t address) {
    const struct mapping *found = find_present(task, address);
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
    const struct task *task = task_of(all, pid);
    *count = task->mappings.len;
    return task->mappings.items;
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
    const struct task *task = hashmap_get(&all->tasks, &tid, sizeof(tid));
    return task && task->name[0] ? task->name : NULL;
}

void processes_name_thread(struct processes *all, pid_t pid, pid_t tid, const char *name) {
    struct task *task = task_of(all, tid);
    task->pid = pid;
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

bool mapping_decode(const struct perf_event_header *record, pid_t *pid, struct mapping *mapping,
                    struct module_id *id) {
    struct cursor c = {(const uint8_t *)(record + 1), record->size - sizeof(*record)};
    *pid = (pid_t)cursor_u32(&c);
    cursor_u32(&c);
    *mapping = (struct mapping){.start = cursor_u64(&c)};
    mapping->end = mapping->start + cursor_u64(&c);
    mapping->place = cursor_u64(&c);
    *id = (struct module_id){0};
    if (record->type == PERF_RECORD_MMAP2) {
        struct cursor identity = cursor_part(&c, 24);
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            uint8_t size = cursor_u32(&identity) & 0xff;
            id->build_id.size = MIN(size, 20);
            cursor_read(&identity, id->build_id.bytes, id->build_id.size);
        } else {
            cursor_u64(&identity);
            id->inode = cursor_u64(&identity);
        }
        cursor_u64(&c); /* the protection and the flags */
    }
    id->path = cursor_string(&c);
    return !c.overrun;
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
    task->was_gone = false;
    memmove(task->name, creator->name, THREAD_NAME_SIZE);
    /* perf sets this flag on the records that it makes up for processes that ran already. */
    if (pid == parent_pid || pid != task->id || record->misc & PERF_RECORD_MISC_FORK_EXEC)
        return;
    retire_all(all, task);
    vec_each (mapping, &task_of(all, parent_pid)->mappings)
        vec_push(&task->mappings, *mapping);
}

bool processes_apply(struct processes *all, const struct perf_event_header *record) {
    struct cursor c = {(const uint8_t *)(record + 1), record->size - sizeof(*record)};
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        return apply_mmap(all, record);
    if (record->type == PERF_RECORD_COMM)
        apply_comm(all, record, &c);
    else if (record->type == PERF_RECORD_FORK)
        apply_fork(all, record, &c);
    return !c.overrun;
}

static void mark_used(const mapping_vec *mappings) {
    vec_each (mapping, mappings)
        mapping->module->is_used = true;
}

static void forget_unused_modules(struct processes *all) {
    struct hashmap kept = {0};
    hashmap_each (entry, &all->modules_by_id)
        if (((struct module *)entry->value)->is_used)
            hashmap_put_str(&kept, entry->key, entry->value);
    hashmap_free(&all->modules_by_id);
    all->modules_by_id = kept;
    size_t count = 0;
    vec_each (module, &all->modules) {
        if ((*module)->is_used)
            all->modules.items[count++] = *module;
        else
            module_free(*module);
    }
    all->modules.len = count;
    vec_each (module, &all->modules)
        (*module)->is_used = false;
}

void processes_forget_ended(struct processes *all) {
    vec_each (module, &all->modules)
        (*module)->is_used |= (*module)->kind == MODULE_KERNEL;
    struct hashmap kept = {0};
    hashmap_each (entry, &all->tasks) {
        struct task *task = entry->value;
        /* An EXIT record would not do: it may be lost, or a first thread end before the rest. */
        bool is_gone = getpgid(task->id) < 0 && errno == ESRCH;
        if (is_gone && task->was_gone) {
            free_task(task);
            continue;
        }
        task->was_gone = is_gone;
        mark_used(&task->mappings);
        mark_used(&task->former);
        hashmap_entry(&kept, entry->key, entry->key_len)->value = task;
    }
    hashmap_free(&all->tasks);
    all->tasks = kept;
    all->recent = NULL;
    forget_unused_modules(all);
}

void processes_keep(struct processes *all, pid_t pid) {
    struct task *task = hashmap_get(&all->tasks, &pid, sizeof(pid));
    if (task)
        task->was_gone = false;
}

size_t processes_count(const struct processes *all) {
    return all->tasks.len;
}
