#include "probe/lasting.h"

#include "base/escape.h"
#include "base/text.h"
#include "probe/filter.h"
#include "probe/static.h"
#include "sym/kernel.h"
#include "sys/file.h"
#include "tracefs/events.h"
#include "tracefs/settings.h"
#include "tracefs/tracefs.h"

#include <stdio.h>

/* As perf shows a probe. `file` is NULL for the kernel. */
static void put_line(struct strbuf *out, const char *event, const char *place, const char *file,
                     const string_vec *fields) {
    struct strbuf line = {0};
    strbuf_printf(&line, "  %-20s (on %s%s%s", event, place, file ? " in " : "", file ? file : "");
    vec_each (field, fields)
        strbuf_printf(&line, "%s %s", field == fields->items ? " with" : "", *field);
    escape_controls(out, line.data, line.len);
    strbuf_puts(out, ")\n");
    strbuf_free(&line);
}

/* Adding */

static bool is_defined(struct arena *arena, const char *group, const char *name) {
    event_name_vec found = {0};
    return tracefs_list_events(arena, group, name, &found, &(struct error){0}) && found.len;
}

/* Two functions of one wildcard may come to the same name, which is no fault of the user's. */
static bool choose_names(struct arena *arena, probe_event_vec *events, bool forces,
                         bool asks_kernel, struct error *err) {
    struct hashmap chosen = {.arena = arena};
    vec_each (event, events) {
        const char *wanted = event->name;
        if (event->part > 1)
            event->name = event[-1].name;
        for (int number = 1; event->part == 1; number++) {
            const char *whole = arena_printf(arena, "%s:%s", event->group, event->name);
            const struct probe_request *holder = hashmap_get_str(&chosen, whole);
            if (!holder && !(asks_kernel && is_defined(arena, event->group, event->name))) {
                hashmap_put_str(&chosen, whole, (void *)event->request);
                break;
            }
            if (!forces && holder != event->request)
                return fail(err, 0,
                            "delete it with -d, name this one with NAME=, or number it with -f",
                            "the event %s already exists", whole);
            event->name = arena_printf(arena, "%.48s_%d", wanted, number);
        }
    }
    return true;
}

void probes_show_definitions(struct arena *arena, probe_event_vec *events, struct strbuf *out) {
    choose_names(arena, events, true, false, NULL);
    vec_each (event, events) {
        vec_each (site, &event->sites) {
            const char *line = probe_definition(arena, event, site, true);
            escape_controls(out, line, strlen(line));
            strbuf_putc(out, '\n');
        }
    }
}

static void describe_added(struct arena *arena, const struct probe_event *event,
                           struct strbuf *out) {
    const struct probe_request *request = event->request;
    vec_each (site, &event->sites) {
        const struct probe_spot *spot = &site->spot;
        const char *place =
            spot->site ? arena_printf(arena, "%%%s", spot->function)
            : request->function && is_glob(request->function)
                ? arena_printf(arena, "%s%s", spot->function, request->is_return ? "%return" : "")
                : request->text;
        const char *file = request->kind == PROBE_KERNEL ? request->file
                           : spot->file->real_path       ? spot->file->real_path
                                                         : spot->file->name;
        put_line(out, arena_printf(arena, "%s:%s", event->group, event->name), place, file,
                 &request->arguments);
    }
}

static void report_added(struct arena *arena, probe_event_vec *events, struct adding how) {
    struct strbuf text = {0};
    if (how.is_verbose)
        probes_show_definitions(arena, events, &text);
    strbuf_printf(&text, "%s new event%s:\n", how.is_dry ? "Would add" : "Added",
                  events->len > 1 || events->items->sites.len > 1 ? "s" : "");
    vec_each (event, events)
        describe_added(arena, event, &text);
    if (!how.is_dry)
        strbuf_printf(&text,
                      "\nUse it as any other event, until `trowel probe -d`:\n\n"
                      "\ttrowel record -e %s:%s -a sleep 1\n\n",
                      vec_last(events).group, vec_last(events).name);
    fputs(text.data, stderr);
    strbuf_free(&text);
}

