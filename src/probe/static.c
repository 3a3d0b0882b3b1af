#include "probe/static.h"

#include "base/text.h"
#include "probe/cache.h"
#include "sym/needed.h"
#include "tracefs/tracefs.h"

bool static_read_sites(struct probe_finder *finder, struct probed_file *file, struct error *err) {
    if (!file->has_read_sites) {
        file->sites.len = 0;
        file->has_read_sites = usdt_read_sites(file->elf, &finder->arena, &file->sites, err);
    }
    return file->has_read_sites;
}

/* A machine maps more files than we may have open, so those without notes are let go at once. */
static bool has_notes(const struct user_file *candidate) {
    struct elf_file *elf = elf_open_user_file(candidate, &(struct error){0});
    bool found = elf && usdt_has_notes(elf);
    elf_close(elf);
    return found;
}

static void keep_those_with_probes(struct probe_finder *finder, user_file_vec *candidates,
                                   probed_file_vec *files) {
    vec_each (candidate, candidates) {
        struct error why;
        struct probed_file *file =
            has_notes(candidate) ? finder_open(finder, candidate, &why) : NULL;
        if (file && !static_read_sites(finder, file, &why))
            notice("%s", why.what);
        else if (file && file->sites.len)
            finder_add_file(finder, files, file);
    }
    user_files_close(candidates);
}

bool static_files_mapped(struct probe_finder *finder, pid_t pid, probed_file_vec *files,
                         struct error *err) {
    user_file_vec mapped = {0};
    bool ok = user_files_mapped(pid, &mapped, err);
    keep_those_with_probes(finder, &mapped, files);
    return ok;
}

static void add_if_found(const char *name, user_file_vec *files) {
    struct user_file file;
    if (user_file_find(name, 0, &file, &(struct error){0}))
        vec_push(files, file);
}

void static_files_known(struct probe_finder *finder, probed_file_vec *files) {
    static const char libraries[][24] = {"libc",
                                         "libm",
                                         "libpthread",
                                         "libstdc++",
                                         "libgcc_s",
                                         "ld-linux-x86-64.so",
                                         "ld-linux-aarch64.so"};
    user_file_vec known = {0};
    cached_file_vec cached = cache_list(&finder->arena);
    vec_each (entry, &cached)
        if (entry->path[0] == '/')
            add_if_found(entry->path, &known);
    for (size_t i = 0; i < ARRAY_LEN(libraries); i++)
        add_if_found(libraries[i], &known);
    keep_those_with_probes(finder, &known, files);
}

/* A command such as `env`, `taskset` or `sh -c` runs a program that one of its words names. */
static void add_files_of_command(struct probe_finder *finder, probed_file_vec *files) {
    enum { MAX_WORDS = 64 };
    user_file_vec needed = {0};
    size_t count = 0;
    user_files_needed(finder->command[0], &needed);
    for (const char *const *argument = finder->command + 1; *argument; argument++) {
        string_vec words = split_text(&finder->arena, *argument, " \t\n;&|()");
        for (size_t i = 0; i < words.len && count++ < MAX_WORDS; i++) {
            user_files_needed(words.items[i], &needed);
            keep_those_with_probes(finder, &needed, files);
        }
    }
    keep_those_with_probes(finder, &needed, files);
}

static bool add_files_of_target(struct probe_finder *finder, probed_file_vec *files,
                                struct error *err) {
    vec_each (pid, &finder->pids)
        if (!static_files_mapped(finder, *pid, files, err))
            return false;
    if (finder->command)
        add_files_of_command(finder, files);
    return !finder->everything || static_files_mapped(finder, 0, files, err);
}

/* An event's name has `_` for what a probe's name may hold besides. */
static bool name_matches(struct arena *arena, const char *pattern, const char *name) {
    return glob_match(pattern, name) ||
           (!is_identifier(name) && glob_match(pattern, to_identifier(arena, name, 255)));
}

static bool is_merged_into_libc(const char *name) {
    static const char merged[][12] = {"libpthread", "librt", "libdl", "libutil", "libanl"};
    for (size_t i = 0; i < ARRAY_LEN(merged); i++)
        if (starts_with(name, merged[i]) && strchr(".-", name[strlen(merged[i])]))
            return true;
    return false;
}

static void advise_on_libc(struct probe_finder *finder, const char *library, struct error *err) {
    probed_file_vec libc = {0};
    struct error ignored;
    int len = (int)strcspn(library, ".-");
    if (!finder_files(finder, "libc", &libc, &ignored))
        return;
    if (static_read_sites(finder, libc.items[0], &ignored) && libc.items[0]->sites.len)
        error_advise(err, "%.*s has been merged into libc: its probes are among sdt_%s:* in %s",
                     len, library, libc.items[0]->sites.items->provider, libc.items[0]->name);
    else
        error_advise(err,
                     "%.*s has been merged into libc, whose probes would be sdt_libc:*, but %s was "
                     "built without any; probe a function, as in -e uprobe:libc:pthread_create",
                     len, library, libc.items[0]->name);
}

void explain_no_static_probes(struct probe_finder *finder, const char *name, struct error *err) {
    fail(err, 0, "it was built without them; a uprobe works on any function",
         "%s has no USDT probes", name);
    if (is_merged_into_libc(path_base(name)))
        advise_on_libc(finder, path_base(name), err);
}

