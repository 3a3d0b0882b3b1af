/* The slices of one thread must nest, so a task's states, calls and samples each get a thread.
 * The first of those that it has goes by the task's own id, and the others by made-up ones. */
#include "out/timeline/timeline.h"

#include "base/escape.h"

/* Above any id that Linux gives. */
enum { CPUS_PID = 5000000 };

enum track {
    CALLS,
    STATES,
    SAMPLES,
    SYSCALLS,
    TASK_TRACKS,
    CPU = TASK_TRACKS,
    HARD_IRQS,
    SOFT_IRQS
};

static const struct {
    enum track track;
    char category[10], name[20];
} kinds[] = {
    [SPAN_RUNNING] = {STATES, "state", "Running"},
    [SPAN_RUNNABLE] = {STATES, "state", "Waiting for a CPU"},
    [SPAN_BLOCKED] = {STATES, "state", "Blocked"},
    [SPAN_SLEEPING] = {STATES, "state", "Sleeping"},
    [SPAN_HARD_IRQ] = {HARD_IRQS, "irq"},
    [SPAN_SOFT_IRQ] = {SOFT_IRQS, "softirq"},
    [SPAN_SYSCALL] = {SYSCALLS, "syscall"},
    [SPAN_CALL] = {CALLS, "call"},
    [SPAN_USER_FRAME] = {SAMPLES, "sampled"},
    [SPAN_KERNEL_FRAME] = {SAMPLES, "sampled"},
};

struct thread {
    int32_t pid, tid;
};

struct writer {
    const struct timeline *timeline;
    struct output *output;
    struct strbuf *out;
    uint64_t epoch;
    uint8_t *own_tracks; /* by task */
    struct hashmap threads, processes;
    bool has_begun;
};

static void write_string(struct writer *w, const char *prefix, const char *text) {
    strbuf_puts(w->out, prefix);
    strbuf_putc(w->out, '"');
    escape_json(w->out, text, strlen(text));
    strbuf_putc(w->out, '"');
}

static void write_microseconds(struct writer *w, const char *prefix, uint64_t nanoseconds) {
    strbuf_puts(w->out, prefix);
    strbuf_u64(w->out, nanoseconds / 1000);
    strbuf_putc(w->out, '.');
    size_t start = w->out->len;
    strbuf_u64(w->out, nanoseconds % 1000);
    strbuf_pad(w->out, start, 3, '0');
}

/* Leaves the object open. */
static void begin(struct writer *w, const char *phase, const char *category, const char *name,
                  struct thread thread, uint64_t time) {
    output_commit(w->output);
    write_string(w, w->has_begun ? ",\n{\"ph\":" : "{\"ph\":", phase);
    write_string(w, ",\"cat\":", category);
    write_string(w, ",\"name\":", name);
    strbuf_printf(w->out, ",\"pid\":%d,\"tid\":%d", thread.pid, thread.tid);
    write_microseconds(w, ",\"ts\":", time - w->epoch);
    w->has_begun = true;
}

static void write_name(struct writer *w, const char *what, struct thread thread, const char *name) {
    begin(w, "M", "__metadata", what, thread, w->epoch);
    write_string(w, ",\"args\":{\"name\":", name);
    strbuf_puts(w->out, "}}");
}

static const char *string_of(const struct writer *w, uint32_t number) {
    return w->timeline->strings.items[number];
}

static void name_process(struct writer *w, struct thread thread, const char *name) {
    if (!hashmap_entry(&w->processes, &thread.pid, sizeof(thread.pid))->number++)
        write_name(w, "process_name", thread, name);
}

/* The thread for a track of a task or of a CPU, which is named when it is first used. */
static struct thread thread_for(struct writer *w, enum track track, int32_t owner) {
    static const char suffixes[][16] = {" calls", " state",      " samples", " system calls",
                                        "",       " interrupts", " softirqs"};
    const struct timeline_task *task =
        track < TASK_TRACKS ? &w->timeline->tasks.items[owner] : NULL;
    bool is_real = task && task->tid > 0, is_own = is_real && w->own_tracks[owner] == track;
    const int32_t key[] = {track, owner};
    struct hashmap_entry *known = hashmap_entry(&w->threads, key, sizeof(key));
    bool is_new = !known->number;
    if (is_new)
        known->number = is_own ? (size_t)task->tid : CPUS_PID + w->threads.len;
    struct thread thread = {is_real ? task->pid : CPUS_PID, (int32_t)known->number};
    if (!is_new)
        return thread;
    char *name = task ? xasprintf("%s%s", string_of(w, task->name), is_own ? "" : suffixes[track])
                 : owner == NO_CPU ? xstrdup("Unknown CPU")
                                   : xasprintf("CPU %d%s", owner, suffixes[track]);
    name_process(w, thread, is_real ? string_of(w, task->name) : "CPUs");
    write_name(w, "thread_name", thread, name);
    free(name);
    return thread;
}