/* Leaves in `events` those that were defined. */
static bool define_all(struct journal *journal, probe_event_vec *events, struct error *err) {
    size_t kept = 0;
    struct error why;
    vec_each (event, events) {
        bool is_last = event == &vec_last(events) || event[1].request != event->request;
        bool has_others = kept && events->items[kept - 1].request == event->request;
        if (probe_define(journal, event, true, &why)) {
            events->items[kept++] = *event;
        } else if (!probe_may_be_skipped(event, &why) || (is_last && !has_others)) {
            *err = why;
            return false;
        }
    }
    if (kept < events->len)
        notice("%zu of %zu functions are left out: %s", events->len - kept, events->len, why.what);
    events->len = kept;
    return true;
}

bool probes_add(struct arena *arena, probe_event_vec *events, struct adding how,
                struct error *err) {
    struct journal *journal = how.is_dry ? NULL : journal_open("probe", err);
    bool ok = (how.is_dry || journal) && choose_names(arena, events, how.forces, true, err) &&
              (how.is_dry || (define_all(journal, events, err) && journal_forget(journal, err)));
    ok = journal_close(journal, err) && ok;
    if (ok && !how.is_quiet)
        report_added(arena, events, how);
    return ok;
}

/* What is defined */

struct defined_site {
    const char *list; /* the file of tracefs that has it */
    const char *group, *name;
    const char *base, *whole; /* EVENT and GROUP:EVENT, without a part's ending */
    const char *place;
    bool is_return;
    string_vec fields;
};

typedef VEC(struct defined_site) defined_site_vec;

/* A line is "p:GROUP/EVENT PLACE NAME=FETCH...", or starts with "r" or "r128". */
static void parse_site(struct arena *arena, const char *list, const char *line,
                       defined_site_vec *sites) {
    string_vec words = split_text(arena, line, " ");
    char *rest = words.len >= 2 ? strchr(words.items[0], ':') : NULL;
    const char *group = rest ? strsep(&rest, "/") + 1 : NULL;
    if (!rest)
        return;
    const char *base = arena_copy(arena, rest, probe_base_length(rest));
    struct defined_site site = {
        list,           group,         rest, base, arena_printf(arena, "%s:%s", group, base),
        words.items[1], line[0] == 'r'};
    for (size_t i = 2; i < words.len; i++)
        vec_push_in(arena, &site.fields,
                    arena_copy(arena, words.items[i], strcspn(words.items[i], "=")));
    vec_push_in(arena, sites, site);
}

static bool read_sites(struct arena *arena, defined_site_vec *sites, struct error *err) {
    static const char lists[][16] = {"kprobe_events", "uprobe_events"};
    int root = tracefs_root(err);
    bool ok = root >= 0;
    for (size_t i = 0; ok && i < ARRAY_LEN(lists); i++) {
        struct strbuf text = {0};
        ok = read_file_at(root, lists[i], &text) || errno == ENOENT ||
             tracefs_fail(err, errno, "cannot read %s", lists[i]);
        string_vec lines = split_text(arena, strbuf_text(&text), "\n");
        vec_each (line, &lines)
            parse_site(arena, lists[i], *line, sites);
        strbuf_free(&text);
    }
    return ok;
}

static const char *with_offset(struct arena *arena, const char *name, uint64_t offset) {
    return offset ? arena_printf(arena, "%s+%lu", name, offset) : arena_strdup(arena, name);
}

static const char *name_kernel_place(struct arena *arena, struct kernel_symbols *kernel,
                                     const char *place) {
    uint64_t offset;
    struct kernel_symbol symbol;
    if (!starts_with(place, "_text+") || !parse_u64(place + strlen("_text+"), 10, &offset))
        return place;
    uint64_t address = kernel_address_of(kernel, "_text") + offset;
    return kernel_symbol_at(kernel, address, &symbol)
               ? with_offset(arena, symbol.name, address - symbol.address)
               : place;
}

