/* Decides how each map is kept. */
#include "lower/lowerer.h"

#include "lang/labels.h"

enum {
    CACHE_LINE = 64,
    MAX_GLOBALS = 1 << 28,
    MOST_PREALLOCATED = 64 << 20,
    ELEMENT_OVERHEAD = 64
};

uint32_t reserve_globals(struct assembly *a, uint64_t size) {
    uint32_t offset = align_up(a->globals_size, size >= CACHE_LINE ? CACHE_LINE : 8);
    if (offset + size > MAX_GLOBALS)
        compile_error(a->compiler, (struct span){0}, NULL,
                      "The script's maps and constants take more than %d bytes", MAX_GLOBALS);
    a->globals_size = offset + size;
    return offset;
}

/* How the programs, taken together, use one map. */
struct usage {
    unsigned by_events, by_engine, by_anyone; /* `enum map_access`; by the engine while tracing */
    unsigned before_end;
    const struct program *writer; /* the last event program that writes */
    size_t writes;                /* in how many places it does */
    bool has_several_writers, may_burst, is_sampled;
};

static void note_use(struct usage *usage, const struct program *program,
                     const struct map_use *use) {
    enum provider provider = program->variant->provider;
    usage->by_anyone |= use->access;
    usage->before_end |= provider == PROVIDER_END ? 0 : use->access;
    if (program->kind == PROGRAM_DRIVEN) {
        usage->by_engine |= runs_while_tracing(program) ? use->access : 0;
        return;
    }
    usage->by_events |= use->access;
    if (!(use->access & (MAP_ASSIGN | MAP_ACCUMULATE)))
        return;
    /* A probe in user code can be preempted by another firing of itself. */
    usage->has_several_writers |= (usage->writer && usage->writer != program) ||
                                  provider_in(provider, IN_USER_CODE | IN(ITER));
    usage->writes = usage->writer == program ? usage->writes + 1 : 1;
    usage->writer = program;
    usage->is_sampled |= is_sampler(program) || program->variant->uses & USES_UNWINDER;
    bool has_interrupts_on = provider_in(provider, IN_USER_CODE | IN(ITER)) ||
                             streq(program->points.items[0].target, "syscalls");
    usage->may_burst |= !has_interrupts_on && (use->in_loop || usage->writes > 2);
}

static uint32_t bucket_count(const struct type *value) {
    const int64_t *p = value->parameters;
    if (value->kind != TYPE_AGGREGATE || value->aggregate < AGGREGATE_HIST)
        return 0;
    if (value->aggregate == AGGREGATE_HIST)
        return 1 + ((65 - p[0]) << p[0]);
    return value->aggregate == AGGREGATE_LHIST ? (p[1] - p[0]) / p[2] + 2 : p[1];
}

static uint32_t element_size(const struct type *value) {
    if (value->kind != TYPE_AGGREGATE)
        return MAX(type_stored_size(value), 8);
    if (value->aggregate == AGGREGATE_TSERIES)
        return sizeof(struct tseries_sample);
    return value->aggregate >= AGGREGATE_MIN && value->aggregate <= AGGREGATE_STATS ? 16 : 8;
}

/* Memory is taken as keys arrive, from a small reserve that is refilled by an interrupt. A probe
 * that adds many keys with interrupts off would exhaust it, so its map gets all at once. */
static uint32_t add_hash_map(struct assembly *a, const struct map *map, const struct usage *usage) {
    const struct map_layout *layout = map->layout;
    struct kernel_map hash = {map->name,          BPF_MAP_TYPE_HASH, map_hash_key_size(layout),
                              layout->value_size, BPF_F_NO_PREALLOC, layout->capacity};
    uint64_t size =
        (uint64_t)hash.max_entries * (hash.key_size + hash.value_size + ELEMENT_OVERHEAD);
    bool is_lru = map->declaration && strstr(map->declaration->kind, "lru") && map->key;
    if (is_lru)
        hash.type = BPF_MAP_TYPE_LRU_HASH;
    if (is_lru || hash.max_entries == 1 || (usage->may_burst && size <= MOST_PREALLOCATED))
        hash.flags = 0;
    vec_push_in(a->compiler->arena, &a->object->kernel_maps, hash);
    return a->object->kernel_maps.len - 1;
}

