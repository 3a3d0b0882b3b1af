#include "perf/event_probes.h"

#include "probe/event.h"
#include "sym/procfs.h"
#include "sys/clock.h"

/* The kernel takes tens of milliseconds to remove each. */
enum { MAX_PROBES = 1024 };

struct placing {
    struct event_list *list;
    struct probe_finder finder;
    const char *group;
    size_t count;
};

static bool aim_finder(struct probe_finder *finder, const struct target *target,
                       struct error *err) {
    vec_each (pid, &target->pids)
        vec_push(&finder->pids, *pid);
    vec_each (tid, &target->tids)
        vec_push(&finder->pids, *tid);
    finder->everything = target->user || target_is_system_wide(target);
    finder->command = finder->pids.len || target->user ? NULL : target->command;
    vec_each (pid, &finder->pids)
        if (proc_status_number(*pid, "Tgid:") <= 0)
            return fail(err, 0, NULL, "there is no process %d", *pid);
    char *program = finder->command ? find_program(finder->command[0]) : NULL;
    bool ok = program || !finder->command ||
              fail(err, ENOENT, "check the name and PATH", "cannot run %s", finder->command[0]);
    free(program);
    return ok;
}

static bool open_journal(struct placing *p, struct error *err) {
    /* Another pid namespace has the same pids. */
    p->group = arena_printf(&p->list->arena, TEMPORARY_GROUP "%d_%x", getpid(),
                            (uint32_t)clock_ns(CLOCK_MONOTONIC));
    return (p->list->journal = journal_open("a command with probes in -e", err));
}

static bool add_spec(struct placing *p, struct event_spec spec, const struct probe_event *event,
                     struct error *err) {
    struct arena *arena = &p->list->arena;
    const struct event_format *format = tracefs_event_format(
        arena, event->group, probe_part_name(arena, event->name, event->part), err);
    if (!format)
        return false;
    spec.name = arena_printf(arena, "%s%s", event->label, spec.name + strlen(spec.probe->text));
    spec.tracepoint = (struct event_name){format->category, format->name};
    spec.attr.config = format->id;
    spec.is_part = event->part > 1;
    spec.is_probe = true;
    spec.may_be_uprobe = spec.probe->kind != PROBE_KERNEL;
    spec.probe = NULL;
    vec_each (field, &event->sites.items->fields) {
        if (!field->indexed)
            continue;
        struct usdt_argument *from = arena_new(arena, struct usdt_argument);
        *from = *field->indexed;
        from->text = NULL; /* it goes with the finder */
        vec_push_in(arena, &spec.indexed,
                    (struct indexed_field){event_format_field(format, field->name), from});
    }
    vec_push_in(arena, &p->list->specs, spec);
    return true;
}

static bool place(struct placing *p, const struct event_spec *spec, struct error *err) {
    probe_event_vec events = {0};
    if (!probe_plan(&p->finder, spec->probe, &events, err))
        return false;
    if (p->count + events.len > MAX_PROBES)
        return fail(err, 0, "narrow the wildcard, or count with a script or funccount",
                    "%s needs %zu probes, and a run takes %d", spec->name, events.len, MAX_PROBES);
    if (!p->list->journal && !open_journal(p, err))
        return false;
    size_t skipped = 0;
    struct error why;
    vec_each (event, &events) {
        event->group = p->group;
        event->name = arena_printf(&p->list->arena, "%.44s_%zu", event->name, p->count++);
        bool ok = probe_define(p->list->journal, event, false, &why);
        if (!ok && probe_may_be_skipped(event, &why) && ++skipped < events.len)
            continue;
        if (!ok)
            *err = why;
        if (!ok || !add_spec(p, *spec, event, err))
            return false;
    }
    if (skipped)
        notice("%zu of %zu functions are left out: %s", skipped, events.len, why.what);
    return true;
}

bool events_place_probes(struct event_list *list, const struct target *target, bool with_fields,
                         struct error *err) {
    struct placing p = {list};
    __typeof__(list->specs) given = list->specs;
    bool any = false;
    vec_each (spec, &given)
        any |= spec->probe != NULL;
    if (!any)
        return true;
    bool ok = aim_finder(&p.finder, target, err);
    list->specs = (__typeof__(given)){0};
    vec_each (spec, &given) {
        p.finder.with_usual_fields = with_fields || spec->filter;
        p.finder.with_indexed = with_fields && !spec->filter;
        if (spec->probe)
            ok = ok && place(&p, spec, err);
        else
            vec_push_in(&list->arena, &list->specs, *spec);
    }
    if (list->journal)
        journal_unlock(list->journal);
    probe_finder_free(&p.finder);
    return ok;
}
