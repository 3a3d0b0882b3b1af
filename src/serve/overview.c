#include "serve/overview.h"

#include <unistd.h>

enum { MOST_ROWS = 5000 };

PRINTF_LIKE(2) static void add_remark(struct script_page *page, const char *fmt, ...) {
    struct strbuf line = {0};
    va_list args;
    va_start(args, fmt);
    strbuf_vprintf(&line, fmt, args);
    va_end(args);
    script_page_add_loss(page, line.data);
    strbuf_free(&line);
}

static void add_script(struct script_page *page, const struct served_script *script) {
    struct served_costs costs = served_costs(script->session);
    script_page_start_section(page, script->name, script->source.text, script->source.size);
    if (!costs.is_running)
        add_remark(page, "It has called exit(); these are its last values.");
    if (costs.lost_events || costs.skipped_firings || costs.refused_updates)
        add_remark(page, "%lu events were lost, %lu firings skipped and %lu updates refused.",
                   costs.lost_events, costs.skipped_firings, costs.refused_updates);
    vec_each (map, &script->compilation->object->maps) {
        if ((*map)->is_scratch)
            continue;
        struct arena *arena;
        struct table table = served_table(
            script->session, (*map)->exported ? (*map)->exported : *map, MOST_ROWS, &arena);
        script_page_add_table(page, &table, served_style(script->session));
        if (table.rows.len == MOST_ROWS)
            add_remark(page, "Of %s, only the %d largest rows are shown.", table.name, MOST_ROWS);
    }
}

void overview_write(const served_script_vec *scripts, struct strbuf *out) {
    static const char routes[] = "/metrics                         the maps, for Prometheus\n"
                                 "/debug/pprof/profile?seconds=N   a CPU profile, for pprof\n";
    char title[HOST_NAME_MAX + 16] = "trowel on ";
    gethostname(title + strlen(title), HOST_NAME_MAX);
    struct script_page *page = script_page_new(title);
    vec_each (script, scripts)
        add_script(page, script);
    script_page_start_section(page, "Also served here", "", 0);
    script_page_add_text(page, routes, strlen(routes));
    script_page_append(page, out);
    script_page_free(page);
}
