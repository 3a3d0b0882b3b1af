#include "cli/install/commands.h"

#include "base/escape.h"
#include "cli/commands.h"
#include "sys/file.h"
#include "sys/output.h"
#include "sys/path.h"

#include <sys/stat.h>

enum { OPTION_REMOVE = LONG_ONLY };

struct linking {
    const char *folder_path;
    int folder;
    const char *target;
    struct output out;
};

static bool is_this_program(int folder, const char *path) {
    struct stat ours, other;
    return stat("/proc/self/exe", &ours) == 0 && fstatat(folder, path, &other, 0) == 0 &&
           ours.st_dev == other.st_dev && ours.st_ino == other.st_ino;
}

static bool is_our_link(int folder, const char *name) {
    struct stat info;
    return fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(info.st_mode) &&
           is_this_program(folder, name);
}

static bool say(struct linking *l, const char *name, const char *outcome) {
    escape_text(&l->out.buf, l->folder_path, strlen(l->folder_path));
    strbuf_printf(&l->out.buf, "/%s: %s\n", name, outcome);
    return true;
}

static bool add_link(struct linking *l, const char *name, struct error *err) {
    if (symlinkat(l->target, l->folder, name) == 0)
        return say(l, name, "linked");
    if (errno != EEXIST)
        return fail(err, errno, errno == EACCES ? "run it with sudo" : NULL,
                    "cannot make the link %s/%s", l->folder_path, name);
    return say(l, name, is_our_link(l->folder, name) ? "linked already" : "exists, and was kept");
}

static bool remove_link(struct linking *l, const char *name, struct error *err) {
    if (!is_our_link(l->folder, name))
        return true;
    if (unlinkat(l->folder, name, 0) != 0)
        return fail(err, errno, NULL, "cannot remove %s/%s", l->folder_path, name);
    return say(l, name, "removed");
}

static const struct command *find_peer(const char *name, struct error *err) {
    const struct command *peer = command_find(peer_commands, name);
    if (!peer)
        fail(err, 0, "`trowel links --help` lists them", "trowel does not answer to '%s'", name);
    return peer;
}

static bool change_links(struct linking *l, const string_vec *operands, bool removes,
                         struct error *err) {
    bool (*change)(struct linking *, const char *, struct error *) =
        removes ? remove_link : add_link;
    bool ok = true;
    for (size_t i = 1; ok && i < operands->len; i++)
        ok = find_peer(operands->items[i], err);
    for (size_t i = 1; ok && i < operands->len; i++)
        ok = change(l, operands->items[i], err);
    for (size_t i = 0; ok && operands->len == 1 && peer_commands[i]; i++)
        ok = change(l, peer_commands[i]->name, err);
    return ok;
}

static int run(struct arguments *args, struct error *err) {
    bool removes = false;
    for (int id; (id = option_next(args, err)) != OPTION_END; removes = true)
        if (id == OPTION_ERROR)
            return 1;
    if (!args->operands.len)
        return !fail(err, 0, "such as /usr/local/bin", "%s needs a folder", args->invoked_as);
    struct linking l = {args->operands.items[0], .out = output_stdout()};
    char *program = realpath("/proc/self/exe", NULL);
    bool ok = program || fail(err, errno, "is /proc mounted?", "cannot find this program's path");
    l.folder = ok ? path_open_folder(l.folder_path, err) : -1;
    ok = l.folder >= 0;
    if (ok) {
        /* A link beside the program stays right when the folder is moved or packaged. */
        l.target = is_this_program(l.folder, path_base(program)) ? path_base(program) : program;
        ok = change_links(&l, &args->operands, removes, err);
    }
    close_if_open(l.folder);
    free(program);
    return !(output_close(&l.out, ok ? err : &(struct error){0}) && ok);
}

const struct command links_command = {
    .name = "links",
    .summary = "Link trowel under the names of the programs that it stands in for.",
    .usage = "[--remove] DIR [PEER...]",
    .details =
        "The names are bpftrace, perf, trace-cmd, funcgraph, functrace, funccount, funcslower\n"
        "and fatrace. A file that is already there is never touched.",
    .options =
        (const struct option_spec[]){
            {OPTION_REMOVE, "remove", NULL, "remove the links that lead to this program"}, {0}},
    .options_follow_operands = true,
    .run = run,
};
