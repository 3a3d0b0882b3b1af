/* One profile from the files of many hosts. */
#include "cli/perf/flame_inputs.h"

#include "sys/clock.h"

#include <unistd.h>

struct part {
    const char *path, *host;
    struct profile profile;
};

static struct part part_for(const char *input, struct arena *arena) {
    const char *equals = strchr(input, '=');
    if (!equals || equals == input || access(input, F_OK) == 0)
        return (struct part){input};
    return (struct part){equals + 1, arena_copy(arena, input, equals - input)};
}

/* A host's name may hold dots, so only the usual endings are dropped. */
static const char *stem_of(const char *path, struct arena *arena) {
    static const char *const endings[] = {".txt", ".out",  ".folded", ".data",
                                          ".dat", ".perf", ".trace"};
    char *stem = arena_strdup(arena, path_base(path));
    for (size_t i = 0; i < ARRAY_LEN(endings); i++)
        if (ends_with(stem, endings[i]) && !streq(stem, endings[i]))
            stem[strlen(stem) - strlen(endings[i])] = '\0';
    return stem;
}

/* Files of one name, such as out/web1/cpu.folded, go by the first folder in which they differ. */
static const char *host_from_path(const struct part *part, const struct part *parts, size_t count,
                                  struct arena *arena) {
    const char *path = part->path;
    size_t common = SIZE_MAX;
    for (const struct part *other = parts; other < parts + count; other++) {
        if (streq(path, other->path) || !streq(path_base(path), path_base(other->path)))
            continue;
        size_t same = 0;
        while (path[same] == other->path[same])
            same++;
        common = MIN(common, same);
    }
    if (common == SIZE_MAX)
        return stem_of(path, arena);
    while (common && path[common - 1] != '/')
        common--;
    return arena_copy(arena, path + common, strcspn(path + common, "/"));
}

static const char *unit_of(const struct profile *profile) {
    return profile->unit ? profile->unit : "samples";
}

/* Samples that were taken at different rates can be added up only as time. */
static bool choose_unit(const struct part *parts, size_t count, struct profile *profile,
                        bool *by_time, struct error *err) {
    const struct part *first = NULL;
    bool rates_differ = false, rates_known = true;
    for (const struct part *part = parts; part < parts + count; part++) {
        if (!part->profile.total)
            continue;
        first = first ? first : part;
        if (!streq(unit_of(&part->profile), unit_of(&first->profile)))
            return fail(err, 0, "merge recordings of one kind", "%s counts %s, but %s counts %s",
                        first->path, unit_of(&first->profile), part->path, unit_of(&part->profile));
        rates_differ |= part->profile.sample_ns != first->profile.sample_ns;
        rates_known &= part->profile.sample_ns != 0;
    }
    *by_time = rates_differ && rates_known;
    if (first) {
        profile->unit = *by_time ? "us" : first->profile.unit;
        profile->is_off_cpu = first->profile.is_off_cpu;
        profile->sample_ns = rates_differ ? 0 : first->profile.sample_ns;
    }
    return true;
}

/* One host's bad file should not hide the others, so its error is printed at once. */
static bool read_part(struct part *part, const struct profile_options *options) {
    struct error why;
    bool ok = flame_read(part->path, options, &part->profile, &why);
    if (!ok)
        error_print(&why);
    else if (!part->profile.total)
        notice("%s has no samples", part->path);
    if (!part->host && part->profile.host && *part->profile.host)
        part->host = part->profile.host;
    return ok;
}

bool flame_merge(const string_vec *inputs, const struct profile_options *options,
                 struct profile *profile, struct error *err) {
    struct arena *arena = &profile->arena;
    size_t count = inputs->len, bad = 0;
    struct part *parts = arena_array(arena, struct part, count);
    for (size_t i = 0; i < count; i++) {
        parts[i] = part_for(inputs->items[i], arena);
        bad += !read_part(&parts[i], options);
    }
    bool by_time, ok = choose_unit(parts, count, profile, &by_time, err);
    for (struct part *part = parts; part < parts + count; part++) {
        if (ok && part->profile.total)
            profile_graft(
                profile, part->host ? part->host : host_from_path(part, parts, count, arena),
                &part->profile, by_time ? (double)part->profile.sample_ns / NS_PER_US : 1);
        profile_free(&part->profile);
    }
    profile->title = arena_printf(arena, "%zu profile%s, by host", count, count == 1 ? "" : "s");
    return ok &&
           (!bad || fail(err, 0, NULL, "%zu of %zu files could not be read whole", bad, count));
}
