/* From a request to events: their names, and which sites can share one. */
#include "probe/event.h"

#include "base/escape.h"
#include "base/text.h"
#include "sym/demangle.h"
#include "tracefs/tracefs.h"

enum { LONGEST_NAME = 44 }; /* the kernel takes 63, and endings may follow */
/* Not every kernel refuses more. */
enum { MAX_FIELDS = 128 };

const char *probe_part_name(struct arena *arena, const char *name, unsigned part) {
    return part > 1 ? arena_printf(arena, "%s" PART_MARK "%u", name, part) : name;
}

size_t probe_base_length(const char *name) {
    uint64_t part;
    for (const char *mark = name; (mark = strstr(mark, PART_MARK)); mark++)
        if (parse_u64(mark + strlen(PART_MARK), 10, &part))
            return mark - name;
    return strlen(name);
}

static const char *group_of(struct arena *arena, const struct probe_request *request,
                            const struct probe_spot *spot) {
    if (request->group || request->kind == PROBE_KERNEL)
        return request->group ? request->group : "probe";
    if (spot->site)
        return to_identifier(arena, arena_printf(arena, STATIC_PREFIX "%s", spot->site->provider),
                             63);
    const char *name = path_base(spot->file->real_path ? spot->file->real_path : spot->file->name);
    return to_identifier(arena, arena_printf(arena, "probe_%.*s", (int)strcspn(name, ".-+ "), name),
                         63);
}

static const char *name_of(struct arena *arena, const struct probe_request *request,
                           const struct probe_spot *spot) {
    if (request->event)
        return request->event;
    const char *name = to_identifier(arena, spot->function, spot->site ? 54 : LONGEST_NAME);
    if (request->is_return)
        return arena_printf(arena, "%s__return", name);
    return request->function && request->line ? arena_printf(arena, "%s_L%d", name, request->line)
                                              : name;
}

static bool has_wildcard(const struct probe_request *request) {
    return (request->function && is_glob(request->function) && !strchr(request->function, '(')) ||
           (request->kind == PROBE_STATIC && request->provider[1] && is_glob(request->provider));
}

static const char *raw_label(struct arena *arena, const struct probe_request *request,
                             const struct probe_spot *spot) {
    if (spot->site && !request->is_point)
        return arena_printf(arena, STATIC_PREFIX "%s:%s", spot->site->provider, spot->function);
    if (!has_wildcard(request))
        return request->text;
    const char *start =
        arena_printf(arena, "%.*s:%s%s", (int)strcspn(request->text, ":"), request->text,
                     request->file ? request->file : "", request->file || spot->site ? ":" : "");
    if (spot->site)
        return arena_printf(arena, "%s%s:%s", start, spot->site->provider, spot->function);
    char *readable = demangle(spot->function, true);
    const char *label = arena_printf(arena, readable ? "%s\"%s\"" : "%s%s", start,
                                     readable ? readable : spot->function);
    free(readable);
    return label;
}

static const char *label_of(struct arena *arena, const struct probe_request *request,
                            const struct probe_spot *spot) {
    struct strbuf text = {0};
    const char *raw = raw_label(arena, request, spot);
    escape_controls(&text, raw, strlen(raw));
    return strbuf_take_in(arena, &text);
}

/* Fields */

typedef VEC(struct probe_site) site_vec;

/* An argument that some sites lack is left out there; one that all lack is an error. */
static bool add_argument(struct probe_finder *finder, const struct probe_request *request,
                         const char *argument, site_vec *sites, struct error *err) {
    struct error why;
    size_t absent = 0;
    vec_each (site, sites) {
        enum field_result result =
            probe_make_fields(finder, request, &site->spot, argument, &site->fields, &why);
        absent += result == FIELD_ABSENT;
        if (result == FIELD_WRONG || absent == sites->len) {
            *err = why;
            return false;
        }
    }
    if (absent)
        notice("%zu of %zu sites record no %s: %s", absent, sites->len, argument, why.what);
    return true;
}

static void add_usual_fields(struct probe_finder *finder, const struct probe_request *request,
                             struct probe_site *site) {
    string_vec arguments = probe_usual_arguments(finder, request, &site->spot);
    struct error why;
    vec_each (argument, &arguments)
        if (probe_make_fields(finder, request, &site->spot, *argument, &site->fields, &why) !=
            FIELD_MADE)
            notice("%s: it is left out", why.what);
}

