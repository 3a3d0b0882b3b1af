#include "perf/event_names.h"

#include <stdio.h>

#define HARDWARE(name, alias, config)                                                              \
    { name, alias, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config }
#define SOFTWARE(name, alias, config)                                                              \
    { name, alias, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config }

static const struct generic_event fixed[] = {
    HARDWARE("branch-instructions", "branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", "", BRANCH_MISSES),
    HARDWARE("bus-cycles", "", BUS_CYCLES),
    HARDWARE("cache-misses", "", CACHE_MISSES),
    HARDWARE("cache-references", "", CACHE_REFERENCES),
    HARDWARE("cpu-cycles", "cycles", CPU_CYCLES),
    HARDWARE("instructions", "", INSTRUCTIONS),
    HARDWARE("ref-cycles", "", REF_CPU_CYCLES),
    HARDWARE("stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND),
    HARDWARE("stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
    SOFTWARE("alignment-faults", "", ALIGNMENT_FAULTS),
    SOFTWARE("bpf-output", "", BPF_OUTPUT),
    SOFTWARE("cgroup-switches", "", CGROUP_SWITCHES),
    SOFTWARE("context-switches", "cs", CONTEXT_SWITCHES),
    SOFTWARE("cpu-clock", "", CPU_CLOCK),
    SOFTWARE("cpu-migrations", "migrations", CPU_MIGRATIONS),
    SOFTWARE("dummy", "", DUMMY),
    SOFTWARE("emulation-faults", "", EMULATION_FAULTS),
    SOFTWARE("major-faults", "", PAGE_FAULTS_MAJ),
    SOFTWARE("minor-faults", "", PAGE_FAULTS_MIN),
    SOFTWARE("page-faults", "faults", PAGE_FAULTS),
    SOFTWARE("task-clock", "", TASK_CLOCK),
    {"duration_time", "", TOOL_EVENT_TYPE, TOOL_DURATION},
    {"user_time", "", TOOL_EVENT_TYPE, TOOL_USER_TIME},
    {"system_time", "", TOOL_EVENT_TYPE, TOOL_SYSTEM_TIME},
};

/* In the order of the kernel's numbers. Each cache has some of load, store and prefetch. */
static const struct {
    char name[10], operations[4];
} caches[] = {{"L1-dcache", "lsp"}, {"L1-icache", "lp"}, {"LLC", "lsp"}, {"dTLB", "lsp"},
              {"iTLB", "l"},        {"branch", "l"},     {"node", "lsp"}};
static const char accesses[][2][16] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

generic_event_vec generic_events(struct arena *arena) {
    generic_event_vec all = {0};
    for (size_t i = 0; i < ARRAY_LEN(fixed); i++)
        vec_push_in(arena, &all, fixed[i]);
    for (size_t cache = 0; cache < ARRAY_LEN(caches); cache++) {
        for (size_t op = 0; op < ARRAY_LEN(accesses); op++) {
            for (size_t miss = 0; miss < 2 && strchr(caches[cache].operations, *accesses[op][0]);
                 miss++) {
                struct generic_event event = {"", "", PERF_TYPE_HW_CACHE,
                                              cache | op << 8 | miss << 16};
                snprintf(event.name, sizeof(event.name), "%.10s-%.16s", caches[cache].name,
                         accesses[op][miss]);
                vec_push_in(arena, &all, event);
            }
        }
    }
    return all;
}

bool generic_event_find(const char *name, struct generic_event *out) {
    for (size_t i = 0; *name && i < ARRAY_LEN(fixed); i++) {
        if (streq(name, fixed[i].name) || streq(name, fixed[i].alias)) {
            *out = fixed[i];
            return true;
        }
    }
    struct arena arena = {0};
    generic_event_vec all = generic_events(&arena);
    bool found = false;
    for (size_t i = 0; i < all.len && !found; i++)
        if ((found = strcasecmp(name, all.items[i].name) == 0))
            *out = all.items[i];
    arena_free(&arena);
    return found;
}

const char *event_name_from_attr(const struct perf_event_attr *attr, struct arena *arena) {
    const char *side = attr->exclude_kernel == attr->exclude_user ? ""
                       : attr->exclude_kernel                     ? ":u"
                                                                  : ":k";
    generic_event_vec all = generic_events(arena);
    vec_each (event, &all) {
        /* Of these two the alias is the better known. */
        bool by_alias = streq(event->alias, "cycles") || streq(event->alias, "branches");
        if (event_is(attr, event->type, event->config))
            return arena_printf(arena, "%s%s", by_alias ? event->alias : event->name, side);
    }
    if (attr->type == PERF_TYPE_RAW)
        return arena_printf(arena, "r%llx%s", attr->config, side);
    return arena_printf(arena, "%u/config=%#llx/%s", attr->type, attr->config, side);
}
