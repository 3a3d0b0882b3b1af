#include "perf/timeline.h"

#include "analyze/stacks.h"
#include "analyze/tracepoints.h"
#include "arch/frames.h"
#include "format/perfdata/records.h"
#include "perf/profiles.h"

struct reader {
    struct recording recording;
    struct timeline *timeline;
    struct activity *activity;
    struct tracepoint_reader tracepoints;
    struct stack_table *table;
    struct hashmap stacks;      /* ours, by the table's */
    struct hashmap next_states; /* by task: what sched_switch said of a switch still to come */
    struct strbuf text;
    bool hides_outsiders, has_switch_records, is_cpu_wide;
    uint64_t timeless;
};

static const char *thread_name(struct reader *r, int32_t tid) {
    return processes_thread_name(machine_processes(r->recording.machine), tid);
}

static bool is_hidden(struct reader *r, int32_t tid) {
    return r->hides_outsiders && (tid <= 0 || !thread_name(r, tid));
}

static uint32_t task_of(struct reader *r, const struct sample *origin) {
    uint32_t task = activity_task(r->activity, origin->pid, origin->tid, origin->cpu);
    const char *name = thread_name(r, origin->tid);
    if (name)
        activity_name_task(r->activity, task, name, strlen(name));
    return task;
}

static uint32_t stack_of(struct reader *r, const struct sample *sample) {
    const struct stack *stack = stack_table_add(r->table, sample, NULL);
    struct hashmap_entry *known = hashmap_entry(&r->stacks, &stack, sizeof(void *));
    if (known->number)
        return known->number;
    uint32_t ours = NO_STACK;
    if (stack->is_cut)
        ours = timeline_stack(r->timeline, (struct timeline_frame){
                                               ours, timeline_name(r->timeline, CUT_STACK_LABEL)});
    for (size_t i = stack->count; i-- > 0;)
        ours = timeline_stack(
            r->timeline,
            (struct timeline_frame){ours, timeline_name(r->timeline, stack->frames[i]->name),
                                    stack->frames[i]->kind == FRAME_KERNEL});
    return known->number = ours;
}

static void list_sample(struct reader *r, const struct sample *sample, const char *name,
                        uint32_t stack) {
    strbuf_truncate(&r->text, 0);
    recording_print_trace(&r->recording, sample, &r->text);
    uint32_t text = r->text.len ? timeline_string(r->timeline, r->text.data, r->text.len)
                                : r->timeline->frames.items[stack].name;
    activity_list(r->activity, timeline_name(r->timeline, name), text, stack);
}

/* The kernel gives a wake-up to the events of both tasks, so it can come twice, or from outside. */
static bool is_second_copy(const struct reader *r, uint32_t task) {
    size_t count = r->timeline->events.len;
    const struct timeline_event *last = r->timeline->events.items + count - 1;
    for (size_t back = 1; back < MIN(count, 16); back++)
        if ((last - back)->task == task)
            return (last - back)->name == last->name && (last - back)->text == last->text;
    return false;
}

/* A probe that was placed for the run goes by the name that its user gave. */
static const char *short_name(const struct reader *r, const struct sample *sample,
                              const struct event_format *format) {
    const char *name = r->recording.file.events.items[sample->event].name;
    return starts_with(name, format->category) ? format->name : name;
}

static void add_tracepoint(struct reader *r, const struct sample *sample,
                           const struct event_format *format) {
    struct tracepoint_meaning meaning =
        tracepoint_decode(&r->tracepoints, format, &sample->raw, sample->tid);
    bool wakes = meaning.what == MEANS_WAKING || meaning.what == MEANS_WAKEUP;
    bool is_from_outside = is_hidden(r, sample->tid);
    if (wakes ? is_hidden(r, meaning.tid) : is_from_outside)
        return;
    uint32_t task = is_from_outside ? NO_TASK : task_of(r, sample);
    if (!activity_advance(r->activity, sample->time, sample->cpu, task))
        return;
    bool is_told_again = meaning.what == MEANS_SWITCH && r->has_switch_records;
    if (is_told_again)
        hashmap_entry(&r->next_states, &task, sizeof(task))->number = meaning.state;
    if (!is_told_again || !r->hides_outsiders)
        list_sample(r, sample, short_name(r, sample, format),
                    sample->has_stack ? stack_of(r, sample) : NO_STACK);
    if (wakes && r->hides_outsiders && is_second_copy(r, task))
        r->timeline->events.len--;
    if (!is_told_again)
        tracepoint_follow(&r->tracepoints, format, &sample->raw, is_from_outside ? -1 : sample->tid,
                          sample->cpu);
}