static bool names_files(const struct probe_request *request) {
    return request->file && !streq(request->file, "*");
}

struct miss {
    struct suggestion names, providers;
    bool has_provider;
    struct strbuf namesakes;
    size_t namesake_count;
};

static void note_namesake(struct miss *miss, const struct probed_file *file,
                          const struct usdt_site *site) {
    enum { MAX_NAMED = 3 };
    char *text = xasprintf("sdt_%s:%s is in %s", site->provider, site->name, file->name);
    if (!strstr(strbuf_text(&miss->namesakes), text) && miss->namesake_count++ < MAX_NAMED)
        strbuf_printf(&miss->namesakes, "%s%s", miss->namesakes.len ? "; " : "", text);
    free(text);
}

static void compare_sites(const struct probe_request *request, const probed_file_vec *files,
                          size_t searched, struct miss *miss) {
    for (size_t i = 0; i < files->len; i++) {
        vec_each (site, &files->items[i]->sites) {
            bool has_provider = glob_match(request->provider, site->provider);
            miss->has_provider |= has_provider && i < searched;
            if (has_provider)
                suggestion_offer(&miss->names, site->name);
            else if (i < searched || !request->file)
                suggestion_offer(&miss->providers, site->provider);
            if (glob_match(request->function, site->name) &&
                (has_provider || !streq(request->function, "*")))
                note_namesake(miss, files->items[i], site);
        }
    }
}

static void explain_miss(struct probe_finder *finder, const struct probe_request *request,
                         probed_file_vec *files, struct error *err) {
    struct miss miss = {{.wanted = request->function}, {.wanted = request->provider}};
    bool is_named = names_files(request);
    const struct probed_file *only = is_named && files->len == 1 ? files->items[0] : NULL;
    const char *where = only               ? only->name
                        : is_named         ? "those files"
                        : finder->pids.len ? "the process or its libraries"
                        : finder->command  ? "the command or its libraries"
                                          : "the cache, the usual libraries or any running program";
    size_t searched = files->len;
    static_files_known(finder, files);
    static_files_mapped(finder, 0, files, err);
    compare_sites(request, files, searched, &miss);
    const char *otherwise = "`trowel list sdt FILE` shows a file's probes; name the file with "
                            "`probe -x FILE` or -e usdt:FILE:PROVIDER:NAME";
    if (only && !only->sites.len)
        explain_no_static_probes(finder, only->name, err);
    else if (miss.has_provider || streq(request->provider, "*"))
        fail(err, 0, suggestion_advice(&miss.names, otherwise),
             "there is no USDT probe %s:%s in %s", request->provider, request->function, where);
    else
        fail(err, 0, suggestion_advice(&miss.providers, otherwise),
             "the provider %s has no USDT probes in %s", request->provider, where);
    if (miss.namesakes.len)
        error_advise(err, "%s", miss.namesakes.data);
    else if (!miss.has_provider && is_merged_into_libc(request->provider))
        advise_on_libc(finder, request->provider, err);
    strbuf_free(&miss.namesakes);
}

static bool add_named_files(struct probe_finder *finder, const char *name, probed_file_vec *files,
                            struct error *err) {
    if (!finder_files(finder, name, files, err))
        return false;
    vec_each (file, files)
        if (!static_read_sites(finder, *file, err))
            return false;
    return true;
}

/* A linker that folds equal functions leaves several notes for one instruction. */
static bool is_repeated(const usdt_site_vec *sites, const struct usdt_site *site) {
    for (const struct usdt_site *other = sites->items; other < site; other++)
        if (other->address == site->address && streq(other->name, site->name))
            return true;
    return false;
}

static void add_sites(struct probe_finder *finder, const struct probe_request *request,
                      const probed_file_vec *files, probe_spot_vec *spots) {
    vec_each (file, files)
        vec_each (site, &(*file)->sites)
            if (name_matches(&finder->arena, request->provider, site->provider) &&
                name_matches(&finder->arena, request->function, site->name) &&
                !is_repeated(&(*file)->sites, site))
                vec_push_in(&finder->arena, spots,
                            (struct probe_spot){site->name, .file = *file, .address = site->address,
                                                .site = site});
}

bool find_static_spots(struct probe_finder *finder, const struct probe_request *request,
                       probe_spot_vec *spots, struct error *err) {
    probed_file_vec files = {0};
    size_t before = spots->len;
    bool is_named = names_files(request);
    if (!(is_named ? add_named_files(finder, request->file, &files, err)
                   : add_files_of_target(finder, &files, err)))
        return false;
    add_sites(finder, request, &files, spots);
    /* The target may yet load or run other files. But a wildcard for the provider means its own. */
    if (!is_named && (spots->len == before || !is_glob(request->provider))) {
        spots->len = before;
        static_files_known(finder, &files);
        add_sites(finder, request, &files, spots);
    }
    /* A lasting probe is for no process in particular. */
    if (spots->len == before && !is_named && !finder->pids.len && !finder->command) {
        static_files_mapped(finder, 0, &files, err);
        add_sites(finder, request, &files, spots);
    }
    if (spots->len == before)
        explain_miss(finder, request, &files, err);
    return spots->len > before;
}
