#include "fanotify/files.h"

#include "base/text.h"
#include "cli/commands.h"

#include <ctype.h>
#include <pwd.h>

enum { UNDER = LONG_ONLY, PATH, UID, TREE, SUMMARY, TOP };
enum { DEFAULT_TOP = 20 };

static const struct option_spec options[] = {
    {'c', "current-mount", NULL, "watch only the file system of the current folder"},
    {'d', "dir", "DIR", "watch only what is directly in DIR"},
    {UNDER, "under", "DIR", "watch only DIR and everything below it"},
    {PATH, "path", "GLOB", "show only paths that match, or names if GLOB has no slash"},
    {'f', "filter", "TYPES", "show only these of O R W C + D < >"},
    {'C', "command", "COMM", "show only processes of this name"},
    {UID, "uid", "USER", "show only processes of this user, by name or number"},
    {TREE, "tree", "PID", "show only PID and its descendants, until it ends"},
    {'p', "ignore-pid", "PID", "leave out this process"},
    {'t', "timestamp", NULL, "add the time of day; twice, seconds since 1970"},
    {'u', "user", NULL, "add the user and group ids"},
    {'e', "exe", NULL, "add the path of the program"},
    {'P', "parents", NULL, "add the parent processes"},
    {'j', "json", NULL, "write a JSON object on each line"},
    {SUMMARY, "summary", NULL, "rank files and processes at the end; live on a terminal"},
    {TOP, "top", "N", "rows in each table of the summary (20; 0 for all)"},
    {'o', "output", "FILE", "write to FILE, which must not exist"},
    {'s', "seconds", "SECS", "stop after this long"},
    {0},
};

static bool parse_types(const char *letters, uint64_t *types, struct error *err) {
    static const char known[] = "ORWC+D<>";
    static const uint64_t meanings[] = {
        FAN_OPEN,   FAN_ACCESS, FAN_MODIFY | FAN_CLOSE_WRITE, FAN_CLOSE, FAN_CREATE, FAN_DELETE,
        FAN_RENAME, FAN_RENAME,
    };
    *types = 0;
    for (const char *letter = letters; *letter || letter == letters; letter++) {
        const char *found = *letter ? strchr(known, toupper((unsigned char)*letter)) : NULL;
        if (!found)
            return fail(err, 0,
                        "use O open, R read, W write, C close, + create, D delete, < or > "
                        "rename",
                        "'%s' is not a list of event types", letters);
        *types |= meanings[found - known];
    }
    return true;
}

static bool add_folder(struct arena *arena, string_vec *folders, const char *path,
                       struct error *err) {
    char real[PATH_MAX];
    if (!*path || !realpath(arena_printf(arena, "%s/", path), real))
        return fail(err, *path ? errno : ENOENT, "name a folder; a command to run goes after --",
                    "cannot watch %s", path);
    vec_push_in(arena, folders, streq(real, "/") ? "" : arena_strdup(arena, real));
    return true;
}

static bool add_user(struct arena *arena, struct files_request *request, const char *user,
                     struct error *err) {
    uint64_t uid;
    if (!parse_u64(user, 10, &uid) || uid > UINT32_MAX) {
        const struct passwd *entry = getpwnam(user);
        if (!entry)
            return fail(err, 0, NULL, "there is no user '%s'", user);
        uid = entry->pw_uid;
    }
    vec_push_in(arena, &request->users, uid);
    return true;
}

/* Paths are whole, so a glob such as src/a* may start at any folder. */
static const char *anchored(struct arena *arena, const char *glob) {
    return strchr(glob, '/') && !strchr("/*", *glob) ? arena_printf(arena, "*/%s", glob) : glob;
}

static bool take_number(int id, struct arguments *args, struct arena *arena,
                        struct files_request *request, struct error *err) {
    int64_t number;
    if (!option_number(args, id != TOP, INT32_MAX, &number, err))
        return false;
    if (id == TOP)
        request->top = number;
    else if (id == TREE)
        request->tree = (pid_t)number;
    else
        vec_push_in(arena, &request->ignored_pids, (pid_t)number);
    return true;
}

static bool take_option(int id, struct arguments *args, struct arena *arena,
                        struct files_request *request, struct error *err) {
    request->scope.current_mount |= id == 'c';
    request->layout.timestamps += id == 't';
    request->layout.user |= id == 'u';
    request->layout.exe |= id == 'e';
    request->layout.parents |= id == 'P';
    request->layout.json |= id == 'j';
    request->summary |= id == SUMMARY || id == TOP;
    switch (id) {
    case 'd':
        return add_folder(arena, &request->scope.folders, args->value, err);
    case UNDER:
        return add_folder(arena, &request->scope.trees, args->value, err);
    case PATH:
        vec_push_in(arena, &request->globs, anchored(arena, args->value));
        return true;
    case 'f':
        return parse_types(args->value, &request->types, err);
    case 'C':
        vec_push_in(arena, &request->commands, args->value);
        return true;
    case UID:
        return add_user(arena, request, args->value, err);
    case TREE:
    case TOP:
    case 'p':
        return take_number(id, args, arena, request, err);
    case 'o':
        request->output_path = args->value;
        return true;
    case 's':
        return option_seconds(args, &request->duration_ns, err);
    default:
        return id != OPTION_ERROR;
    }
}

static bool check(const struct files_request *request, struct error *err) {
    const struct access_layout *layout = &request->layout;
    if (layout->timestamps > 2)
        return fail(err, 0, NULL, "-t can be given twice at most");
    if (request->scope.current_mount && (request->scope.folders.len || request->scope.trees.len))
        return fail(err, 0, "leave out -c", "-c and folders to watch do not go together");
    if (request->tree && request->command)
        return fail(err, 0, NULL, "--tree and a command to run do not go together");
    if (request->summary && (layout->timestamps || layout->user || layout->exe || layout->parents))
        return fail(err, 0, NULL, "-t, -u, -e and -P are for single events, not for --summary");
    return true;
}

static bool parse(struct arguments *args, struct arena *arena, struct files_request *request,
                  struct error *err) {
    for (int id; (id = option_next(args, err)) != OPTION_END;)
        if (!take_option(id, args, arena, request, err))
            return false;
    size_t folders = MIN(args->before_dashes, args->operands.len);
    for (size_t i = 0; i < folders; i++)
        if (!add_folder(arena, &request->scope.folders, args->operands.items[i], err))
            return false;
    if (folders < args->operands.len)
        request->command = args->operands.items + folders;
    return check(request, err);
}

static int run(struct arguments *args, struct error *err) {
    struct arena arena = {0};
    struct files_request request = {.types = CONTENT_TYPES | NAME_TYPES, .top = DEFAULT_TOP};
    int status = parse(args, &arena, &request, err) ? files_run(&request, err) : 1;
    arena_free(&arena);
    return status;
}

#define FILES_COMMAND(called)                                                                      \
    {                                                                                              \
        .name = called, .summary = "Show which process touches which file.",                       \
        .usage = "[OPTION...] [DIR...] [-- COMMAND [ARG...]]",                                     \
        .details = "Events: O open, R read, W write, C close, + create, D delete, <> rename.\n"    \
                   "With a COMMAND, it is run, and only it and its descendants are shown.",        \
        .options = options, .options_follow_operands = true, .run = run,                           \
    }

const struct command files_command = FILES_COMMAND("files");
const struct command fatrace_command = FILES_COMMAND("fatrace");
