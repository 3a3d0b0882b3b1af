#include "out/ftrace/function_lines.h"

#include "base/escape.h"
#include "out/ftrace/columns.h"

enum { REMEMBERED_DEPTHS = 64 };

struct cpu_state {
    bool has_task;
    int32_t pid;
    uint64_t opened[REMEMBERED_DEPTHS]; /* the function last shown opening at each depth */
};

struct function_lines {
    struct tracing_data *data;
    struct function_lines_options options;
    struct strbuf *out;
    struct calls *calls;
    VEC(struct cpu_state) cpus;
};

struct function_lines *function_lines_new(struct tracing_data *data,
                                          const struct function_lines_options *options,
                                          struct strbuf *out) {
    struct function_lines *lines = xcalloc(1, sizeof(*lines));
    *lines = (struct function_lines){data, *options, out, calls_new()};
    return lines;
}

void function_lines_free(struct function_lines *lines) {
    calls_free(lines->calls);
    vec_free(&lines->cpus);
    free(lines);
}

void function_lines_add_headings(struct function_lines *lines, bool of_graph) {
    const struct function_lines_options *options = &lines->options;
    if (!of_graph) {
        strbuf_puts(lines->out, "# tracer: function\n#\n"
                                "#           TASK-PID     CPU#  |||||  TIMESTAMP  FUNCTION\n"
                                "#              | |         |   |||||     |         |\n");
        return;
    }
    bool durations = !options->without_durations;
    strbuf_printf(lines->out,
                  "# tracer: function_graph\n#\n#%s CPU%s%s               FUNCTION CALLS\n"
                  "#%s |  %s%s               |   |   |   |\n",
                  options->with_times ? "     TIME       " : "",
                  options->with_tasks ? "  TASK/PID       " : "", durations ? "  DURATION   " : "",
                  options->with_times ? "      |         " : "",
                  options->with_tasks ? "  |    |         " : "", durations ? "   |   |     " : "");
}

/* "COMM-PID" in the middle of 14 columns. */
static void add_centred_task(struct function_lines *lines, int32_t pid) {
    enum { WIDTH = 14, NAME_WIDTH = 7 };
    struct strbuf *out = lines->out;
    const char *name = tracing_data_task_label(lines->data, pid);
    size_t start = out->len;
    escape_text(out, name, strnlen(name, NAME_WIDTH));
    strbuf_putc(out, '-');
    strbuf_i64(out, pid);
    int len = (int)(out->len - start);
    strbuf_pad(out, start, len + MAX(WIDTH - len, 0) / 2, ' ');
    strbuf_pad(out, start, -WIDTH, ' ');
}

static void add_switch(struct function_lines *lines, uint32_t cpu, int32_t from, int32_t to) {
    static const char rule[] = " ------------------------------------------\n";
    strbuf_printf(lines->out, "%s %u) ", rule, cpu);
    add_centred_task(lines, from);
    strbuf_puts(lines->out, " => ");
    add_centred_task(lines, to);
    strbuf_printf(lines->out, "\n%s\n", rule);
}

/* Follows the CPU's task and open calls. Tells whether a closing brace is far from its opening. */
static bool follow_cpu(struct function_lines *lines, const struct graph_step *step) {
    const struct trace_event *event = step->event;
    while (lines->cpus.len <= event->source_index)
        vec_push(&lines->cpus, (struct cpu_state){0});
    struct cpu_state *cpu = &lines->cpus.items[event->source_index];
    if (lines->options.with_switches && cpu->has_task && cpu->pid != event->pid)
        add_switch(lines, event->source->cpu, cpu->pid, event->pid);
    cpu->has_task = true;
    cpu->pid = event->pid;
    uint64_t *opened = &cpu->opened[step->depth % REMEMBERED_DEPTHS];
    bool is_far = *opened != step->function;
    *opened = step->kind == STEP_OPEN ? step->function : 0;
    return is_far;
}

static void add_step(void *context, const struct graph_step *step) {
    struct function_lines *lines = context;
    const struct function_lines_options *options = &lines->options;
    struct strbuf *out = lines->out;
    bool needs_name = follow_cpu(lines, step);
    if (options->with_times) {
        column_seconds(out, step->event->time, false);
        strbuf_puts(out, " |  ");
    }
    column_number(out, step->event->source->cpu, 2, ' ');
    strbuf_puts(out, ") ");
    if (options->with_tasks) {
        add_centred_task(lines, step->event->pid);
        strbuf_puts(out, " | ");
    }
    if (!options->without_durations)
        column_duration(out, step, 14);
    column_call(out, &lines->data->env, step, needs_name || options->name_closing_braces);
    strbuf_putc(out, '\n');
}

static void add_call(struct function_lines *lines, const struct trace_event *event) {
    struct strbuf *out = lines->out;
    column_task(out, tracing_data_task_label(lines->data, event->pid), event->pid, 16, 7);
    strbuf_puts(out, " [");
    column_number(out, event->source->cpu, 3, '0');
    strbuf_puts(out, "] ");
    column_flags(out, event);
    strbuf_putc(out, ' ');
    column_seconds(out, event->time, false);
    strbuf_puts(out, ": ");
    const struct print_env *env = &lines->data->env;
    print_address(env, trace_event_number(event, "ip"), false, out);
    strbuf_puts(out, " <-");
    print_address(env, trace_event_number(event, "parent_ip"), false, out);
    strbuf_putc(out, '\n');
}

void function_lines_add(struct function_lines *lines, struct merge *merge,
                        const struct trace_event *event) {
    if (event->lost == LOST_UNKNOWN)
        strbuf_printf(lines->out, "CPU:%u [LOST EVENTS]\n", event->source->cpu);
    else if (event->lost)
        strbuf_printf(lines->out, "CPU:%u [LOST %ld EVENTS]\n", event->source->cpu, event->lost);
    uint64_t least = lines->options.slower_than;
    bool in_graph = least ? calls_draw_slow(lines->calls, event, least, add_step, lines)
                          : calls_draw(lines->calls, merge, event, add_step, lines);
    if (!in_graph && event->type && streq(event->type->name, "function"))
        add_call(lines, event);
}
