#include "perf/pmu.h"

#include "base/text.h"
#include "sys/cpus.h"
#include "sys/file.h"

#include <glob.h>

#define DEVICES "/sys/bus/event_source/devices/"

/* The first line of a PMU's file, or NULL. */
static char *read_line(struct arena *arena, const char *pmu, const char *folder, const char *name) {
    struct strbuf text = {0};
    bool ok =
        read_file_at(AT_FDCWD, arena_printf(arena, DEVICES "%s/%s%s", pmu, folder, name), &text);
    char *line =
        ok ? arena_copy(arena, strbuf_text(&text), strcspn(strbuf_text(&text), "\n")) : NULL;
    strbuf_free(&text);
    return line;
}

bool pmu_select(const char *pmu, struct event_spec *spec, struct arena *arena) {
    const char *type = read_line(arena, pmu, "", "type");
    if (type) {
        spec->attr.type = strtoul(type, NULL, 10);
        spec->cpus = read_line(arena, pmu, "", "cpumask");
        spec->has_own_cores = read_line(arena, pmu, "", "cpus");
    }
    return type;
}

static __u64 *config_field(struct perf_event_attr *attr, const char *name) {
    return streq(name, "config")    ? &attr->config
           : streq(name, "config1") ? &attr->config1
           : streq(name, "config2") ? &attr->config2
                                    : NULL;
}

/* A format such as "config:0-7,32-35" lists the bits that a value is spread over. */
static bool place_bits(struct perf_event_attr *attr, char *format, uint64_t value) {
    __u64 *field = config_field(attr, strsep(&format, ":"));
    int_vec bits = {0};
    struct error ignored;
    bool ok = field && format && cpus_parse(format, &bits, &ignored);
    for (size_t i = 0; ok && i < bits.len; i++, value >>= 1) {
        int bit = bits.items[i] & 63;
        *field = (*field & ~(1ULL << bit)) | (value & 1) << bit;
    }
    vec_free(&bits);
    return ok && !value;
}

static bool apply_named(const char *pmu, const char *name, const char *terms,
                        struct event_spec *spec, struct arena *arena, struct error *err) {
    const char *scale = read_line(arena, pmu, "events/", arena_printf(arena, "%s.scale", name));
    spec->scale = scale ? strtod(scale, NULL) : 1;
    spec->unit = read_line(arena, pmu, "events/", arena_printf(arena, "%s.unit", name));
    return pmu_apply_terms(pmu, terms, spec, arena, err);
}

static bool apply_term(const char *pmu, char *text, struct event_spec *spec, struct arena *arena,
                       struct error *err) {
    const char *term = strsep(&text, "=");
    if (streq(term, "name") && text) {
        spec->name = text;
        return true;
    }
    uint64_t value = 1;
    if (text && !parse_u64(text, 0, &value))
        return fail(err, 0, NULL, "%s needs a number in %s, not '%s'", term, spec->name, text);
    char *found;
    if (streq(term, "period") || streq(term, "freq")) {
        spec->attr.freq = streq(term, "freq");
        spec->attr.sample_period = value;
    } else if (config_field(&spec->attr, term)) {
        *config_field(&spec->attr, term) = value;
    } else if (pmu && (found = read_line(arena, pmu, "format/", term))) {
        return place_bits(&spec->attr, found, value) ||
               fail(err, 0, NULL, "%s is too large in %s", term, spec->name);
    } else if (pmu && !text && (found = read_line(arena, pmu, "events/", term))) {
        return apply_named(pmu, term, found, spec, arena, err);
    } else if (pmu && term[0] == 'r' && parse_u64(term + 1, 16, &value)) {
        spec->attr.config = value;
    } else {
        fail(err, 0, "the general terms are period, freq, name and config",
             "there is no term '%s' for %s", term, spec->name);
        if (pmu)
            error_advise(err, "see " DEVICES "%s/format and `trowel list pmu`", pmu);
        return false;
    }
    return true;
}

bool pmu_apply_terms(const char *pmu, const char *terms, struct event_spec *spec,
                     struct arena *arena, struct error *err) {
    string_vec each = split_text(arena, terms, ", ");
    vec_each (term, &each)
        if (!apply_term(pmu, arena_strdup(arena, *term), spec, arena, err))
            return false;
    return true;
}

string_vec pmu_list_events(struct arena *arena) {
    string_vec names = {0};
    glob_t found = {0};
    glob(DEVICES "*/events/*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *pmu = found.gl_pathv[i] + strlen(DEVICES), *name = path_base(pmu);
        if (!strchr(name, '.'))
            vec_push_in(arena, &names,
                        arena_printf(arena, "%.*s/%s/", (int)strcspn(pmu, "/"), pmu, name));
    }
    globfree(&found);
    return names;
}

bool pmu_find_event(const char *name, struct event_spec *spec, struct arena *arena) {
    string_vec all = pmu_list_events(arena);
    const char *ending = arena_printf(arena, "/%s/", name);
    struct error ignored;
    vec_each (each, &all) {
        if (!ends_with(*each, ending))
            continue;
        const char *pmu = arena_copy(arena, *each, strcspn(*each, "/"));
        return pmu_select(pmu, spec, arena) && pmu_apply_terms(pmu, name, spec, arena, &ignored);
    }
    return false;
}
