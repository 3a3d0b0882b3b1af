#include "ftrace/live.h"

#include "base/text.h"
#include "format/tracedat/calls.h"
#include "format/tracedat/stats.h"
#include "ftrace/event_setup.h"
#include "sys/cpus.h"
#include "sys/file.h"
#include "tracefs/settings.h"
#include "tracefs/tracefs.h"

#include <stdio.h>

enum { PAGES_PER_READ = 16, IDLE_MS = 20, EVENTS_PER_ROUND = 8192 };

static size_t read_pages(void *context, const uint8_t **pages) {
    struct live_cpu *cpu = context;
    size_t size = 0;
    *pages = cpu->pages;
    /* Every read gives one page, full or not. */
    for (int i = 0; i < PAGES_PER_READ && read(cpu->fd, cpu->pages + size, cpu->page_size) > 0; i++)
        size += cpu->page_size;
    return size;
}

static bool open_cpus(struct live *live, struct error *err) {
    struct arena *arena = &live->session.request->arena;
    int cpu_count = cpus_possible();
    size_t most = live->session.instances.len * cpu_count;
    live->cpus.items = arena_array(arena, struct live_cpu, most);
    live->sources = arena_array(arena, struct page_source, most);
    vec_each (instance, &live->session.instances) {
        uint32_t page_size = instance_page_size(instance);
        for (int cpu = 0; cpu < cpu_count; cpu++) {
            const char *path =
                instance_path(instance, arena_printf(arena, "per_cpu/cpu%d/trace_pipe_raw", cpu));
            int fd = open_at(instance->root, path, O_RDONLY | O_NONBLOCK);
            if (fd < 0 && errno != ENOENT && errno != ENODEV)
                return tracefs_fail(err, errno, "cannot open %s", path);
            if (fd < 0)
                continue;
            struct live_cpu *opened = &live->cpus.items[live->cpus.len];
            *opened =
                (struct live_cpu){fd, page_size, arena_alloc(arena, PAGES_PER_READ * page_size)};
            live->sources[live->cpus.len++] = (struct page_source){
                read_pages, opened, instance->request->name ? instance->name : "", cpu, page_size};
        }
    }
    live->merge =
        merge_new(live->data, live->sources, live->cpus.len, (struct time_scale){0}, true);
    return true;
}

static bool describe(struct live *live, struct error *err) {
    if (!describe_instances(&live->session.instances, true, &live->description, err))
        return false;
    tracing_data_write_task_names(&live->description, "");
    live->data = tracing_data_read(
        &(struct cursor){(const uint8_t *)live->description.data, live->description.len}, err);
    /* Symbols are sorted on first use, which must not be while events pile up. */
    if (live->data)
        live->data->env.find_symbol(live->data, 0, &(struct address_name){0});
    return live->data;
}

/* A task that enters a root while tracing_on is still 0 stays marked as inside it, and the kernel
 * then traces its next call, whatever that is. Knowing the roots, we can leave such calls out. */
static void learn_graph_roots(struct live *live) {
    vec_each (instance, &live->session.instances) {
        if (!instance->request->graph_roots.len)
            continue;
        struct strbuf list = {0};
        setting_read(instance->root, "set_graph_function", &list);
        string_vec names = split_text(instance->arena, strbuf_text(&list), " \n");
        vec_each (name, &names)
            hashmap_put_str(&live->graph_roots, *name, NULL);
        strbuf_free(&list);
    }
}

bool live_open(struct live *live, struct trace_request *request, struct error *err) {
    *live = (struct live){.out = output_stdout(), .calls = calls_new()};
    return session_open(&live->session, request, err) && describe(live, err) &&
           session_set_up(&live->session, false, err) && open_cpus(live, err) &&
           session_hide_thread(&live->session, getpid(), err) &&
           session_switch(&live->session, true, err);
}

/* The kernel notes a name only when its task leaves the CPU, so procfs knows better while it lives.
 */
static void learn_name(struct live *live, int32_t pid) {
    struct hashmap_entry *entry = hashmap_entry(&live->named, &pid, sizeof(pid));
    if (entry->number++)
        return;
    char path[32];
    struct strbuf text = {0};
    snprintf(path, sizeof(path), "/proc/%d/comm", pid);
    if (live->sees_all_tasks && read_file_at(AT_FDCWD, path, &text) && text.len)
        tracing_data_name_task(live->data, pid, text.data, text.len - 1);
    else if (read_file_at(live->session.instances.items[0].root, "saved_cmdlines", &text))
        tracing_data_add_task_names(live->data, text.data, text.len);
    strbuf_free(&text);
}

/* Hands over a limited number, so that a flood cannot keep a signal out. True if there are more. */
static bool run_round(struct live *live, live_handler *handler, void *context) {
    hashmap_free(&live->named);
    int32_t last_pid = 0;
    for (int i = 0; i < EVENTS_PER_ROUND && output_commit(&live->out); i++) {
        const struct trace_event *event = merge_next(live->merge);
        if (!event)
            return false;
        if (live->graph_roots.len &&
            calls_is_stray(live->calls, &live->graph_roots, &live->data->env, event))
            continue;
        if (event->pid && event->pid != last_pid)
            learn_name(live, last_pid = event->pid);
        live->event_count++;
        handler(context, event);
    }
    return !live->out.failure;
}

static void report_losses(const struct live *live) {
    struct strbuf stats = {0};
    vec_each (instance, &live->session.instances)
        instance_read_all_stats(instance, &stats);
    uint64_t lost = stats_lost_events(strbuf_text(&stats));
    if (lost)
        notice("%lu events were lost because they came faster than they could be printed", lost);
    strbuf_free(&stats);
}

bool live_run(struct live *live, live_handler *handler, void *context, struct error *err) {
    struct session *session = &live->session;
    live->sees_all_tasks = check_pid_namespace(&(struct error){0});
    learn_graph_roots(live);
    if (output_flush(&live->out) && !session_release(session, err))
        return false;
    for (bool more = true; !live->out.failure && loop_step(session->loop, more ? 0 : IDLE_MS);)
        if (!(more = run_round(live, handler, context)))
            output_flush(&live->out);
    if (!session_switch(session, false, err))
        return false;
    while (run_round(live, handler, context))
        continue;
    if (output_flush(&live->out))
        report_losses(live);
    return true;
}

bool live_close(struct live *live, struct error *err) {
    struct error later;
    bool ok = output_close(&live->out, err->what[0] ? &later : err);
    vec_each (cpu, &live->cpus)
        close(cpu->fd);
    hashmap_free(&live->named);
    hashmap_free(&live->graph_roots);
    calls_free(live->calls);
    merge_free(live->merge);
    tracing_data_free(live->data);
    strbuf_free(&live->description);
    return session_close(&live->session, err) && ok;
}
