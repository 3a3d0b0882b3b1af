/* What the engine says about a run: the banner, faults, and all that was dropped. */
#include "script/session.h"

#include "base/escape.h"
#include "sys/file.h"

#include <bpf/bpf.h>

enum { REPORTED = 1 << 30, MOST_NAMED = 8 };

/* Later releases moved these two from the output to stderr. */
static void announce(struct session *s, struct strbuf *text) {
    if (s->options->page) /* the totals go on the page */
        write_all(STDERR_FILENO, text->data, text->len);
    else if (compat_since(s->settings, 24) || s->options->format == FORMAT_FOLDED)
        emit_diagnostic(s, text);
    else
        strbuf_add(&s->out->buf, text->data, text->len);
    strbuf_free(text);
}

/* A notice, of which a page keeps a copy. */
PRINTF_LIKE(2) static void tell(struct session *s, const char *fmt, ...) {
    struct strbuf text = {0};
    va_list args;
    va_start(args, fmt);
    strbuf_vprintf(&text, fmt, args);
    va_end(args);
    notice("%s", text.data);
    if (s->options->page)
        script_page_add_loss(s->options->page, text.data);
    strbuf_free(&text);
}

static void announce_json(struct session *s, const char *type, const char *unit, uint64_t count) {
    strbuf_printf(&s->out->buf, "{\"type\": \"%s\", ", type);
    if (!compat_before(s->settings, 24))
        strbuf_printf(&s->out->buf, "\"count\": %lu, ", count);
    strbuf_printf(&s->out->buf, "\"data\": {\"%s\": %lu}}\n", unit, count);
}

void print_banner(struct session *s) {
    size_t count = s->object->point_count - s->attachments.missing;
    struct strbuf text = {0};
    if (s->options->quiet)
        return;
    if (s->options->format == FORMAT_JSON) {
        announce_json(s, "attached_probes", "probes", count);
        return;
    }
    strbuf_printf(&text,
                  compat_since(s->settings, 24) ? "Attached %zu probe%s\n"
                                                : "Attaching %zu probe%s...\n",
                  count, count == 1 ? "" : "s");
    announce(s, &text);
}

void report_losses(struct session *s) {
    uint64_t lost =
        __atomic_load_n(&control_of(s)->lost_records, __ATOMIC_RELAXED) - s->reported_losses;
    struct strbuf text = {0};
    s->reported_losses += lost;
    if (lost && s->options->format == FORMAT_JSON) {
        announce_json(s, "lost_events", "events", lost);
    } else if (lost) {
        strbuf_printf(&text, "Lost %lu events\n", lost);
        announce(s, &text);
    }
}

void write_json_location(struct strbuf *out, struct span span) {
    struct position at = span_position(span);
    strbuf_puts(out, ", \"filename\": ");
    write_json_string(out, span.source->name, strlen(span.source->name));
    strbuf_printf(out, ", \"line\": %d, \"col\": %d}\n", at.line, at.column);
}

static const char *fault_message(struct arena *arena, const struct action *action, int code) {
    if (!action->map)
        return action->text ? action->text : strerror(-code);
    if (code == -E2BIG)
        return arena_printf(arena, "%s. %s holds %u at most.", action->text, action->map->name,
                            action->map->capacity);
    return arena_printf(arena, "Can't update element of %s: %s.", action->map->name,
                        code ? strerror(-code) : "it was removed meanwhile");
}

void report_fault(struct session *s, const struct action *action, int code) {
    struct arena *arena = &s->decoder.arena;
    const char *message = fault_message(arena, action, code);
    struct strbuf text = {0}, *out = &s->out->buf;
    s->fault_codes[action - s->object->actions.items] = code ? code : REPORTED;
    if (s->compile_options->no_warnings && !action->map)
        return;
    if (s->options->format == FORMAT_JSON) {
        strbuf_printf(
            out, "{\"type\": \"%s\", \"msg\": ", action->helper ? "helper_error" : "runtime_error");
        write_json_string(out, message, strlen(message));
        if (action->helper)
            strbuf_printf(out, ", \"helper\": \"%s\", \"retcode\": %d", action->helper, code);
        write_json_location(out, action->span);
        return;
    }
    if (action->helper && !action->map)
        message =
            arena_printf(arena, "%s (helper: %s, retcode: %d)", message, action->helper, code);
    span_report(
        &text, action->span, SEVERITY_WARNING, s->compile_options->color, message,
        action->map && code == -E2BIG
            ? "raise max_map_keys (BPFTRACE_MAX_MAP_KEYS), or the size in the map's declaration"
            : NULL);
    emit_diagnostic(s, &text);
    strbuf_free(&text);
}