static int count_inboxes(const struct assembly *a, const struct map_layout *map,
                         const struct usage *usage) {
    unsigned commands = MAP_PRINT | MAP_CLEAR,
             while_tracing = usage->by_engine | (usage->by_events & commands);
    bool only_accumulated = (usage->by_events & ~commands) == MAP_ACCUMULATE;
    if (!only_accumulated ||
        (map->value->kind == TYPE_AGGREGATE && map->value->aggregate == AGGREGATE_TSERIES))
        return 0;
    if (map->is_sent || while_tracing & (MAP_CLEAR | MAP_ASSIGN | MAP_DELETE))
        return 2;
    return !map->is_cell || !a->object->settings.fast_paths ? 0 : while_tracing ? 2 : 1;
}

/* A hash map's buckets are allocated at once, which shows in the time to start. So by default
 * there are half as many where a key only names a task, a CPU or a probe. */
static uint32_t capacity_of(const struct settings *settings, const struct map *map) {
    if (map->declaration)
        return map->declaration->size;
    bool is_chosen = settings->compat || settings_was_given(settings, "max_map_keys");
    return settings->max_map_keys / (is_chosen || map->has_open_keys ? 1 : 2);
}

/* A start time, a flag or a pointer is there to be read back, or belongs to one thread. */
static bool is_scratch(const struct map *map, const struct usage *usage) {
    unsigned access = usage->by_anyone;
    if (map->name[1] == '_')
        return true;
    if (map->value->kind == TYPE_AGGREGATE || access & MAP_PRINT)
        return false;
    return access & MAP_READ ||
           (access & MAP_ASSIGN &&
            (access & MAP_DELETE || (map->key && !map->has_other_keys_than_tid)));
}

static bool is_metric(const struct assembly *a, const struct map *map, const struct usage *usage) {
    const struct type *value = map->value;
    bool is_number = value->kind == TYPE_AGGREGATE
                         ? value->aggregate != AGGREGATE_TSERIES
                         : value->kind == TYPE_INTEGER || value->kind == TYPE_BOOL;
    return a->compiler->options->exports && is_number && !is_scratch(map, usage) &&
           !(map->key && (type_holds(map->key, TYPE_USTACK) || type_holds(map->key, TYPE_KSTACK)));
}

static struct map_layout *shape_map(struct assembly *a, const struct map *map,
                                    const struct usage *usage) {
    const struct type *value = map->value;
    bool is_aggregate = value->kind == TYPE_AGGREGATE,
         is_series = is_aggregate && value->aggregate == AGGREGATE_TSERIES;
    struct map_layout *layout = arena_new(a->compiler->arena, struct map_layout);
    *layout = (struct map_layout){
        map->name,
        map->key,
        value,
        /* A string in a cell could be torn by two writers, where a hash map replaces it whole. */
        .is_cell = !map->key && (type_is_scalar(value) || (is_aggregate && !is_series)),
        .key_size = map->key ? type_stored_size(map->key) : 0,
        .value_size = element_size(value),
        .bucket_count = bucket_count(value),
        .capacity = capacity_of(&a->object->settings, map),
        .merges_by_maximum = is_aggregate && (value->aggregate == AGGREGATE_MIN ||
                                              value->aggregate == AGGREGATE_MAX),
    };
    layout->labels = key_labels(a->compiler->arena, map);
    layout->is_scratch = is_scratch(map, usage);
    layout->has_sum = layout->bucket_count && is_metric(a, map, usage);
    layout->bucket_count += layout->has_sum;
    if (layout->is_cell && layout->bucket_count)
        layout->value_size *= layout->bucket_count;
    if (!map->key)
        layout->capacity =
            is_series ? MIN((uint64_t)layout->bucket_count * a->object->cpu_count, MAX_MAP_KEYS)
                      : 1;
    return layout;
}

static bool suits_thread_table(const struct assembly *a, const struct map *map,
                               const struct usage *usage) {
    const struct settings *settings = &a->object->settings;
    return settings->fast_paths && map->key && !map->has_other_keys_than_tid &&
           type_is_scalar(map->value) && usage->by_events &&
           !(usage->by_anyone & (MAP_ACCUMULATE | MAP_ITERATE | MAP_LENGTH)) && !map->declaration &&
           !settings->compat && !settings_was_given(settings, "max_map_keys");
}

