#include "ftrace/kernel.h"

#include "base/text.h"
#include "sys/file.h"

#include <glob.h>

char *tracing_state(void) {
    static const char files[] =
        "current_tracer tracing_on set_event set_event_pid set_event_notrace_pid set_ftrace_filter "
        "set_ftrace_notrace set_ftrace_pid set_ftrace_notrace_pid set_graph_function "
        "set_graph_notrace max_graph_depth tracing_thresh tracing_max_latency tracing_cpumask "
        "trace_options trace_clock buffer_percent options/sleep-time options/func_stack_trace "
        "events/syscalls/sys_enter_getppid/filter events/syscalls/sys_enter_getppid/trigger "
        "snapshot kprobe_events /proc/sys/kernel/ftrace_enabled /proc/sys/kernel/kptr_restrict";
    struct arena arena = {0};
    struct strbuf state = {0};
    string_vec names = split_text(&arena, files, " ");
    int root = open(TRACEFS, O_PATH | O_CLOEXEC);
    vec_each (name, &names) {
        strbuf_printf(&state, "%s: ", *name);
        read_file_at(root, *name, &state);
    }
    close(root);
    glob_t found;
    glob("{" TRACEFS "instances/*,/run/trowel/*}", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        strbuf_printf(&state, "%s\n", found.gl_pathv[i]);
    return strbuf_take(&state);
}

void await_state(const char *before) {
    for (int tries = 0; tries < 600 && !streq(tracing_state(), before); tries++)
        usleep(100000);
    expect_state(before);
}

struct result run_cleanly(const char *const *argv) {
    const char *before = tracing_state();
    struct result r = run_program(argv);
    expect_status(&r, 0);
    expect_state(before);
    return r;
}
