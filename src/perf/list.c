#include "perf/list.h"

#include "base/escape.h"
#include "perf/counters.h"
#include "perf/pmu.h"
#include "probe/static.h"
#include "sys/file.h"
#include "sys/output.h"
#include "tracefs/tracefs.h"

enum {
    HARDWARE = 1,
    SOFTWARE = 2,
    CACHE = 4,
    PMU = 8,
    TRACEPOINT = 16,
    SDT = 32,
    EVERY_CLASS = 63
};

struct listing {
    const char *glob;
    const struct list_options *options;
    string_vec files;
    struct probe_finder finder;
    struct arena arena;
    struct output out;
    size_t count;
};

static unsigned class_of_word(const char *word) {
    static const char names[][2][12] = {{"hw", "hardware"},   {"sw", "software"},
                                        {"cache", "hwcache"}, {"pmu"},
                                        {"tracepoint"},       {"sdt"}};
    for (size_t i = 0; *word && i < ARRAY_LEN(names); i++)
        if (streq(word, names[i][0]) || streq(word, names[i][1]))
            return 1U << i;
    return 0;
}

static void print_event(struct listing *l, const char *name, const char *alias, const char *kind) {
    if (!glob_match(l->glob, name) && !(*alias && glob_match(l->glob, alias)))
        return;
    struct strbuf *out = &l->out.buf;
    strbuf_puts(out, l->options->only_names ? "" : "  ");
    size_t start = out->len;
    escape_text(out, name, strlen(name));
    if (l->options->only_names) {
        strbuf_putc(out, ' ');
    } else {
        strbuf_printf(out, "%s%s", *alias ? " OR " : "", alias);
        strbuf_pad(out, start, -50, ' ');
        strbuf_printf(out, " [%s event]\n", kind);
    }
    l->count++;
    output_commit(&l->out);
}

static void list_generic(struct listing *l, unsigned classes) {
    generic_event_vec all = generic_events(&l->arena);
    vec_each (event, &all) {
        bool is_cache = event->type == PERF_TYPE_HW_CACHE, is_tool = event->type == TOOL_EVENT_TYPE;
        unsigned class = is_cache ? CACHE : event->type == PERF_TYPE_HARDWARE ? HARDWARE : SOFTWARE;
        if (classes & class && (class == SOFTWARE || event_is_available(&(struct perf_event_attr){
                                                         event->type, .config = event->config})))
            print_event(l, event->name, event->alias,
                        is_cache            ? "Hardware cache"
                        : is_tool           ? "Tool"
                        : class == HARDWARE ? "Hardware"
                                            : "Software");
    }
}

static bool list_tracepoints(struct listing *l, struct error *err) {
    event_name_vec all = {0};
    if (!tracefs_list_events(&l->arena, "*", "*", &all, err))
        return false;
    vec_each (event, &all)
        print_event(l, arena_printf(&l->arena, "%s:%s", event->category, event->name), "",
                    "Tracepoint");
    return true;
}

static void print_static_probes(struct listing *l, const probed_file_vec *files) {
    string_vec names = {0};
    vec_each (file, files)
        vec_each (site, &(*file)->sites)
            vec_push_in(&l->arena, &names,
                        arena_printf(&l->arena, STATIC_PREFIX "%s:%s%s%s", site->provider,
                                     site->name, l->options->with_files ? "@" : "",
                                     l->options->with_files ? (*file)->name : ""));
    vec_sort(&names, compare_strings);
    vec_each (name, &names)
        if (name == names.items || !streq(name[0], name[-1]))
            print_event(l, *name, "", "SDT");
}

/* Those of the files and processes that were named, or else all that can be found. */
static bool list_static_probes(struct listing *l, bool with_running, struct error *err) {
    probed_file_vec files = {0};
    vec_each (name, &l->files)
        if (!finder_files(&l->finder, *name, &files, err))
            return false;
    vec_each (file, &files) {
        struct error why;
        if (!static_read_sites(&l->finder, *file, err))
            return false;
        if (!(*file)->sites.len) {
            explain_no_static_probes(&l->finder, (*file)->name, &why);
            notice("%s: %s", why.what, why.advice);
        }
    }
    for (size_t i = 0; !l->files.len && i < l->finder.pids.len; i++)
        if (!static_files_mapped(&l->finder, l->finder.pids.items[i], &files, err))
            return false;
    if (!l->files.len && !l->finder.pids.len) {
        static_files_known(&l->finder, &files);
        if (with_running)
            static_files_mapped(&l->finder, 0, &files, err);
    }
    print_static_probes(l, &files);
    return true;
}

static bool list_classes(struct listing *l, unsigned classes, struct error *err) {
    list_generic(l, classes);
    string_vec named = classes & PMU ? pmu_list_events(&l->arena) : (string_vec){0};
    vec_each (name, &named)
        print_event(l, *name, "", "Kernel PMU");
    struct error why;
    if (classes & TRACEPOINT && !list_tracepoints(l, classes == TRACEPOINT ? err : &why)) {
        if (classes == TRACEPOINT)
            return false;
        notice("tracepoints are left out: %s", why.what);
    }
    return !(classes & SDT) ||
           list_static_probes(l, classes == SDT || starts_with(l->glob, "sdt"), err);
}

static bool names_file(const struct listing *l, const char *word) {
    struct user_file file;
    if (strchr(word, '/') || is_glob(word) || class_of_word(word))
        return strchr(word, '/');
    if (!user_file_find(word, l->finder.pids.len ? l->finder.pids.items[0] : 0, &file,
                        &(struct error){0}))
        return false;
    user_file_close(&file);
    return true;
}

/* After "sdt", a word may be a file. Returns the others. */
static string_vec take_files(struct listing *l, const string_vec *words) {
    string_vec others = {0};
    bool after_sdt = false;
    vec_each (word, words) {
        string_vec *list = after_sdt && names_file(l, *word) ? &l->files : &others;
        vec_push_in(&l->arena, list, *word);
        after_sdt |= class_of_word(*word) == SDT;
    }
    if (!others.len && l->finder.pids.len)
        vec_push_in(&l->arena, &others, "sdt");
    return others;
}

static void explain_empty(const struct listing *l, const char *word) {
    unsigned class = class_of_word(word);
    if (class & (HARDWARE | CACHE))
        notice("this machine has no %s events: it shows no hardware counters", word);
    else if (class != SDT)
        notice("no event matches %s", word);
    else if (!l->files.len)
        notice("no USDT probes were found in %s",
               l->finder.pids.len ? "that process or its libraries"
                                  : "the cache, the usual libraries or any running program");
}

int list_events(const string_vec *words, const struct list_options *options, struct error *err) {
    struct listing l = {"*", options, .out = output_stdout()};
    vec_each (pid, &options->pids)
        vec_push(&l.finder.pids, *pid);
    raise_descriptor_limit(); /* each file of a container is held open */
    string_vec wanted = take_files(&l, words);
    bool ok = wanted.len || list_classes(&l, EVERY_CLASS, err);
    vec_each (word, &wanted) {
        unsigned class = class_of_word(*word);
        size_t before = l.count;
        l.glob = class ? "*" : is_glob(*word) ? *word : arena_printf(&l.arena, "*%s*", *word);
        ok = ok && list_classes(&l, class ? class : EVERY_CLASS, err);
        if (ok && l.count == before)
            explain_empty(&l, *word);
    }
    strbuf_puts(&l.out.buf, options->only_names && l.count ? "\n" : "");
    probe_finder_free(&l.finder);
    arena_free(&l.arena);
    return !(output_close(&l.out, err) && ok);
}
