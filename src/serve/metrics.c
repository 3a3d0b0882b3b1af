#include "serve/metrics.h"

#include "sym/procfs.h"
#include "sys/clock.h"

#include <unistd.h>

static void write_maps(const struct served_script *script, struct series_budget *budget,
                       struct strbuf *out) {
    for (size_t i = 0; i < script->metrics.len; i++) {
        const struct map_layout *map = script->compilation->object->maps.items[i]->exported;
        if (!map)
            continue;
        struct arena *arena;
        struct table table = served_table(script->session, map, 0, &arena);
        write_metric(out, &script->metrics.items[i], &table, budget, arena);
    }
}

/* A new one of ours needs its name in metric_names.c too. */
static void write_heading(struct strbuf *out, const char *name, const char *help) {
    strbuf_printf(out, "# HELP trowel_%s %s\n# TYPE trowel_%s %s\n", name, help, name,
                  ends_with(name, "_total") ? "counter" : "gauge");
}

static void write_number(struct strbuf *out, const char *name, uint64_t value) {
    if (strstr(name, "_seconds"))
        strbuf_printf(out, " %lu.%09lu\n", value / NS_PER_SEC, value % NS_PER_SEC);
    else
        strbuf_printf(out, " %lu\n", value);
}

static void write_own(struct strbuf *out, const char *name, const char *help, uint64_t value) {
    write_heading(out, name, help);
    strbuf_printf(out, "trowel_%s", name);
    write_number(out, name, value);
}

static void write_costs(const served_script_vec *scripts, struct strbuf *out) {
    static const struct {
        const char *name, *help;
        size_t member;
    } rows[] = {
        {"script_running", "0 once the script has called exit().",
         offsetof(struct served_costs, is_running)},
        {"lost_events_total", "Lines and commands that came faster than they were read.",
         offsetof(struct served_costs, lost_events)},
        {"skipped_firings_total", "Firings that came inside another probe.",
         offsetof(struct served_costs, skipped_firings)},
        {"refused_updates_total", "Updates for which a map had no room.",
         offsetof(struct served_costs, refused_updates)},
        {"probe_runs_total", "How often the probes have run.", offsetof(struct served_costs, runs)},
        {"probe_seconds_total", "The time that the probes have taken.",
         offsetof(struct served_costs, nanoseconds)},
    };
    struct served_costs *costs = xcalloc(scripts->len, sizeof(*costs));
    for (size_t i = 0; i < scripts->len; i++)
        costs[i] = served_costs(scripts->items[i].session);
    for (size_t row = 0; scripts->len && row < ARRAY_LEN(rows); row++) {
        if (starts_with(rows[row].name, "probe_") && !scripts->items->options->stats)
            continue;
        write_heading(out, rows[row].name, rows[row].help);
        for (size_t i = 0; i < scripts->len; i++) {
            strbuf_printf(out, "trowel_%s{script=", rows[row].name);
            write_label_value(out, scripts->items[i].name, strlen(scripts->items[i].name));
            strbuf_putc(out, '}');
            write_number(out, rows[row].name,
                         *(const uint64_t *)((const char *)&costs[i] + rows[row].member));
        }
    }
    free(costs);
}

void metrics_write(const struct serve_options *options, const struct http_server *http,
                   uint64_t dropped_lines, struct strbuf *out) {
    struct series_budget budget = {options->most_series};
    vec_each (script, &options->scripts)
        write_maps(script, &budget, out);
    write_costs(&options->scripts, out);
    write_own(out, "dropped_series", "Series that this page leaves out; see --max-series.",
              budget.dropped);
    write_own(out, "dropped_lines_total",
              "Lines that the readers of output and messages did not take.", dropped_lines);
    write_own(out, "cpu_seconds_total", "The CPU time of the server.",
              clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    write_own(out, "resident_memory_bytes", "The memory of the server.",
              MAX(proc_status_number(getpid(), "VmRSS:"), 0) * 1024);
    write_own(out, "http_requests_total", "Requests that were accepted.", http->requests);
    write_own(out, "http_evictions_total", "Connections that were closed to make room.",
              http->evictions);
}
