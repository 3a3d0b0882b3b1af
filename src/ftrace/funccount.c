#include "ftrace/funccount.h"

#include "base/escape.h"
#include "base/hashmap.h"
#include "ftrace/call_counters.h"
#include "ftrace/session.h"
#include "ftrace/tracers.h"
#include "sys/output.h"
#include "tracefs/functions.h"
#include "tracefs/tracefs.h"

#include <time.h>

struct row {
    const char *name;
    uint64_t calls;
};

struct counting {
    const struct funccount_options *options;
    struct session session; /* without instances */
    string_vec functions;
    struct call_counters counters;
    uint64_t *totals, *printed;
    struct output out;
    struct error *err;
    bool failed;
};

static bool choose_functions(struct arena *arena, const char *pattern, string_vec *names,
                             struct error *err) {
    kernel_function_vec all = {0};
    if (!kernel_functions_load(arena, NULL, &all, err))
        return false;
    struct hashmap seen = {.arena = arena};
    const char *shared_name = NULL;
    size_t shared = 0;
    vec_each (function, &all) {
        if (!glob_match(pattern, function->name))
            continue;
        uint64_t earlier = hashmap_entry(&seen, function->name, strlen(function->name))->number++;
        if (earlier == 0)
            vec_push_in(arena, names, function->name);
        else if (earlier == 1 && !shared++)
            shared_name = function->name;
    }
    if (shared)
        notice("%zu names, such as %s, belong to several functions: at most one of each is counted",
               shared, shared_name);
    if (!names->len)
        kernel_functions_no_match(&all, pattern, err);
    return names->len;
}

static int compare_rows(const void *left, const void *right) {
    const struct row *a = left, *b = right;
    return a->calls != b->calls ? COMPARE(a->calls, b->calls) : strcmp(a->name, b->name);
}

static void print_rows(struct counting *counting, const struct row *rows, size_t count) {
    struct strbuf *out = &counting->out.buf;
    strbuf_putc(out, '\n');
    if (counting->options->with_times) {
        char text[64];
        struct tm now;
        strftime(text, sizeof(text), "%a %b %e %T %Z %Y", localtime_r(&(time_t){time(NULL)}, &now));
        strbuf_printf(out, "%s\n", text);
    }
    strbuf_printf(out, "%-30s %8s\n", "FUNC", "COUNT");
    size_t top = counting->options->top;
    for (size_t i = top && top < count ? count - top : 0; i < count; i++)
        strbuf_printf(out, "%-30s %8lu\n", rows[i].name, rows[i].calls);
}

/* Prints the calls since the last table. */
static void print_table(void *context) {
    struct counting *counting = context;
    counting->failed |= !call_counters_read(&counting->counters, counting->totals, counting->err);
    VEC(struct row) rows = {0};
    for (size_t i = 0; i < counting->functions.len; i++) {
        if (counting->totals[i] > counting->printed[i])
            vec_push(&rows, (struct row){counting->functions.items[i],
                                         counting->totals[i] - counting->printed[i]});
        counting->printed[i] = counting->totals[i];
    }
    vec_sort(&rows, compare_rows);
    print_rows(counting, rows.items, rows.len);
    vec_free(&rows);
    if (!output_flush(&counting->out) || counting->failed)
        loop_stop(counting->session.loop);
}

static bool count(struct counting *counting, struct error *err) {
    const struct funccount_options *options = counting->options;
    struct session *session = &counting->session;
    if (!call_counters_switch(&counting->counters, true, err))
        return false;
    escape_controls(&counting->out.buf, options->banner, strlen(options->banner));
    strbuf_putc(&counting->out.buf, '\n');
    if (!output_flush(&counting->out) || !session_release(session, err) ||
        (options->interval_ns &&
         !loop_every(session->loop, options->interval_ns, print_table, counting, err)))
        return false;
    loop_run(session->loop);
    if (!call_counters_switch(&counting->counters, false, err))
        return false;
    print_table(counting);
    strbuf_puts(&counting->out.buf, "\nEnding tracing...\n");
    uint64_t missed = call_counters_missed(&counting->counters);
    if (missed)
        notice("%lu calls were not counted: they came while another was being counted", missed);
    return !counting->failed;
}

bool ftrace_count_functions(struct trace_request *request, const struct funccount_options *options,
                            struct error *err) {
    struct arena *arena = &request->arena;
    struct counting counting = {options, {request}, .out = output_stdout(), .err = err};
    struct session *session = &counting.session;
    bool ok = choose_functions(arena, options->pattern, &counting.functions, err) &&
              check_ftrace_enabled(err) && session_open(session, request, err);
    if (ok) {
        int_vec tasks = {request->tasks.items, request->tasks.len, request->tasks.len};
        if (request->only_command)
            vec_push_in(arena, &tasks, session->child.pid);
        counting.totals = arena_array(arena, uint64_t, counting.functions.len);
        counting.printed = arena_array(arena, uint64_t, counting.functions.len);
        ok = call_counters_open(&counting.counters, &counting.functions, &tasks, err) &&
             count(&counting, err);
        call_counters_close(&counting.counters);
    }
    struct error later;
    ok &= output_close(&counting.out, err->what[0] ? &later : err);
    return session_close(session, err) && ok;
}