static bool add_fields(struct probe_finder *finder, const struct probe_request *request,
                       site_vec *sites, struct error *err) {
    vec_each (argument, &request->arguments)
        if (!add_argument(finder, request, *argument, sites, err))
            return false;
    if (!request->arguments.len && finder->with_usual_fields &&
        (request->is_point || request->kind == PROBE_STATIC))
        vec_each (site, sites)
            add_usual_fields(finder, request, site);
    vec_each (site, sites)
        if (site->fields.len > MAX_FIELDS)
            return fail(err, 0, "name the ones that you need",
                        "%s would record %zu fields, and the kernel takes %d", request->text,
                        site->fields.len, MAX_FIELDS);
    return true;
}

/* Layouts */

static bool same_text(const char *a, const char *b) {
    return a && b ? streq(a, b) : a == b;
}

/* One program reads it for all of an event's sites. */
static const char *indexed_text(const struct probe_field *field) {
    return field->indexed ? field->indexed->text : NULL;
}

static bool constant_fits(const struct probe_field *field, const char *type) {
    uint64_t bits;
    if (!field->is_constant || !type || !strchr("sux", *type) || !parse_u64(type + 1, 10, &bits))
        return false;
    if (*type != 's')
        return field->constant >= 0 && (bits == 64 || field->constant >> bits == 0);
    return field->constant >> (bits - 1) == 0 || field->constant >> (bits - 1) == -1;
}

/* Gives a site's constants the types of the event's fields, if then all agree. */
static bool take_layout(const struct probe_event *event, struct probe_site *site) {
    const probe_field_vec *model = &event->sites.items->fields;
    if (model->len != site->fields.len)
        return false;
    for (size_t i = 0; i < model->len; i++) {
        const struct probe_field *wanted = &model->items[i], *field = &site->fields.items[i];
        if (!same_text(field->name, wanted->name) ||
            !same_text(indexed_text(field), indexed_text(wanted)) ||
            !(same_text(field->type, wanted->type) || constant_fits(field, wanted->type)))
            return false;
    }
    for (size_t i = 0; i < model->len; i++)
        site->fields.items[i].type = model->items[i].type;
    return true;
}

static int count_constants(const struct probe_site *site) {
    int count = 0;
    vec_each (field, &site->fields)
        count += field->is_constant;
    return count;
}

static int compare_sites(const void *left, const void *right) {
    const struct probe_site *a = left, *b = right;
    int order = COMPARE(count_constants(a), count_constants(b));
    return order ? order : COMPARE(a->spot.address, b->spot.address);
}

static void add_parts(struct arena *arena, const struct probe_request *request, site_vec *sites,
                      probe_event_vec *events) {
    const struct probe_spot *spot = &sites->items->spot;
    struct probe_event fresh = {request, group_of(arena, request, spot),
                                name_of(arena, request, spot), label_of(arena, request, spot)};
    size_t first = events->len;
    vec_sort(sites, compare_sites);
    vec_each (site, sites) {
        size_t at = first;
        while (at < events->len && !take_layout(&events->items[at], site))
            at++;
        fresh.part = at - first + 1;
        if (at == events->len)
            vec_push_in(arena, events, fresh);
        vec_push_in(arena, &events->items[at].sites, *site);
    }
}

/* Spots belong together if the user would call them by one name. */
static const char *key_of(struct arena *arena, const struct probe_request *request,
                          const struct probe_spot *spot) {
    if (request->event || (request->is_point && !has_wildcard(request)))
        return "";
    return arena_printf(arena, "%s:%s", spot->site ? spot->site->provider : "", spot->function);
}

bool probe_plan(struct probe_finder *finder, const struct probe_request *request,
                probe_event_vec *events, struct error *err) {
    struct arena *arena = &finder->arena;
    probe_spot_vec spots = {0};
    if (!probe_find_spots(finder, request, &spots, err))
        return false;
    struct hashmap groups = {.arena = arena};
    string_vec keys = {0};
    vec_each (spot, &spots) {
        uint64_t offset;
        if (request->kind != PROBE_KERNEL &&
            !elf_address_to_offset(spot->file->elf, spot->address, &offset))
            return fail(err, 0, NULL, "%s has no code at 0x%lx", spot->file->name, spot->address);
        const char *key = key_of(arena, request, spot);
        site_vec *sites = hashmap_get_str(&groups, key);
        if (!sites) {
            hashmap_put_str(&groups, key, sites = arena_new(arena, site_vec));
            vec_push_in(arena, &keys, key);
        }
        vec_push_in(arena, sites, (struct probe_site){*spot});
    }
    vec_sort(&keys, compare_strings);
    vec_each (key, &keys) {
        site_vec *sites = hashmap_get_str(&groups, *key);
        if (!add_fields(finder, request, sites, err))
            return false;
        add_parts(arena, request, sites, events);
    }
    return true;
}
