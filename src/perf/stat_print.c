#include "perf/stat_print.h"

#include "base/escape.h"
#include "perf/text_table.h"
#include "sys/clock.h"

#include <math.h>
#include <stdio.h>

void average_add(struct average *average, double value) {
    double step = value - average->mean;
    average->mean += step / ++average->count;
    average->squares += step * (value - average->mean);
}

/* The standard error of the mean. */
static double error_of(const struct average *average) {
    double count = average->count;
    return count > 1 ? sqrt(average->squares / (count - 1) / count) : 0;
}

static double percent_error(const struct average *average) {
    return average->mean ? 100 * error_of(average) / average->mean : 0;
}

struct metric {
    double value;
    const char *unit; /* NULL if there is none */
    bool is_percent;
};

static double sibling(const struct stat_results *results, const struct stat_row *row, uint32_t type,
                      uint64_t config) {
    vec_each (other, &results->rows)
        if (other->slot == row->slot && event_is(&other->spec->attr, type, config) &&
            (type == PERF_TYPE_SOFTWARE ||
             other->spec->attr.exclude_kernel == row->spec->attr.exclude_kernel) &&
            streq(other->spec->cgroup ? other->spec->cgroup : "",
                  row->spec->cgroup ? row->spec->cgroup : ""))
            return other->value.mean;
    return 0;
}

static const struct {
    uint64_t config, whole;
    char unit[24];
} ratios[] = {
    {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, "insn per cycle"},
    {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "of all branches"},
    {PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, "of all cache refs"},
    {PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES, "frontend cycles idle"},
    {PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES, "backend cycles idle"},
};

static struct metric metric_of(const struct stat_results *results, const struct stat_row *row) {
    const struct perf_event_attr *attr = &row->spec->attr;
    double value = row->value.mean, whole;
    if (event_is_clock(attr))
        return (struct metric){value / NS_PER_SEC / results->elapsed.mean, "CPUs utilized"};
    for (size_t i = 0; i < ARRAY_LEN(ratios); i++)
        if (event_is(attr, PERF_TYPE_HARDWARE, ratios[i].config) &&
            (whole = sibling(results, row, PERF_TYPE_HARDWARE, ratios[i].whole)))
            return (struct metric){value / whole * (i ? 100 : 1), ratios[i].unit, i > 0};
    if (attr->type == PERF_TYPE_HW_CACHE && attr->config >> 16 &&
        (whole = sibling(results, row, PERF_TYPE_HW_CACHE, attr->config & 0xffff)))
        return (struct metric){100 * value / whole, "of all accesses", true};

