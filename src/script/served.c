#include "script/served.h"

#include "script/session.h"

/* While records keep coming we look for them, so that no probe has to wake us. One that slips in
 * just as we go to sleep is found by the longer wait. */
enum { BUSY_WAIT_MS = 1, QUIET_WAIT_MS = 250 };

struct session *served_open(struct compilation *compilation, struct machine *machine,
                            const struct run_options *options, struct loop *loop,
                            struct output *out, int *status, struct error *err) {
    struct session *s = xmalloc(sizeof(*s));
    *s = (struct session){options, .out = out, .err = err, .loop = loop};
    if (!(*status = session_load(s, compilation, machine)))
        return s;
    served_close(s);
    return NULL;
}

void served_begin(struct session *s) {
    if (session_begin(s))
        start_timers(s);
}

/* After exit() the maps stay as they are, for the next scrape. END has to wait, as it clears them.
 */
int served_turn(struct session *s) {
    struct control *control = control_of(s);
    if (control->exit_requested) {
        __atomic_store_n(&control->is_on, 0, __ATOMIC_SEQ_CST);
        if (s->timer_fd >= 0)
            loop_unwatch(s->loop, s->timer_fd);
    }
    bool is_busy = drain_events(s) > 0;
    if (!output_flush(s->out))
        loop_stop(s->loop);
    if (!is_busy)
        __atomic_store_n(&control->reader_sleeps, 1, __ATOMIC_SEQ_CST);
    return is_busy ? BUSY_WAIT_MS : s->events.consumer ? QUIET_WAIT_MS : -1;
}

void served_signal(struct session *s) {
    session_take_signal(s);
}

struct table served_table(struct session *s, const struct map_layout *map, uint64_t top,
                          struct arena **arena) {
    struct snapshot *elements = &s->served;
    *arena = &s->decoder.arena;
    arena_free(*arena);
    snapshot_free(elements);
    if (!store_read(&s->kernel, map, false, elements, s->err))
        session_fail(s);
    /* A count that has not begun is 0, and a rate needs to know that. */
    if (map->is_cell && !elements->count && map->value->kind == TYPE_AGGREGATE &&
        !map->merges_by_maximum)
        snapshot_add_zero(elements);
    return top ? decode_table(&s->decoder, map, elements, top, 0)
               : decode_rows(&s->decoder, map, elements, 0);
}

const struct view_style *served_style(const struct session *s) {
    return &s->style;
}

struct served_costs served_costs(const struct session *s) {
    const struct control *control = control_of(s);
    struct program_cost cost = stats_of_all(s);
    struct served_costs costs = {!control->exit_requested, control->lost_records,
                                 control->skipped_firings + cost.misses, .runs = cost.runs,
                                 cost.nanoseconds};
    vec_each (map, &s->object->maps) {
        const struct map_layout *twin = (*map)->exported;
        costs.refused_updates +=
            refused_updates(s, *map) + (twin && twin != *map ? refused_updates(s, twin) : 0);
    }
    return costs;
}

int served_close(struct session *s) {
    if (!s)
        return 0;
    int status = 0;
    if (s->has_begun) {
        session_stop(s);
        if (!s->has_failed)
            session_end(s, true);
        status = s->has_failed ? STATUS_BAD_SCRIPT : (uint8_t)control_of(s)->exit_code;
    }
    snapshot_free(&s->served);
    session_free(s);
    free(s);
    return status;
}
