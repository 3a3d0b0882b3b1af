/* Writes events to kprobe_events and uprobe_events. */
#include "probe/event.h"

#include "sys/file.h"
#include "tracefs/settings.h"
#include "tracefs/tracefs.h"

enum { LONGEST_DEFINITION = 4094 }; /* the kernel refuses more without logging why */

static bool is_in_kernel(const struct probe_event *event) {
    return event->request->kind == PROBE_KERNEL;
}

/* The kernel splits a line at spaces, and ends it at a #. */
static bool is_plain_path(const char *path) {
    for (const char *at = path; at && *at; at++)
        if ((unsigned char)*at <= ' ' || *at == '#' || (unsigned char)*at == 0xa0 || *at == 0x7f)
            return false;
    return path;
}

static void add_user_place(struct strbuf *line, const struct probe_spot *spot, bool is_lasting) {
    const struct probed_file *file = spot->file;
    uint64_t offset = 0;
    elf_address_to_offset(file->elf, spot->address, &offset);
    strbuf_printf(line, "%s:0x%lx",
                  is_lasting && is_plain_path(file->real_path) ? file->real_path : file->held_path,
                  offset);
    if (spot->site && spot->site->semaphore_offset)
        strbuf_printf(line, "(0x%lx)", spot->site->semaphore_offset);
}

static void add_kernel_place(struct strbuf *line, const struct probe_spot *spot) {
    struct elf_symbol text;
    /* Static functions can share a name, but not their distance from the kernel's start. */
    if (spot->file && elf_find_symbol(spot->file->elf, "_text", ELF_ANY, &text))
        strbuf_printf(line, "_text+%lu", spot->address - text.address);
    else if (spot->symbol && is_plain_path(spot->symbol))
        strbuf_printf(line, "%s%s%s+%lu", spot->module ? spot->module : "", spot->module ? ":" : "",
                      spot->symbol, spot->offset);
    else
        strbuf_printf(line, "0x%lx", spot->address);
}

const char *probe_definition(struct arena *arena, const struct probe_event *event,
                             const struct probe_site *site, bool is_lasting) {
    struct strbuf line = {0};
    strbuf_printf(&line, "%c:%s/%s ", event->request->is_return ? 'r' : 'p', event->group,
                  probe_part_name(arena, event->name, event->part));
    if (is_in_kernel(event))
        add_kernel_place(&line, &site->spot);
    else
        add_user_place(&line, &site->spot, is_lasting);
    vec_each (field, &site->fields)
        strbuf_printf(&line, " %s%s%s%s%s", field->name ? field->name : "", field->name ? "=" : "",
                      field->fetch, field->type ? ":" : "", field->type ? field->type : "");
    const char *text = arena_strdup(arena, line.data);
    strbuf_free(&line);
    return text;
}

/* An entry of the log is "[TIME] WHO: error: REASON\n  Command: LINE\n   ^". */
static const char *logged_reason(struct arena *arena, int root, const char *line) {
    struct strbuf log = {0};
    const char *wanted = arena_printf(arena, "\n  Command: %s", line), *reason = NULL;
    read_file_at(root, "error_log", &log);
    for (const char *at = strbuf_text(&log); (at = strstr(at, ": error: "));) {
        at += strlen(": error: ");
        if (starts_with(at + strcspn(at, "\n"), wanted))
            reason = arena_copy(arena, at, strcspn(at, "\n"));
    }
    strbuf_free(&log);
    return reason;
}

static const char *guess_at(const struct probe_event *event, int cause) {
    if (cause != EINVAL)
        return NULL;
    return is_in_kernel(event) ? "the kernel lets no probe into its lowest layers or its init code"
                               : "an instruction takes no second probe with another semaphore";
}

static void explain_refusal(struct arena *arena, int root, const struct probe_event *event,
                            const char *line, int cause, struct error *err) {
    const char *reason = logged_reason(arena, root, line), *place = strchr(line, ' ') + 1;
    if (cause == EACCES || cause == EPERM || cause == EROFS)
        tracefs_explain(err, cause, "cannot place the probe %s", event->label);
    else if (strlen(line) > LONGEST_DEFINITION)
        fail(err, 0, "record fewer fields, or give them shorter names",
             "the probe %s takes %zu bytes to define, and the kernel allows %d", event->label,
             strlen(line), LONGEST_DEFINITION);
    else if (cause == EADDRNOTAVAIL || (reason && strstr(reason, "not unique")))
        fail(err, cause, "give the address of one from /proc/kallsyms in place of the name",
             "several kernel functions have the name of %s", event->label);
    else if (cause == EILSEQ)
        fail(err, 0, NULL, "%s is in the middle of an instruction", event->label);
    else
        fail(err, cause,
             reason && !strstr(reason, "Failed to register") ? reason : guess_at(event, cause),
             "the kernel refuses the probe %s (%s)", event->label, place);
}

static bool check_support(int root, const char *list, struct error *err) {
    if (faccessat(root, list, F_OK, AT_EACCESS) == 0 || errno != ENOENT)
        return true;
    return *list == 'k' ? fail(err, 0, "use a tracepoint, or a kernel with CONFIG_KPROBE_EVENTS",
                               "this kernel has no kprobes")
                        : fail(err, 0, "use a kernel with CONFIG_UPROBE_EVENTS",
                               "this kernel has no uprobes");
}

bool probe_define(struct journal *journal, const struct probe_event *event, bool is_lasting,
                  struct error *err) {
    struct arena arena = {0};
    const char *list = is_in_kernel(event) ? "kprobe_events" : "uprobe_events";
    const char *removal = arena_printf(&arena, "-:%s/%s", event->group,
                                       probe_part_name(&arena, event->name, event->part));
    int root = tracefs_root(err);
    bool ok = root >= 0 && check_support(root, list, err) &&
              journal_will_append(journal, list, removal, err);
    for (size_t i = 0; ok && i < event->sites.len; i++) {
        const char *line = probe_definition(&arena, event, &event->sites.items[i], is_lasting);
        if ((ok = setting_append(root, list, line)))
            continue;
        explain_refusal(&arena, root, event, line, errno, err);
        if (i)
            setting_append(root, list, removal);
    }
    arena_free(&arena);
    return ok;
}

bool probe_may_be_skipped(const struct probe_event *event, const struct error *err) {
    return is_in_kernel(event) && event->request->function && is_glob(event->request->function) &&
           (err->cause == EINVAL || err->cause == EADDRNOTAVAIL || err->cause == ENOENT);
}