static void add_sample(void *context, const struct sample *sample) {
    struct reader *r = context;
    const struct recorded_event *event = &r->recording.file.events.items[sample->event];
    const struct event_format *format = recording_event_format(&r->recording, sample);
    /* perf gives its sums of time off the CPU a time at the end of all. */
    if (!(event->attr.sample_type & PERF_SAMPLE_TIME) || sample->time > INT64_MAX) {
        r->timeless++;
    } else if (format && sample->raw.size) {
        add_tracepoint(r, sample, format);
    } else if (activity_advance(r->activity, sample->time, sample->cpu, task_of(r, sample))) {
        uint32_t stack = stack_of(r, sample);
        uint64_t interval = time_per_sample(&event->attr);
        list_sample(r, sample, event->name, stack);
        if (interval && sample->tid)
            activity_sample(r->activity, stack, interval);
    }
}

static void add_loss(void *context, const struct sample *origin, uint64_t count) {
    struct reader *r = context;
    if (origin->time && activity_advance(r->activity, origin->time, origin->cpu, NO_TASK))
        activity_lose(r->activity, (int64_t)count);
}

static void list_record(struct reader *r, const char *name, const char *text) {
    activity_list(r->activity, timeline_name(r->timeline, name), timeline_name(r->timeline, text),
                  NO_STACK);
}

static void add_switch(struct reader *r, const struct perf_event_header *record, uint32_t task) {
    static const char states[][10] = {"", "preempted", "blocked", "sleeping"};
    r->has_switch_records = true;
    r->is_cpu_wide = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        list_record(r, "switch in", "");
        activity_switch_in(r->activity, task);
        return;
    }
    enum span_kind state = (uintptr_t)hashmap_remove(&r->next_states, &task, sizeof(task));
    if (state == SPAN_RUNNING)
        state = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SPAN_RUNNABLE : SPAN_SLEEPING;
    list_record(r, "switch out", states[state]);
    activity_switch_out(r->activity, task, state, false);
}

static void add_record(void *context, const struct sample *origin,
                       const struct perf_event_header *record) {
    struct reader *r = context;
    bool switches =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    bool execs = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    bool exits = record->type == PERF_RECORD_EXIT;
    if (!origin->time || !(switches || (r->has_switch_records && (execs || exits))))
        return;
    uint32_t task = task_of(r, origin);
    if (!activity_advance(r->activity, origin->time, origin->cpu, task))
        return;
    if (switches)
        add_switch(r, record, task);
    else
        list_record(r, execs ? "exec" : "exit",
                    execs ? r->timeline->strings.items[r->timeline->tasks.items[task].name] : "");
    if (exits && !r->is_cpu_wide) /* its last switch goes unrecorded */
        activity_switch_out(r->activity, task, SPAN_SLEEPING, true);
}

static void read_all_records(struct reader *r) {
    struct recording *recording = &r->recording;
    r->tracepoints.is_of_this_arch =
        streq(perfdata_text(&recording->file, FEATURE_ARCH), arch_frames.name);
    r->table =
        stack_table_new(recording->machine, (struct stack_options){.unnamed_as_library = true});
    vec_each (event, &recording->file.events)
        r->has_switch_records |= event->attr.context_switch;
    recording_read(recording,
                   &(struct recording_visitor){add_sample, add_loss, .record = add_record,
                                               .context = r, .stacks = r->table});
    if (r->timeless)
        timeline_note(r->timeline, "%lu samples have no time, and are left out", r->timeless);
    if (recording->totals.lost)
        timeline_note(r->timeline, "%lu events were lost in recording; a larger -m loses fewer",
                      recording->totals.lost);
    recording->totals.lost = 0; /* said once is enough */
}

bool timeline_read_perfdata(struct input *in, const char *symfs, bool hides_outsiders,
                            struct timeline *timeline, struct activity *activity,
                            struct error *err) {
    struct reader r = {
        .timeline = timeline, activity, {timeline, activity}, .hides_outsiders = hides_outsiders};
    bool ok = recording_open(&r.recording, &(struct reading_options){.symfs = symfs}, in, err);
    if (ok)
        read_all_records(&r);
    ok = ok && recording_conclude(&r.recording, err);
    stack_table_free(r.table);
    tracepoint_reader_finish(&r.tracepoints);
    hashmap_free(&r.stacks);
    hashmap_free(&r.next_states);
    strbuf_free(&r.text);
    recording_close(&r.recording);
    return ok;
}
