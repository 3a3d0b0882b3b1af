#include "tracefs/functions.h"

#include "base/encoding.h"
#include "base/text.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/privilege.h"
#include "tracefs/tracefs.h"

#include <stdio.h>

enum { MAX_LIST_SIZE = 32 << 20 }; /* a kernel's own is a few MB */

static bool read_named_list(const char *path, struct strbuf *text, struct error *err) {
    int fd = path_open_input(path, "read", err);
    if (fd < 0)
        return false;
    bool ok = read_all(fd, MAX_LIST_SIZE, text) ||
              fail(err, errno, errno == EFBIG ? "a list of functions has 32 MB at most" : NULL,
                   "cannot read %s", path);
    close(fd);
    return ok && check_encoding(strbuf_text(text), path, err);
}

static bool read_list(const char *path, struct strbuf *text, struct error *err) {
    if (path)
        return read_named_list(path, text, err);
    int root = tracefs_root(err);
    if (root < 0)
        return false;
    if (read_file_at(root, "available_filter_functions", text))
        return true;
    int cause = errno;
    if (cause == ENOENT && !kernel_is_locked_down())
        return fail(err, 0, NULL,
                    "this kernel cannot trace its functions: it lacks CONFIG_DYNAMIC_FTRACE");
    return tracefs_fail(err, cause, "cannot list the kernel's traceable functions");
}

bool kernel_functions_load(struct arena *arena, const char *path, kernel_function_vec *all,
                           struct error *err) {
    struct strbuf text = {0};
    bool ok = read_list(path, &text, err);
    char *rest = ok ? arena_copy(arena, strbuf_text(&text), text.len) : NULL;
    strbuf_free(&text);
    if (rest && starts_with(rest, "\ufeff"))
        rest += strlen("\ufeff");
    for (char *line; (line = strsep(&rest, "\n"));) { /* "name" or "name [module]" */
        char *module = strchr(line, '[');
        if (module) {
            module++;
            module[strcspn(module, "]")] = '\0';
        }
        line += strspn(line, " \t");
        line[strcspn(line, " \t\r[")] = '\0';
        if (*line && !starts_with(line, "__ftrace_invalid_address__"))
            vec_push_in(arena, all, (struct kernel_function){line, module});
    }
    return ok;
}

static int compare_functions(const void *left, const void *right) {
    const struct kernel_function *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->module ? a->module : "", b->module ? b->module : "");
}

void kernel_functions_match(struct arena *arena, const kernel_function_vec *all, const char *module,
                            const char *name, kernel_function_vec *out) {
    kernel_function_vec found = {0};
    vec_each (function, all)
        if (glob_match(name, function->name) &&
            (!module || glob_match(module, function->module ? function->module : "vmlinux")))
            vec_push(&found, *function);
    vec_sort(&found, compare_functions);
    vec_each (function, &found) /* static functions of several files can share a name */
        if (function == found.items || compare_functions(function - 1, function) != 0)
            vec_push_in(arena, out, *function);
    vec_free(&found);
}

void kernel_functions_no_match(const kernel_function_vec *all, const char *name,
                               struct error *err) {
    char bare[128];
    const char *start = name + strspn(name, "*");
    snprintf(bare, sizeof(bare), "%.*s", (int)strcspn(start, "*"), start);
    struct suggestion near = {.wanted = bare};
    vec_each (function, all)
        suggestion_offer(&near, function->name);
    fail(err, 0,
         suggestion_advice(&near, "it may be inlined, or in a module that is not loaded; "
                                  "`trowel ftrace list -f` lists them all"),
         "no traceable kernel function %s '%s'", is_glob(name) ? "matches" : "is called", name);
}
