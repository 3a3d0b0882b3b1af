#include "tracefs/events.h"

#include "base/text.h"
#include "sys/file.h"
#include "sys/privilege.h"
#include "tracefs/format.h"
#include "tracefs/tracefs.h"

#include <dirent.h>

static bool is_plain_name(const char *name) {
    return name[0] && name[0] != '.' && !strchr(name, '/');
}

static bool is_absence(int cause) {
    return (cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG) &&
           !kernel_is_locked_down();
}

/* Appends the folders in `path` that match; false with errno set. */
static bool match_folders(struct arena *arena, int root, const char *path, const char *pattern,
                          string_vec *out) {
    if (!is_glob(pattern)) {
        if (!is_plain_name(pattern))
            return true;
        if (faccessat(root, arena_printf(arena, "%s/%s/", path, pattern), F_OK, AT_EACCESS) != 0)
            return is_absence(errno);
        vec_push_in(arena, out, arena_strdup(arena, pattern));
        return true;
    }
    DIR *folder = open_listing(root, path);
    if (!folder)
        return is_absence(errno);
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_type == DT_DIR && is_plain_name(entry->d_name) &&
            glob_match(pattern, entry->d_name))
            vec_push_in(arena, out, arena_strdup(arena, entry->d_name));
    closedir(folder);
    vec_sort(out, compare_strings);
    return true;
}

static bool explain(int cause, const char *path, const char *action, struct error *err) {
    tracefs_explain(err, cause, "%s", action);
    if (cause == EACCES)
        tracefs_advise_on_access(path, err);
    return false;
}

bool tracefs_list_events(struct arena *arena, const char *category, const char *name,
                         event_name_vec *out, struct error *err) {
    int root = tracefs_root(err);
    if (root < 0)
        return false;
    string_vec categories = {0};
    const char *folder = "events";
    bool ok = match_folders(arena, root, folder, category, &categories);
    for (size_t i = 0; ok && i < categories.len; i++) {
        const char *found = categories.items[i];
        if (streq(found, "ftrace") && is_glob(category))
            continue;
        string_vec names = {0};
        folder = arena_printf(arena, "events/%s", found);
        ok = match_folders(arena, root, folder, name, &names);
        vec_each (each, &names)
            vec_push_in(arena, out, (struct event_name){found, *each});
    }
    return ok || explain(errno, folder, "cannot list tracepoints", err);
}

/* A copy of a glob without the stars at its ends, to compare with whole names. */
static const char *without_outer_stars(struct arena *arena, const char *pattern) {
    char *text = arena_strdup(arena, pattern + strspn(pattern, "*"));
    for (size_t len = strlen(text); len && text[len - 1] == '*';)
        text[--len] = '\0';
    return text;
}

/* Looks for the slip in the name, then in the category, then in both. */
static void suggest_events(struct arena *arena, const event_name_vec *all, const char *category,
                           const char *name, struct error *err) {
    const char *bare_name = without_outer_stars(arena, name);
    struct suggestion names = {.wanted = bare_name};
    struct suggestion categories = {.wanted = without_outer_stars(arena, category)};
    struct suggestion both = {.wanted = arena_printf(arena, "%s:%s", category, bare_name)};
    const struct event_name *elsewhere = NULL;
    vec_each (event, all) {
        if (glob_match(category, event->category))
            suggestion_offer(&names, event->name);
        if (glob_match(name, event->name))
            suggestion_offer(&categories, event->category);
        if (streq(name, event->name))
            elsewhere = event;
        suggestion_offer(&both, arena_printf(arena, "%s:%s", event->category, event->name));
    }
    if (elsewhere) {
        error_advise(err, "did you mean '%s:%s'?", elsewhere->category, elsewhere->name);
        return;
    }
    struct suggestion *best = names.count ? &names : categories.count ? &categories : &both;
    error_advise(err, "%s", suggestion_advice(best, "`trowel -l 'tracepoint:*'` lists them all"));
}

void tracefs_no_such_event(const char *category, const char *name, struct error *err) {
    struct arena arena = {0};
    event_name_vec all = {0};
    if (tracefs_list_events(&arena, "*", "*", &all, err)) {
        fail(err, 0, NULL, "no tracepoint %s %s:%s",
             is_glob(category) || is_glob(name) ? "matches" : "is called", category, name);
        suggest_events(&arena, &all, category, name, err);
    }
    arena_free(&arena);
}

const struct event_format *tracefs_event_format(struct arena *arena, const char *category,
                                                const char *name, struct error *err) {
    int root = tracefs_root(err);
    if (root < 0)
        return NULL;
    const struct event_format *format = NULL;
    struct strbuf text = {0};
    char *path = xasprintf("events/%s/%s/format", category, name);
    errno = ENOENT;
    if (is_plain_name(category) && is_plain_name(name) && read_file_at(root, path, &text)) {
        format = event_format_parse(arena, category, text.data, text.len);
        if (!format)
            fail(err, 0, NULL, "cannot understand the format of %s:%s", category, name);
    } else {
        int cause = errno;
        if (is_absence(cause))
            tracefs_no_such_event(category, name, err);
        else
            explain(cause, path,
                    arena_printf(arena, "cannot read the format of %s:%s", category, name), err);
    }
    free(path);
    strbuf_free(&text);
    return format;
}