/* What an idle or unknown task does is shown on its CPU. */
static struct thread home_of(struct writer *w, uint32_t task, int32_t cpu) {
    return w->timeline->tasks.items[task].tid > 0
               ? thread_for(w, w->own_tracks[task], (int32_t)task)
               : thread_for(w, CPU, cpu);
}

static void write_slice(struct writer *w, const struct timeline_span *span, const char *name,
                        struct thread thread) {
    begin(w, "X", kinds[span->kind].category, name, thread, span->start);
    write_microseconds(w, ",\"dur\":", span->end - span->start);
    if (span->kind == SPAN_RUNNING)
        strbuf_printf(w->out, ",\"args\":{\"cpu\":%d,\"tid\":%d}", span->cpu,
                      w->timeline->tasks.items[span->task].tid);
    strbuf_putc(w->out, '}');
}

/* By start, and a caller before what it calls. */
static int compare_spans(const void *left, const void *right) {
    const struct timeline_span *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->depth, b->depth);
}

static void write_spans(struct writer *w) {
    const struct timeline *t = w->timeline;
    VEC(struct timeline_span) spans = {0};
    vec_each (span, &t->spans)
        vec_push(&spans, *span);
    vec_sort(&spans, compare_spans);
    vec_each (span, &spans) {
        enum track track = kinds[span->kind].track;
        write_slice(w, span, track == STATES ? kinds[span->kind].name : string_of(w, span->name),
                    thread_for(w, track, track < TASK_TRACKS ? (int32_t)span->task : span->cpu));
        if (span->kind == SPAN_RUNNING && span->cpu != NO_CPU)
            write_slice(w, span, string_of(w, t->tasks.items[span->task].name),
                        thread_for(w, CPU, span->cpu));
    }
    vec_free(&spans);
}

static void write_event(struct writer *w, const struct timeline_event *event) {
    const struct timeline_frame *frames = w->timeline->frames.items;
    begin(w, "i", "event", string_of(w, event->name), home_of(w, event->task, event->cpu),
          event->time);
    write_string(w, ",\"s\":\"t\",\"args\":{\"text\":", string_of(w, event->text));
    if (event->cpu != NO_CPU)
        strbuf_printf(w->out, ",\"cpu\":%d", event->cpu);
    for (uint32_t at = event->stack; at != NO_STACK; at = frames[at].caller)
        write_string(w, at == event->stack ? ",\"stack\":[" : ",", string_of(w, frames[at].name));
    strbuf_puts(w->out, event->stack != NO_STACK ? "]}}" : "}}");
}

/* A flow joins slices, so each end gets one of no length: there may be none around it. */
static void write_flow_end(struct writer *w, bool is_start, size_t id, struct thread thread,
                           uint64_t time) {
    begin(w, "X", "wakeup", is_start ? "wakes" : "woken", thread, time);
    strbuf_puts(w->out, ",\"dur\":0}");
    begin(w, is_start ? "s" : "f", "wakeup", "wake-up", thread, time);
    strbuf_printf(w->out, ",\"id\":%zu%s}", id, is_start ? "" : ",\"bp\":\"e\"");
}

static void choose_own_tracks(struct writer *w) {
    const struct timeline *t = w->timeline;
    w->own_tracks = memset(xmalloc(t->tasks.len), SYSCALLS, t->tasks.len);
    vec_each (span, &t->spans)
        w->own_tracks[span->task] = MIN(w->own_tracks[span->task], kinds[span->kind].track);
}

void timeline_write_json(const struct timeline *t, struct output *out) {
    /* Readers hold times as doubles, in which Unix time would lose its nanoseconds. */
    struct writer w = {t, out, &out->buf, t->start >> 52 ? t->start : 0};
    choose_own_tracks(&w);
    write_string(&w, "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"title\":", t->title);
    vec_each (note, &t->notes)
        write_string(&w, note == t->notes.items ? ",\"notes\":[" : ",", *note);
    strbuf_puts(w.out, t->notes.len ? "]},\"traceEvents\":[\n" : "},\"traceEvents\":[\n");
    vec_each (task, &t->tasks) /* a process goes by its first thread's name */
        if (task->tid > 0 && task->tid == task->pid)
            name_process(&w, (struct thread){task->pid, task->tid}, string_of(&w, task->name));
    write_spans(&w);
    vec_each (event, &t->events)
        write_event(&w, event);
    vec_each (wakeup, &t->wakeups) {
        size_t id = wakeup - t->wakeups.items + 1;
        write_flow_end(&w, true, id, home_of(&w, wakeup->waker, wakeup->cpu), wakeup->time);
        write_flow_end(&w, false, id, home_of(&w, wakeup->woken, wakeup->run_cpu),
                       wakeup->run_time);
    }
    strbuf_puts(w.out, "\n]}\n");
    hashmap_free(&w.threads);
    hashmap_free(&w.processes);
    free(w.own_tracks);
}
