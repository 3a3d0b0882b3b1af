#include "cli/perf/commands.h"

#include "base/escape.h"
#include "base/text.h"
#include "probe/cache.h"
#include "probe/static.h"
#include "sys/file.h"
#include "sys/output.h"

static const struct option_spec options[] = {
    {'a', "add", "FILE[,FILE]", "add files, and make their USDT probes known by name"},
    {'u', "update", "FILE[,FILE]", "add files, in place of the copies of the same builds"},
    {'r', "remove", "FILE[,FILE]", "remove the builds that these files now are"},
    {'p', "purge", "FILE[,FILE]", "remove every build that came from these paths"},
    {'P', "purge-all", NULL, "empty the cache"},
    {'l', "list", NULL, "list the cache"},
    {'f', "force", NULL, NULL}, /* nothing is refused for whose it is */
    {'v', "verbose", NULL, "say what is added and removed"},
    {0},
};

struct step {
    int action;
    const char *name;
};

struct session {
    struct probe_finder finder;
    bool is_verbose;
    struct output out;
};

static bool identify(struct session *s, const char *name, struct probed_file **file,
                     struct cached_file *entry, struct error *err) {
    struct user_file found;
    /* As everywhere in perf, a bare name is first a file of this folder. */
    if (!strchr(name, '/') && access(name, F_OK) == 0)
        name = arena_printf(&s->finder.arena, "./%s", name);
    if (!find_named_file(name, 0, &found, err))
        return false;
    *file = finder_open(&s->finder, &found, err);
    bool is_member = found.member_size;
    user_file_close(&found);
    if (!*file)
        return false;
    if (!elf_build_id((*file)->elf)->size || !(*file)->real_path || is_member)
        return fail(err, 0,
                    "its probes need no cache: use `probe -x FILE` or -e usdt:FILE:PROVIDER:NAME",
                    "%s has no %s, and so cannot be cached", name,
                    elf_build_id((*file)->elf)->size ? "path of its own" : "build id");
    *entry = (struct cached_file){
        build_id_text(elf_build_id((*file)->elf), arena_alloc(&s->finder.arena, BUILD_ID_TEXT)),
        (*file)->real_path};
    return true;
}

static bool add(struct session *s, const char *name, struct error *err) {
    struct probed_file *file;
    struct cached_file entry;
    struct error why;
    if (!identify(s, name, &file, &entry, err) || !static_read_sites(&s->finder, file, err))
        return false;
    int fd = open_regular_at(AT_FDCWD, file->held_path, O_RDONLY);
    bool ok = fd >= 0 ? cache_add(&entry, fd, err) : fail(err, errno, NULL, "cannot read %s", name);
    close_if_open(fd);
    if (ok && s->is_verbose)
        notice("added %s %s, with %zu USDT sites", entry.build_id, entry.path, file->sites.len);
    if (ok && !file->sites.len) {
        explain_no_static_probes(&s->finder, file->name, &why);
        notice("%s: %s", why.what, why.advice);
    }
    return ok;
}

/* `build_id` and `path` are NULL for any. */
static bool remove_matching(struct session *s, const char *build_id, const char *path,
                            size_t *count, struct error *err) {
    cached_file_vec all = cache_list(&s->finder.arena);
    vec_each (entry, &all) {
        if ((build_id && !streq(build_id, entry->build_id)) || (path && !streq(path, entry->path)))
            continue;
        if (!cache_remove(entry, err))
            return false;
        if (s->is_verbose)
            notice("removed %s %s", entry->build_id, entry->path);
        ++*count;
    }
    return true;
}

/* The file may be gone, and is then known by its path alone. */
static const char *cached_path(struct session *s, const char *name) {
    struct user_file found;
    bool exists = access(name, F_OK) == 0,
         is_found = !exists && find_named_file(name, 0, &found, &(struct error){0});
    char *real = realpath(is_found ? found.path : exists ? name : ".", NULL);
    const char *path = !real || (!exists && !is_found && *name == '/') ? name
                       : exists || is_found
                           ? arena_strdup(&s->finder.arena, real)
                           : arena_printf(&s->finder.arena, "%s/%s", real,
                                          name + (starts_with(name, "./") ? 2 : 0));
    free(real);
    if (is_found)
        user_file_close(&found);
    return path;
}

static void list(struct session *s) {
    cached_file_vec all = cache_list(&s->finder.arena);
    vec_each (entry, &all) {
        strbuf_printf(&s->out.buf, "%s ", entry->build_id);
        escape_text(&s->out.buf, entry->path, strlen(entry->path));
        strbuf_putc(&s->out.buf, '\n');
    }
}

static bool take_step(struct session *s, struct step step, struct error *err) {
    struct probed_file *file;
    struct cached_file entry = {0};
    size_t removed = 0;
    if (step.action == 'a' || step.action == 'u')
        return add(s, step.name, err);
    if (step.action == 'r' && !identify(s, step.name, &file, &entry, err))
        return false;
    return remove_matching(s, entry.build_id, step.action == 'p' ? cached_path(s, step.name) : NULL,
                           &removed, err) &&
           (removed || step.action == 'P' ||
            fail(err, 0, "`trowel buildid-cache -l` lists it", "%s is not in the cache",
                 step.name));
}

static int run(struct arguments *args, struct error *err) {
    struct session s = {.out = output_stdout()};
    struct arena *arena = &s.finder.arena;
    VEC(struct step) steps = {0};
    bool ok = true, lists = false;
    for (int id; ok && (id = option_next(args, err)) != OPTION_END;) {
        string_vec names = split_text(arena, id > 0 && strchr("aurp", id) ? args->value : "", ",");
        ok = id != OPTION_ERROR;
        lists |= id == 'l';
        s.is_verbose |= id == 'v';
        vec_each (name, &names)
            vec_push_in(arena, &steps, (struct step){id, *name});
        if (id == 'P')
            vec_push_in(arena, &steps, (struct step){id});
    }
    if (ok && (args->operands.len || (!steps.len && !lists)))
        ok = fail(err, 0, "add a file with -a FILE, or list the cache with -l",
                  "%s takes only options, and needs one", args->invoked_as);
    /* One bad file does not keep the others out. */
    for (size_t i = 0, count = ok ? steps.len : 0; i < count; i++) {
        struct error why = {0};
        if (!take_step(&s, steps.items[i], &why)) {
            error_print(&why);
            ok = false;
        }
    }
    if (ok && lists)
        list(&s);
    probe_finder_free(&s.finder);
    return !(output_close(&s.out, err) && ok);
}

const struct command perf_buildid_cache_command = {
    .name = "buildid-cache",
    .summary = "Keep files in ~/.debug, for their symbols and USDT probes.",
    .usage = "-a FILE | -u FILE | -r FILE | -p FILE | -P | -l",
    .options = options,
    .run = run,
};
