#include "fanotify/files.h"

#include "fanotify/readers.h"
#include "fanotify/summary.h"
#include "sys/child.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/output.h"
#include "sys/pipeline.h"

#include <fnmatch.h>

/* Waking costs as much as dozens of events, so after a small batch the next is left to gather. The
 * kernel's queue holds 16,384, which takes the fastest disk tens of milliseconds. */
enum { SMALL_BATCH = 1024, GATHER_US = 2000, LAST_BATCHES = 20 };

struct session {
    const struct files_request *request;
    pid_t self;
    struct loop *loop;
    struct child child;
    int tree_end; /* readable once the root of --tree has ended, or -1 */
    struct output out;
    struct pipeline pipeline;

    struct filesystems filesystems;
    struct file_processes processes;
    const struct file_process *latest; /* in this batch */
    struct access_sink sink;
    struct handle_reader *reader;
    struct access_printer printer;
    struct file_summary summary;
    struct summary_view view;

    uint64_t without_process, without_folder; /* events; the filters may have dropped them */
};

static bool has_wanted_name(const struct files_request *request, const char *comm) {
    vec_each (name, &request->commands)
        if (strncmp(*name, comm, 15) == 0) /* the kernel keeps no more */
            return true;
    return !request->commands.len;
}

static bool has_wanted_user(const struct files_request *request,
                            const struct file_process *process) {
    vec_each (uid, &request->users)
        if (process->known && process->uid == *uid)
            return true;
    return !request->users.len;
}

static const struct file_process *admit(void *context, pid_t pid) {
    struct session *s = context;
    if (pid == s->self)
        return NULL;
    vec_each (ignored, &s->request->ignored_pids)
        if (pid == *ignored)
            return NULL;
    if (!s->latest || s->latest->pid != pid)
        s->latest = file_processes_get(&s->processes, pid, false);
    const struct file_process *process = s->latest;
    s->without_process += !process->known && (process->in_tree || !s->processes.witness);
    return process->in_tree && has_wanted_name(s->request, process->comm) &&
                   has_wanted_user(s->request, process) &&
                   !pipeline_holds(&s->pipeline, process->pid, process->parent)
               ? process
               : NULL;
}

/* As in find and git, a glob without a slash is for the last name alone. */
static bool is_wanted_path(const struct files_request *request, const char *path) {
    if (!file_scope_holds(&request->scope, path))
        return false;
    vec_each (glob, &request->globs)
        if (fnmatch(*glob, strchr(*glob, '/') ? path : path_base(path), 0) == 0)
            return true;
    return !request->globs.len;
}

static void take(void *context, const struct file_access *access) {
    struct session *s = context;
    const char *path = access->path ? access->path : UNKNOWN_FOLDER;
    s->without_folder += *path == *UNKNOWN_FOLDER;
    if (!is_wanted_path(s->request, path) &&
        !(access->old_path && is_wanted_path(s->request, access->old_path)))
        return;
    if (s->request->summary) {
        file_summary_add(&s->summary, access);
    } else {
        access_print(&s->printer, access, &s->out.buf);
        output_commit(&s->out);
    }
}

static size_t read_batch(struct session *s) {
    uint64_t overflows = s->sink.overflows;
    file_processes_expire(&s->processes);
    pipeline_expire(&s->pipeline);
    s->latest = NULL;
    size_t count = handle_reader_read(s->reader);
    count += read_descriptor_events(&s->filesystems, &s->sink);
    if (!output_flush(&s->out))
        loop_stop(s->loop);
    if (s->sink.overflows && !overflows)
        notice("the kernel's queue has overflowed: some events are missing here");
    return count;
}

static void on_events(void *context) {
    size_t count = read_batch(context);
    if (count && count < SMALL_BATCH)
        usleep(GATHER_US);
}

/* What is in the queue happened under the old mounts. */
static void rescan(struct session *s, bool if_changed) {
    read_batch(s);
    if (filesystems_scan(&s->filesystems, if_changed))
        handle_reader_forget(s->reader);
}

static void on_mounts_changed(void *context) {
    rescan(context, false);
}

static void look_at_other_namespaces(void *context) {
    rescan(context, true);
}

