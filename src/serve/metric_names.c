#include "serve/metrics.h"

#include <ctype.h>

/* Those of metrics.c, without their endings. */
static const char *const own_names[] = {
    "script_running", "lost_events",    "skipped_firings", "refused_updates",       "probe_runs",
    "probe_seconds",  "dropped_series", "cpu_seconds",     "resident_memory_bytes", "http_requests",
    "http_evictions", "dropped_lines"};
static const char *const endings[] = {"", "_total", "_sum", "_count", "_bucket"};

static char *plain_name(struct arena *arena, const char *text) {
    char *name = arena_strdup(arena, text);
    for (char *c = name; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    return name;
}

static uint64_t *claims_on(struct hashmap *claims, const char *name) {
    return &hashmap_entry(claims, name, strlen(name))->number;
}

/* Adds `change` to the claims on each name that a map's samples have, and returns the most. */
static uint64_t claim(struct hashmap *claims, const char *name, const struct map_layout *map,
                      int change) {
    bool has_parts = map->value->kind == TYPE_AGGREGATE && map->value->aggregate >= AGGREGATE_AVG;
    bool may_count = map->value->kind == TYPE_AGGREGATE && map->value->aggregate <= AGGREGATE_SUM;
    uint64_t most = 0;
    for (size_t i = 0; i < (has_parts ? ARRAY_LEN(endings) : may_count ? 2 : 1); i++) {
        uint64_t *count = claims_on(claims, arena_printf(claims->arena, "%s%s", name, endings[i]));
        *count += change;
        most = MAX(most, *count);
    }
    return most;
}

static void claim_own_names(struct hashmap *claims) {
    for (size_t i = 0; i < ARRAY_LEN(own_names); i++) {
        ++*claims_on(claims, own_names[i]);
        ++*claims_on(claims, arena_printf(claims->arena, "%s_total", own_names[i]));
    }
}

static const char *short_name(struct arena *arena, const struct served_script *script,
                              const struct map_layout *map) {
    char *name = plain_name(arena, map->name[1] ? map->name + 1 : script->name);
    if (ends_with(name, "_total") && map->value->kind == TYPE_AGGREGATE &&
        map->value->aggregate <= AGGREGATE_SUM)
        name[strlen(name) - strlen("_total")] = '\0';
    return name;
}

static string_vec distinct_labels(struct arena *arena, const struct map_layout *map) {
    struct hashmap taken = {.arena = arena};
    string_vec labels = {0};
    ++*claims_on(&taken, "le");
    ++*claims_on(&taken, "quantile");
    vec_each (wanted, &map->labels) {
        const char *base = plain_name(arena, *wanted + strspn(*wanted, "_0123456789"));
        const char *label = base = *base ? base : "key";
        for (int number = 2; (*claims_on(&taken, label))++; number++)
            label = arena_printf(arena, "%s_%d", base, number);
        vec_push_in(arena, &labels, label);
    }
    return labels;
}

static struct metric name_metric(struct hashmap *wanted, struct hashmap *given,
                                 const struct served_script *script, const struct map_layout *map) {
    struct arena *arena = given->arena;
    const char *base = short_name(arena, script, map),
               *script_name = plain_name(arena, script->name);
    if (claim(wanted, base, map, 0) > 1)
        base = arena_printf(arena, "%s_%s", script_name, base);
    const char *name = base;
    for (int number = 2; claim(given, name, map, 0); number++)
        name = arena_printf(arena, "%s_%d", base, number);
    claim(given, name, map, 1);
    return (struct metric){arena_printf(arena, "trowel_%s", name),
                           arena_printf(arena, "The map %s of %s.", map->name, script_name),
                           distinct_labels(arena, map)};
}

void metrics_name(served_script_vec *scripts, struct arena *arena) {
    struct hashmap wanted = {.arena = arena}, given = {.arena = arena};
    claim_own_names(&wanted);
    claim_own_names(&given);
    vec_each (script, scripts)
        vec_each (map, &script->compilation->object->maps)
            claim(&wanted, short_name(arena, script, *map), *map, (*map)->exported != NULL);
    vec_each (script, scripts)
        vec_each (map, &script->compilation->object->maps)
            vec_push_in(arena, &script->metrics,
                        (*map)->exported ? name_metric(&wanted, &given, script, *map)
                                         : (struct metric){0});
}
