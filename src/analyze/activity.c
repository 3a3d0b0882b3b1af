#include "analyze/activity.h"

#include "model/sample.h"
#include "sys/clock.h"

#include <stdio.h>

/* Beyond these a browser cannot open the result. */
enum { MOST_ITEMS = 8000000, MOST_TEXT = 400 << 20, MOST_CPUS = 1 << 16 };

struct open_span {
    uint64_t start;
    uint32_t source, name, task; /* a task of NO_TASK: nothing is open */
};

struct open_frame {
    uint32_t stack;
    uint64_t start;
};

struct task_state {
    bool is_known, is_being_woken, is_seen;
    enum span_kind state;
    uint64_t since;
    int32_t cpu;                    /* where it was last seen */
    uint64_t first_seen, last_seen; /* since it last left a CPU, if `is_seen` */
    size_t wakeup;                  /* the one that it has yet to answer, counting from 1 */
    struct open_span syscall;
    VEC(uint64_t) call_ends; /* by depth */
    VEC(struct open_frame) frames;
    uint64_t last_sample;
    uint64_t awake_since, preempted_for; /* the second since the last sample */
    bool is_preempted;
};

struct cpu_state {
    uint32_t occupant;
    uint64_t free_since;
    struct open_span hard_irq, soft_irq;
};

struct activity {
    struct timeline *timeline;
    uint64_t from, until;
    struct hashmap task_ids;
    VEC(struct task_state) tasks;
    VEC(struct cpu_state) cpus;
    bool has_begun, has_switches;
    bool has_gaps; /* some switches are missing, as in a recording of chosen tasks */
    uint64_t left_out;

    uint64_t now;
    int32_t cpu;
    uint32_t task;
};

struct activity *activity_new(struct timeline *timeline, uint64_t from, uint64_t until) {
    struct activity *a = xmalloc(sizeof(*a));
    *a = (struct activity){timeline, from, until};
    vec_push(&a->tasks, (struct task_state){0});
    return a;
}

static int32_t sound_cpu(int32_t cpu) {
    return cpu >= 0 && cpu < MOST_CPUS ? cpu : NO_CPU;
}

uint32_t activity_task(struct activity *a, int32_t pid, int32_t tid, int32_t cpu) {
    if (tid < 0)
        return NO_TASK;
    const int32_t key[] = {tid, tid ? 0 : sound_cpu(cpu)};
    struct hashmap_entry *entry = hashmap_entry(&a->task_ids, key, sizeof(key));
    if (!entry->number) {
        entry->number = a->tasks.len;
        vec_push(&a->tasks, (struct task_state){.cpu = NO_CPU});
        vec_push(
            &a->timeline->tasks,
            (struct timeline_task){tid, tid, timeline_name(a->timeline, tid ? "<...>" : "<idle>")});
    }
    if (pid > 0 && tid)
        a->timeline->tasks.items[entry->number].pid = pid;
    return entry->number;
}

void activity_name_task(struct activity *a, uint32_t task, const char *name, size_t len) {
    struct timeline_task *named = &a->timeline->tasks.items[task];
    const char *old = a->timeline->strings.items[named->name];
    if (named->tid > 0 && len && (strncmp(old, name, len) != 0 || old[len]))
        named->name = timeline_string(a->timeline, name, len);
}

static struct cpu_state *cpu_state(struct activity *a, int32_t cpu) {
    while (cpu != NO_CPU && a->cpus.len <= (size_t)cpu)
        vec_push(&a->cpus, (struct cpu_state){0});
    return cpu == NO_CPU ? NULL : &a->cpus.items[cpu];
}

bool activity_advance(struct activity *a, uint64_t time, int32_t cpu, uint32_t task) {
    struct timeline *timeline = a->timeline;
    if (time < a->from || time > a->until)
        return false;
    if (timeline->events.len + timeline->spans.len >= MOST_ITEMS ||
        timeline->arena.total >= MOST_TEXT) {
        a->left_out++;
        return false;
    }
    timeline->start = a->has_begun ? timeline->start : time;
    a->has_begun = true;
    timeline->end = a->now = MAX(a->now, time);
    a->cpu = sound_cpu(cpu);
    a->task = task;
    struct task_state *t = &a->tasks.items[task];
    if (!t->is_seen || t->cpu != a->cpu)
        t->first_seen = a->now;
    t->is_seen = true;
    t->last_seen = a->now;
    if (!t->is_known || t->state != SPAN_RUNNING)
        t->cpu = a->cpu;
    return true;
}

void activity_list(struct activity *a, uint32_t name, uint32_t text, uint32_t stack) {
    vec_push(&a->timeline->events,
             (struct timeline_event){a->now, a->cpu, a->task, name, text, stack});
}

static void add_span(struct activity *a, struct timeline_span span) {
    if (span.end > span.start && span.task != NO_TASK)
        vec_push(&a->timeline->spans, span);
}