static const char *name_user_place(struct probe_finder *finder, const char *path, uint64_t offset) {
    struct arena *arena = &finder->arena;
    struct error ignored;
    struct elf_symbol symbol;
    uint64_t address;
    /* Such a path led to the file only for the process that wrote it. */
    struct probed_file *file =
        path[0] != '/' || starts_with(path, "/proc/self/")
            ? NULL
            : finder_open(finder, &(struct user_file){(char *)path, (char *)path}, &ignored);
    if (file && static_read_sites(finder, file, &ignored))
        vec_each (site, &file->sites)
            if (site->offset == offset)
                return arena_printf(arena, "%%%s", site->name);
    if (file && elf_offset_to_address(file->elf, offset, &address) &&
        elf_symbol_at(file->elf, address, &symbol))
        return with_offset(arena, symbol.name, address - symbol.address);
    return arena_printf(arena, "0x%lx", offset);
}

bool probes_list(struct probe_finder *finder, const char *filter, struct strbuf *out,
                 struct error *err) {
    struct arena *arena = &finder->arena;
    defined_site_vec sites = {0};
    if (!read_sites(arena, &sites, err))
        return false;
    struct kernel_symbols *kernel = kernel_symbols_new();
    vec_each (site, &sites) {
        if (!name_filter_matches(filter, site->whole, site->base))
            continue;
        const char *colon = site->list[0] == 'u' ? strrchr(site->place, ':') : NULL;
        const char *path = colon ? arena_copy(arena, site->place, colon - site->place) : NULL;
        const char *place = path ? name_user_place(finder, path, strtoull(colon + 1, NULL, 16))
                                 : name_kernel_place(arena, kernel, site->place);
        put_line(out, site->whole,
                 arena_printf(arena, "%s%s", place, site->is_return ? "%return" : ""), path,
                 &site->fields);
    }
    kernel_symbols_free(kernel);
    return true;
}

/* A program that has just ended may still be letting go of the event. */
static bool delete_event(struct arena *arena, const struct defined_site *site, struct error *err) {
    enum { BUSY_TRIES = 25, BUSY_PAUSE_US = 20000 };
    const char *line = arena_printf(arena, "-:%s/%s", site->group, site->name);
    int root = tracefs_root(err);
    for (int tries = 0; !setting_append(root, site->list, line) && errno != ENOENT; tries++) {
        if (errno != EBUSY)
            return tracefs_fail(err, errno, "cannot delete %s", site->whole);
        if (tries == BUSY_TRIES)
            return fail(err, 0, "end what records it, or disable it in tracefs",
                        "cannot delete %s: it is in use", site->whole);
        usleep(BUSY_PAUSE_US);
    }
    return true;
}

bool probes_delete(struct arena *arena, const char *filter, struct adding how, struct error *err) {
    defined_site_vec sites = {0};
    struct hashmap seen = {.arena = arena};
    struct suggestion near = {.wanted = filter};
    bool ok = true;
    if (!read_sites(arena, &sites, err))
        return false;
    vec_each (site, &sites) {
        const char *key = arena_printf(arena, "%s/%s", site->group, site->name);
        suggestion_offer(&near, strchr(filter, ':') ? site->whole : site->base);
        /* Those of a running command are its own to remove. */
        if (!name_filter_matches(filter, site->whole, site->base) ||
            (starts_with(site->group, TEMPORARY_GROUP) && !starts_with(filter, TEMPORARY_GROUP)) ||
            hashmap_entry(&seen, key, strlen(key))->number++)
            continue;
        if (!how.is_dry && !delete_event(arena, site, err))
            ok = false;
        else if (!how.is_quiet && streq(site->name, site->base))
            fprintf(stderr, "%s event: %s\n", how.is_dry ? "Would remove" : "Removed", site->whole);
    }
    return seen.len ? ok
                    : fail(err, 0, suggestion_advice(&near, "`trowel probe -l` lists them"),
                           "no probe event matches '%s'", filter);
}