    double ns = sibling(results, row, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
    ns = ns ? ns : sibling(results, row, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    if (!ns || row->spec->unit)
        return (struct metric){0};
    if (event_is(attr, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES))
        return (struct metric){value / ns, "GHz"};
    static const char rates[][6] = {"/sec", "K/sec", "M/sec", "G/sec"};
    size_t step = 0;
    for (value *= NS_PER_SEC / ns; value >= 1000 && step + 1 < ARRAY_LEN(rates); step++)
        value /= 1000;
    return (struct metric){value, rates[step]};
}

/* What a row says, in any of the forms. */
struct line {
    char time[32], value[64];
    struct strbuf label;
    const char *unit;
    double percent_running;
    bool has_value;
    struct metric metric;
};

/* Switches and migrations happen in the kernel, so user space alone would always show 0. */
static bool is_out_of_sight(const struct event_spec *spec) {
    return spec->is_narrowed &&
           (event_is(&spec->attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
            event_is(&spec->attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS));
}

static void group_digits(char *number) {
    for (size_t at = strcspn(number, "."); at > 3;) {
        at -= 3;
        memmove(number + at + 1, number + at, strlen(number + at) + 1);
        number[at] = ',';
    }
}

static struct line line_of(const struct stat_options *options, const struct stat_results *results,
                           const struct stat_row *row, uint64_t time_ns) {
    const struct event_spec *spec = row->spec;
    struct line line = {.unit = spec->unit ? spec->unit : "", .percent_running = 100};
    if (time_ns)
        snprintf(line.time, sizeof(line.time), "%6lu.%09lu", time_ns / NS_PER_SEC,
                 time_ns % NS_PER_SEC);
    escape_text(&line.label, row->label, strlen(row->label));
    if (row->enabled.mean)
        line.percent_running = 100 * row->running.mean / row->enabled.mean;
    line.has_value = !spec->is_unsupported && row->running.mean && !is_out_of_sight(spec);
    if (!line.has_value) {
        snprintf(line.value, sizeof(line.value),
                 spec->is_unsupported ? "<not supported>" : "<not counted>");
        return line;
    }
    int decimals = options->json ? 6 : spec->scale == 1 ? 0 : 2;
    snprintf(line.value, sizeof(line.value) / 2, "%.*f", decimals, row->value.mean * spec->scale);
    if (options->group_digits && !options->json && !options->separator)
        group_digits(line.value);
    line.metric = metric_of(results, row);
    return line;
}

static void print_text(struct strbuf *out, const struct stat_options *options,
                       const struct stat_row *row, const struct line *line) {
    if (line->time[0])
        strbuf_printf(out, "%s ", line->time);
    if (line->label.len)
        strbuf_printf(out, options->rows == STAT_PER_CPU ? "%-11s" : "%24s ", line->label.data);
    strbuf_printf(out, "%18s %-4s %-32s", line->value, line->unit, row->spec->name);
    if (row->spec->cgroup)
        strbuf_printf(out, " %s", row->spec->cgroup);
    size_t start = out->len;
    if (line->metric.unit)
        strbuf_printf(out,
                      line->metric.is_percent               ? " # %7.2f%% %s"
                      : line->metric.unit == ratios[0].unit ? " # %7.2f  %s"
                                                            : " # %8.3f %s",
                      line->metric.value, line->metric.unit);
    strbuf_pad(out, start, -35, ' ');
    if (line->has_value && error_of(&row->value))
        strbuf_printf(out, "  ( +-%6.2f%% )", percent_error(&row->value));
    if (line->percent_running < 99.995)
        strbuf_printf(out, "  (%.2f%%)", line->percent_running);
    while (out->data[out->len - 1] == ' ')
        strbuf_truncate(out, out->len - 1);
}

static void put_csv_name(struct strbuf *out, const char *name, const char *separator) {
    size_t start = out->len;
    escape_controls(out, name, strlen(name));
    hide_separator(out, start, separator);
    strbuf_puts(out, separator);
}

static void print_csv(struct strbuf *out, const struct stat_options *options,
                      const struct stat_row *row, const struct line *line) {
    const char *comma = options->separator;
    if (line->time[0])
        strbuf_printf(out, "%s%s", line->time, comma);
    if (line->label.len)
        put_csv_name(out, line->label.data, comma);
    strbuf_printf(out, "%s%s", line->value, comma);
    put_csv_name(out, line->unit, comma);
    put_csv_name(out, row->spec->name, comma);
    if (row->spec->cgroup)
        put_csv_name(out, row->spec->cgroup, comma);
    if (options->repeats > 1)
        strbuf_printf(out, "%.2f%%%s", percent_error(&row->value), comma);
    strbuf_printf(out, "%.0f%s%.2f%s", row->running.mean, comma, line->percent_running, comma);
    if (line->metric.unit)
        strbuf_printf(out, "%.3f", line->metric.value);
    strbuf_printf(out, "%s%s", comma, line->metric.unit ? line->metric.unit : "");
}

static void json_member(struct strbuf *out, const char *name, const char *text) {
    strbuf_printf(out, "\"%s\" : \"", name);
    escape_json(out, text, strlen(text));
    strbuf_puts(out, "\", ");
}

static void print_json(struct strbuf *out, const struct stat_options *options,
                       const struct stat_row *row, const struct line *line) {
    strbuf_putc(out, '{');
    if (line->time[0])
        strbuf_printf(out, "\"interval\" : %s, ", line->time + strspn(line->time, " "));
    if (options->rows == STAT_PER_CPU && row->label[0])
        json_member(out, "cpu", row->label + strlen("CPU"));
    else if (row->label[0])
        json_member(out, "thread", row->label);
    json_member(out, "counter-value", line->value);
    json_member(out, "unit", line->unit);
    json_member(out, "event", row->spec->name);
    if (row->spec->cgroup)
        json_member(out, "cgroup", row->spec->cgroup);
    if (options->repeats > 1)
        strbuf_printf(out, "\"variance\" : %.2f, ", percent_error(&row->value));
    strbuf_printf(out,
                  "\"event-runtime\" : %.0f, \"pcnt-running\" : %.2f, \"metric-value\" : %f, "
                  "\"metric-unit\" : \"%s\"}",
                  row->running.mean, line->percent_running, line->metric.value,
                  line->metric.unit ? line->metric.unit : "");
}

void stat_print_rows(struct strbuf *out, const struct stat_options *options,
                     const struct stat_results *results, uint64_t time_ns) {
    vec_each (row, &results->rows) {
        struct line line = line_of(options, results, row, time_ns);
        (options->json        ? print_json
         : options->separator ? print_csv
                              : print_text)(out, options, row, &line);
        strbuf_putc(out, '\n');
        strbuf_free(&line.label);
    }
}

void stat_print_columns(struct strbuf *out, const struct stat_options *options) {
    static const char labels[][26] = {
        [STAT_PER_CPU] = "CPU        ", [STAT_PER_THREAD] = "                comm-pid "};
    if (!options->json && !options->separator)
        strbuf_printf(out, "#           time %s            counts unit events\n",
                      labels[options->rows]);
}

void stat_print_summary(struct strbuf *out, const struct stat_options *options,
                        const struct stat_results *results, const struct target *target) {
    if (options->json || options->separator) {
        stat_print_rows(out, options, results, 0);
        return;
    }
    struct strbuf what = {0};
    target_describe(target, &what);
    strbuf_puts(out, "\n Performance counter stats for ");
    escape_controls(out, what.data, what.len);
    strbuf_free(&what);
    const struct average *elapsed = &results->elapsed;
    if (elapsed->count > 1)
        strbuf_printf(out, " (%.0f runs)", elapsed->count);
    strbuf_puts(out, ":\n\n");
    stat_print_rows(out, options, results, 0);
    if (elapsed->count > 1)
        strbuf_printf(out, "\n%18.6f +- %.6f seconds time elapsed  ( +-%6.2f%% )\n\n",
                      elapsed->mean, error_of(elapsed), percent_error(elapsed));
    else
        strbuf_printf(out, "\n%18.9f seconds time elapsed\n\n", elapsed->mean);
    if (results->user.count == 1)
        strbuf_printf(out, "%18.9f seconds user\n%18.9f seconds sys\n\n", results->user.mean,
                      results->system.mean);
}