/* States */

static void end_state(struct activity *a, uint32_t task, uint64_t end) {
    struct task_state *t = &a->tasks.items[task];
    bool was_running = t->is_known && t->state == SPAN_RUNNING;
    if (t->is_known && a->timeline->tasks.items[task].tid)
        add_span(a, (struct timeline_span){t->since, end, was_running ? t->cpu : NO_CPU, task,
                                           .kind = t->state});
    struct cpu_state *cpu = was_running ? cpu_state(a, t->cpu) : NULL;
    if (cpu) {
        cpu->occupant = NO_TASK;
        cpu->free_since = end;
    }
    t->is_known = false;
    t->since = MAX(t->since, end);
}

static void set_state(struct activity *a, uint32_t task, enum span_kind state, uint64_t time) {
    end_state(a, task, time);
    a->tasks.items[task].is_known = true;
    a->tasks.items[task].state = state;
}

static bool is_in_state(const struct task_state *t, enum span_kind state) {
    return t->is_known && t->state == state;
}

/* A running task has left its CPU unseen. */
static void lose_track(struct activity *a, uint32_t task) {
    struct task_state *t = &a->tasks.items[task];
    if (!is_in_state(t, SPAN_RUNNING))
        return;
    end_state(a, task, MAX(t->last_seen, t->since));
    a->has_gaps = true;
}

static void start_running(struct activity *a, uint32_t task, int32_t cpu_number, uint64_t time) {
    struct task_state *t = &a->tasks.items[task];
    struct cpu_state *cpu = cpu_state(a, cpu_number);
    lose_track(a, task);
    if (cpu) {
        lose_track(a, cpu->occupant);
        cpu->occupant = task;
    }
    time = MAX(MAX(time, t->since), cpu ? cpu->free_since : 0);
    if (t->is_preempted)
        t->preempted_for += time - t->since;
    else
        t->awake_since = time;
    set_state(a, task, SPAN_RUNNING, time);
    t->cpu = cpu_number;
    t->is_being_woken = t->is_preempted = false;
    if (t->wakeup) {
        struct timeline_wakeup *wakeup = &a->timeline->wakeups.items[t->wakeup - 1];
        wakeup->run_time = t->since;
        wakeup->run_cpu = cpu_number;
    }
    t->wakeup = 0;
}

void activity_switch_in(struct activity *a, uint32_t task) {
    a->has_switches = true;
    if (task == NO_TASK)
        return;
    if (task == a->task) /* it is seen now, which says nothing of an earlier run */
        a->tasks.items[task].last_seen = 0;
    start_running(a, task, a->cpu, a->now);
}

void activity_switch_out(struct activity *a, uint32_t task, enum span_kind state, bool has_ended) {
    struct task_state *t = &a->tasks.items[task];
    a->has_switches = true;
    if (task == NO_TASK)
        return;
    if (!is_in_state(t, SPAN_RUNNING) || t->cpu != a->cpu) {
        t->last_seen = 0;
        start_running(a, task, a->cpu, t->is_seen ? t->first_seen : a->now);
    }
    set_state(a, task, state, a->now);
    t->is_preempted = state == SPAN_RUNNABLE;
    t->is_known = !has_ended;
    t->is_seen = false;
}

void activity_wake(struct activity *a, uint32_t waker, uint32_t woken, bool is_done) {
    struct task_state *t = &a->tasks.items[woken];
    bool is_repeat = t->is_being_woken && (is_done || a->has_switches);
    t->is_being_woken &= !is_done;
    if (woken == NO_TASK || is_repeat || is_in_state(t, SPAN_RUNNING) ||
        (a->has_switches && is_in_state(t, SPAN_RUNNABLE)))
        return;
    t->is_being_woken = !is_done;
    t->is_seen = false;
    vec_push(&a->timeline->wakeups,
             (struct timeline_wakeup){a->now, a->now, a->cpu, NO_CPU, waker, woken});
    t->wakeup = a->timeline->wakeups.len;
    if (is_in_state(t, SPAN_RUNNABLE)) /* without switches, nothing says that it has not run */
        t->is_known = false;
    set_state(a, woken, SPAN_RUNNABLE, a->now);
}

void activity_lose(struct activity *a, int64_t count) {
    char text[48] = "an unknown number";
    if (count > 0)
        snprintf(text, sizeof(text), "%ld", count);
    activity_list(a, timeline_name(a->timeline, "lost events"), timeline_name(a->timeline, text),
                  NO_STACK);
    struct cpu_state *cpu = cpu_state(a, a->cpu);
    if (!cpu)
        return;
    lose_track(a, cpu->occupant);
    cpu->hard_irq.task = cpu->soft_irq.task = NO_TASK;
}

/* Interrupts and calls */