static void place_map(struct assembly *a, struct map *map, const struct usage *usage) {
    struct map_layout *layout = map->layout;
    bool is_unwound = map->key && type_holds(map->key, TYPE_USTACK) && usage->is_sampled;
    layout->is_sent = is_unwound;
    layout->inbox_count = count_inboxes(a, layout, usage);
    layout->is_sent &= layout->inbox_count > 0;
    layout->has_one_writer = !usage->has_several_writers;
    for (int copy = 0; copy <= layout->inbox_count; copy++) {
        uint32_t *block_size = &a->object->cpu_block_size, cell_size = 8 + layout->value_size;
        if (!layout->is_cell)
            layout->copies[copy] = add_hash_map(a, map, usage);
        else
            layout->copies[copy] =
                copy ? (*block_size += cell_size) - cell_size : reserve_globals(a, cell_size);
    }
    if (layout->inbox_count == 2) {
        layout->selector = reserve_globals(a, 8);
        layout->refused = reserve_globals(a, 8);
    }
    if (usage->by_anyone & MAP_LENGTH &&
        a->object->kernel_maps.items[layout->copies[0]].type == BPF_MAP_TYPE_HASH)
        layout->length = reserve_globals(a, 8);
    if (suits_thread_table(a, map, usage)) {
        layout->overflowed = reserve_globals(a, 8);
        layout->thread_table = reserve_globals(a, THREAD_SLOTS * sizeof(struct thread_slot));
    }
}

static void export_map(struct assembly *a, const struct map *map, struct usage usage) {
    struct map_layout *layout = map->layout;
    layout->exported = layout;
    if (map->value->kind != TYPE_AGGREGATE || layout->merges_by_maximum ||
        !(usage.before_end & (MAP_CLEAR | MAP_DELETE | MAP_ASSIGN)))
        return;
    struct map twin = *map;
    usage.by_events &= MAP_ACCUMULATE;
    usage.by_anyone = MAP_ACCUMULATE;
    usage.by_engine = MAP_PRINT;
    layout->exported = twin.layout = shape_map(a, map, &usage);
    place_map(a, &twin, &usage);
}

static void place_inboxes(const struct object *object, struct map_layout *map) {
    for (int copy = 1; map->is_cell && copy <= map->inbox_count; copy++)
        map->copies[copy] += object->cpu_blocks;
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(struct map_layout *const *)a)->name, (*(struct map_layout *const *)b)->name);
}

void plan_maps(struct assembly *a, const struct checked_script *script) {
    struct arena *arena = a->compiler->arena;
    struct object *object = a->object;
    struct hashmap usages = {.arena = arena};
    vec_each (map, &script->maps)
        hashmap_put_str(&usages, (*map)->name, arena_new(arena, struct usage));
    vec_each (program, &object->programs)
        vec_each (use, &program->variant->map_uses)
            note_use(hashmap_get_str(&usages, use->map->name), program, use);

    object->cpu_block_size = sizeof(struct cpu_control);
    vec_each (map, &script->maps) {
        struct usage *usage = hashmap_get_str(&usages, (*map)->name);
        if (!usage->by_anyone)
            continue;
        usage->by_engine |= a->compiler->options->exports ? MAP_PRINT : 0;
        (*map)->layout = shape_map(a, *map, usage);
        place_map(a, *map, usage);
        if (is_metric(a, *map, usage))
            export_map(a, *map, *usage);
        vec_push_in(arena, &object->maps, (*map)->layout);
    }
    vec_sort(&object->maps, compare_names);
    object->cpu_block_size = align_up(object->cpu_block_size, CACHE_LINE);
    object->cpu_blocks = reserve_globals(a, (uint64_t)object->cpu_block_size * object->cpu_count);
    vec_each (map, &object->maps) {
        place_inboxes(object, *map);
        if ((*map)->exported && (*map)->exported != *map)
            place_inboxes(object, (*map)->exported);
    }
}