static bool find_tree(struct session *s, struct error *err) {
    const struct files_request *request = s->request;
    if (request->command)
        return child_prepare(&s->child, request->command, err) &&
               loop_watch(s->loop, s->child.pidfd, NULL, NULL, err);
    if (!request->tree)
        return true;
    s->tree_end = process_open(request->tree);
    if (s->tree_end < 0)
        return fail(err, errno == ESRCH ? 0 : errno, NULL, "there is no process %d", request->tree);
    return loop_watch(s->loop, s->tree_end, NULL, NULL, err);
}

static bool start_watching(struct session *s, struct error *err) {
    const struct files_request *request = s->request;
    struct filesystems *filesystems = &s->filesystems;
    file_processes_open(&s->processes, request->command ? s->child.pid : request->tree,
                        request->layout.exe);
    filesystems_scan(filesystems, false);
    if (!filesystems->watched)
        return fail(err, 0, NULL, "there is no file system to watch");
    return loop_watch(s->loop, filesystems->by_handle, on_events, s, err) &&
           loop_watch(s->loop, filesystems->by_descriptor, on_events, s, err) &&
           loop_watch(s->loop, filesystems->changes, on_mounts_changed, s, err) &&
           (!filesystems_are_everywhere(filesystems) ||
            loop_every(s->loop, NS_PER_SEC, look_at_other_namespaces, s, err)) &&
           (!request->duration_ns || loop_every(s->loop, request->duration_ns, NULL, NULL, err));
}

static bool start(struct session *s, struct error *err) {
    const struct files_request *request = s->request;
    if (!filesystems_open(&s->filesystems, &request->scope, request->types, err) ||
        !(s->loop = loop_open(err)) || !find_tree(s, err) || !start_watching(s, err))
        return false;
    if (request->output_path &&
        !output_open(&s->out, request->output_path, OUTPUT_EXCLUSIVE, 0666, err))
        return false;
    if (!request->summary) /* which is written only at the end */
        pipeline_open(&s->pipeline, s->out.fd);
    if (request->command)
        return child_release(&s->child, err);
    bool live = request->summary && !request->layout.json && table_view_possible();
    return !live || summary_view_open(&s->view, s->loop, err);
}

static void tell_of_gaps(const struct session *s) {
    if (s->without_process)
        notice("%lu events came from processes that could not be named", s->without_process);
    if (s->without_folder)
        notice("%lu events were in folders that could not be found", s->without_folder);
    if (s->sink.unreadable)
        notice("%lu events are missing: the kernel could not open their files", s->sink.unreadable);
    if (s->summary.folded)
        notice("there were too many files to count each: %lu events are under (other files)",
               s->summary.folded);
    if (s->processes.tree && s->processes.witness && witness_was_full(s->processes.witness))
        notice("the tree grew too large: some of its processes were not followed");
}

static bool finish(struct session *s, struct error *err) {
    for (int i = 0; i < LAST_BATCHES && read_batch(s) >= SMALL_BATCH; i++)
        continue;
    table_view_close(s->view.table);
    if (s->request->summary)
        file_summary_print(&s->summary, s->request->top, s->request->layout.json, &s->out.buf);
    if (!output_close(&s->out, err))
        return false;
    tell_of_gaps(s);
    return !s->sink.overflows ||
           fail(err, 0,
                "watch less with -c, --under or -f, write to a faster place, or raise the sysctl "
                "fs.fanotify.max_queued_events",
                "events were lost: the kernel's queue overflowed %lu time%s", s->sink.overflows,
                s->sink.overflows == 1 ? "" : "s");
}

int files_run(const struct files_request *request, struct error *err) {
    struct session s = {request, getpid(), .tree_end = -1, .out = output_stdout()};
    s.sink = (struct access_sink){admit, take, &s, request->layout.json && !request->summary};
    s.reader = handle_reader_new(&s.filesystems, &s.sink);
    s.printer = (struct access_printer){request->layout, &s.processes};
    s.view = (struct summary_view){&s.summary, &s.sink};
    int status = 1;
    if (start(&s, err)) {
        loop_run(s.loop);
        if (finish(&s, err))
            status = s.child.pid && child_reap(&s.child, false) ? child_exit_status(&s.child) : 0;
    } else {
        struct error later;
        output_close(&s.out, &later);
    }
    handle_reader_free(s.reader);
    filesystems_close(&s.filesystems);
    file_processes_close(&s.processes);
    pipeline_close(&s.pipeline);
    access_printer_free(&s.printer);
    file_summary_free(&s.summary);
    child_close(&s.child);
    close_if_open(s.tree_end);
    loop_close(s.loop);
    return status;
}