static struct open_span *slot_for(struct activity *a, enum span_kind kind) {
    struct cpu_state *cpu = cpu_state(a, a->cpu);
    if (kind == SPAN_SYSCALL)
        return &a->tasks.items[a->task].syscall;
    return !cpu ? NULL : kind == SPAN_HARD_IRQ ? &cpu->hard_irq : &cpu->soft_irq;
}

/* One entry can be reported by several sources, of which the first counts. */
void activity_enter(struct activity *a, enum span_kind kind, uint32_t source, uint32_t name) {
    struct open_span *open = slot_for(a, kind);
    if (open && (open->task != a->task || open->source == source || kind == SPAN_SYSCALL))
        *open = (struct open_span){a->now, source, name, a->task};
}

void activity_leave(struct activity *a, enum span_kind kind, uint32_t source) {
    struct open_span *open = slot_for(a, kind);
    if (!open || open->source != source)
        return;
    if (open->task == a->task)
        add_span(a, (struct timeline_span){open->start, a->now, a->cpu, a->task, open->name, kind});
    open->task = NO_TASK;
}

void activity_add_call(struct activity *a, uint32_t task, uint32_t name, uint32_t depth,
                       uint64_t start) {
    struct task_state *t = &a->tasks.items[task];
    while (t->call_ends.len <= depth)
        vec_push(&t->call_ends, a->timeline->start);
    /* An estimated start must not reach into the calls before it, at its depth or above. */
    for (size_t i = 0; i <= depth; i++)
        start = MAX(start, t->call_ends.items[i]);
    add_span(a, (struct timeline_span){start, a->now, NO_CPU, task, name, SPAN_CALL, depth});
    t->call_ends.items[depth] = a->now;
}

/* Samples */

static void end_frames(struct activity *a, uint32_t task, size_t kept) {
    struct task_state *t = &a->tasks.items[task];
    for (; t->frames.len > kept; t->frames.len--) {
        const struct timeline_frame *frame = &a->timeline->frames.items[vec_last(&t->frames).stack];
        add_span(a, (struct timeline_span){
                        vec_last(&t->frames).start, t->last_sample, NO_CPU, task, frame->name,
                        frame->is_kernel ? SPAN_KERNEL_FRAME : SPAN_USER_FRAME, t->frames.len - 1});
    }
}

void activity_sample(struct activity *a, uint32_t stack, uint64_t interval) {
    struct task_state *t = &a->tasks.items[a->task];
    uint32_t path[MAX_SAMPLE_FRAMES]; /* the innermost first */
    size_t depth = 0, shared = 0;
    for (; stack != NO_STACK && depth < ARRAY_LEN(path);
         stack = a->timeline->frames.items[stack].caller)
        path[depth++] = stack;

    /* A stack stays as it is while its task is preempted, but one that sleeps is another. */
    uint64_t earliest = MAX(t->awake_since, a->timeline->start);
    bool goes_on = t->frames.len && t->last_sample >= earliest &&
                   a->now - t->last_sample <= t->preempted_for + interval + interval / 2;
    uint64_t start = goes_on ? t->last_sample
                             : MAX(MAX(earliest, t->last_sample), a->now - MIN(interval, a->now));
    while (goes_on && shared < MIN(depth, t->frames.len) &&
           t->frames.items[shared].stack == path[depth - 1 - shared])
        shared++;
    end_frames(a, a->task, shared);
    for (size_t i = shared; i < depth; i++)
        vec_push(&t->frames, (struct open_frame){path[depth - 1 - i], start});
    t->last_sample = a->now;
    t->preempted_for = 0;
}

static void finish_task(struct activity *a, uint32_t task) {
    struct task_state *t = &a->tasks.items[task];
    const struct cpu_state *cpu = cpu_state(a, t->cpu);
    bool never_switched =
        a->has_switches && t->is_seen && !t->since && (!cpu || cpu->occupant == NO_TASK);
    if (never_switched)
        start_running(a, task, t->cpu, t->first_seen);
    if (a->has_gaps || never_switched)
        end_state(a, task, is_in_state(t, SPAN_RUNNING) ? MAX(t->last_seen, t->since) : t->since);
    else if (a->has_switches)
        end_state(a, task, a->now);
    end_frames(a, task, 0);
    vec_free(&t->frames);
    vec_free(&t->call_ends);
}

void activity_finish(struct activity *a) {
    for (uint32_t task = 0; task < a->tasks.len; task++)
        finish_task(a, task);
    if (a->left_out)
        timeline_note(a->timeline,
                      "the timeline is full, and lacks the %lu records after %lu.%09lu; "
                      "with -i, --time chooses another part",
                      a->left_out, a->now / NS_PER_SEC, a->now % NS_PER_SEC);
    hashmap_free(&a->task_ids);
    vec_free(&a->tasks);
    vec_free(&a->cpus);
    free(a);
}