uint64_t refused_updates(const struct session *s, const struct map_layout *map) {
    uint64_t count = map->refused ? *global_word(&s->kernel, map->refused) : 0;
    vec_each (action, &s->object->actions)
        count += action->kind == ACTION_FAULT && action->map == map
                     ? *global_word(&s->kernel, action->offset)
                     : 0;
    return count;
}

static void report_fault_totals(struct session *s) {
    vec_each (action, &s->object->actions) {
        uint64_t count =
            action->kind == ACTION_FAULT ? *global_word(&s->kernel, action->offset) : 0;
        if (count && !s->fault_codes[action - s->object->actions.items]) /* the ring was full */
            report_fault(s, action, action->map ? -E2BIG : 0);
        if (count < 2 || action->map || s->compile_options->no_warnings)
            continue;
        struct strbuf place = {0};
        span_locate(&place, action->span);
        tell(s, "%sthat warning applied %lu times", strbuf_text(&place), count);
        strbuf_free(&place);
    }
    vec_each (map, &s->object->maps) {
        uint64_t count =
            (*map)->is_cell && !(*map)->merges_by_maximum ? 0 : refused_updates(s, *map);
        if (count)
            tell(s, "%lu update%s of %s refused; it holds %u keys at most (max_map_keys)", count,
                 count == 1 ? "" : "s", (*map)->name, (*map)->capacity);
    }
}

/* A probe is all the programs of one block. */
static void report_silent_probes(struct session *s) {
    struct hashmap fired = {0};
    struct strbuf names = {0};
    size_t silent = 0;
    bool any_fired = false;
    vec_each (program, &s->object->programs) {
        bool is_event = provider_in(program->variant->provider, IN_KERNEL_CODE | IN_USER_CODE),
             did_fire = *global_word(&s->kernel, program->hits);
        hashmap_entry(&fired, &program->variant->probe, sizeof(void *))->number |=
            did_fire || !is_event;
        any_fired |= is_event && did_fire;
    }
    vec_each (program, &s->object->programs) {
        const struct probe *probe = program->variant->probe;
        if (!hashmap_entry(&fired, &probe, sizeof(probe))->number++ && silent++ < MOST_NAMED)
            strbuf_printf(&names, "%s%s%s", names.len ? "; " : "", probe->points.items[0].text,
                          probe->points.len > 1 ? ", ..." : "");
    }
    if (silent && !(any_fired && s->options->is_bundled))
        tell(s, "never fired: %s%s", names.data, silent > MOST_NAMED ? "; and more" : "");
    strbuf_free(&names);
    hashmap_free(&fired);
}

void report_totals(struct session *s, bool did_trace) {
    const struct control *control = control_of(s);
    report_fault_totals(s);
    if (control->lost_records)
        tell(s,
             "the output lacks %lu events in all, which came faster than they were read; a "
             "larger perf_rb_pages rides out longer bursts",
             control->lost_records);
    if (control->skipped_firings)
        tell(s, "%lu firings were skipped, as they came inside other probes",
             control->skipped_firings);
    if (s->kernel_misses)
        tell(s, "the kernel skipped %lu firings, which came inside other probes", s->kernel_misses);
    if (s->tracker && tracker_lost(s->tracker))
        tell(s, "%lu changes of memory maps were missed, so some frames may lack names",
             tracker_lost(s->tracker));
    if (s->decoder.stacks_cut && !s->compile_options->no_warnings)
        tell(s, "%lu of %lu user stacks are cut, and end in " CUT_STACK_LABEL,
             s->decoder.stacks_cut, s->decoder.stacks_unwound);
    if (did_trace && !s->compile_options->no_warnings)
        report_silent_probes(s);
}
