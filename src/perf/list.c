#include "perf/list.h"

#include "base/escape.h"
#include "perf/counters.h"
#include "perf/pmu.h"
#include "sym/usdt.h"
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
    bool only_names;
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
    strbuf_puts(out, l->only_names ? "" : "  ");
    size_t start = out->len;
    escape_text(out, name, strlen(name));
    if (l->only_names) {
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

/* The static probes of the libraries that nearly every program uses. */
static void list_static_probes(struct listing *l) {
    static const char libraries[][24] = {"libc",
                                         "libm",
                                         "libpthread",
                                         "libstdc++",
                                         "libgcc_s",
                                         "ld-linux-x86-64.so",
                                         "ld-linux-aarch64.so"};
    string_vec names = {0};
    for (size_t i = 0; i < ARRAY_LEN(libraries); i++) {
        struct error ignored;
        struct user_file file;
        usdt_site_vec sites = {0};
        struct elf_file *elf = user_file_find(libraries[i], 0, &file, &ignored)
                                   ? elf_open_user_file(&file, &ignored)
                                   : NULL;
        if (elf)
            usdt_read_sites(elf, &l->arena, &sites, &ignored);
        vec_each (site, &sites)
            vec_push_in(&l->arena, &names,
                        arena_printf(&l->arena, "sdt_%s:%s", site->provider, site->name));
        elf_close(elf);
        user_file_close(&file);
    }
    vec_sort(&names, compare_strings);
    vec_each (name, &names)
        if (name == names.items || !streq(name[0], name[-1]))
            print_event(l, *name, "", "SDT");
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
    if (classes & SDT)
        list_static_probes(l);
    return true;
}

int list_events(const string_vec *words, bool only_names, struct error *err) {
    struct listing l = {"*", only_names, .out = output_stdout()};
    bool ok = words->len || list_classes(&l, EVERY_CLASS, err);
    vec_each (word, words) {
        unsigned class = class_of_word(*word);
        size_t before = l.count;
        l.glob = class ? "*" : is_glob(*word) ? *word : arena_printf(&l.arena, "*%s*", *word);
        ok = ok && list_classes(&l, class ? class : EVERY_CLASS, err);
        if (ok && l.count == before)
            notice(class & (HARDWARE | CACHE)
                       ? "this machine has no %s events: it shows no hardware counters"
                       : "no event matches %s",
                   *word);
    }
    strbuf_puts(&l.out.buf, only_names && l.count ? "\n" : "");
    arena_free(&l.arena);
    return !(output_close(&l.out, err) && ok);
}
