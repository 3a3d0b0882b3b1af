#include "perf/sampler.h"

#include "perf/event_probes.h"
#include "perf/frames.h"
#include "perf/indexed.h"
#include "sym/kernel.h"
#include "sym/procfs.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/perf_rings.h"

#include <sys/ioctl.h>

/* Soon enough to open the files of most processes while they live. */
#define DRAIN_PERIOD_NS (25 * NS_PER_MS)
enum { KERNEL_TEXT_SIZE = 128 << 20, WAKE_UP_BYTES = 512 * 1024 };

static uint32_t event_of(const struct sampler *sampler, const struct perf_event_header *record) {
    uint64_t id = record_event_id(&sampler->events->specs.items->attr, record);
    const struct hashmap_entry *entry =
        id ? hashmap_find(&sampler->events_by_id, &id, sizeof(id)) : NULL;
    return entry ? entry->number : 0;
}

/* All events agree on the fields that say where a record comes from. */
static struct sample origin_of(const struct sampler *sampler,
                               const struct perf_event_header *record) {
    return record_origin(&sampler->events->specs.items->attr, record);
}

static uint64_t time_of(void *context, const struct perf_event_header *record) {
    return origin_of(context, record).time;
}

static void deliver(void *context, const struct sample *sample) {
    struct sampler *sampler = context;
    sample_totals_add(&sampler->totals, sample);
    sampler->sink.sample(sampler->sink.context, sample);
}

static void take_sample(struct sampler *sampler, const struct perf_event_header *record) {
    uint32_t event = event_of(sampler, record);
    const struct event_spec *spec = &sampler->events->specs.items[event];
    struct raw_sample raw;
    uint64_t frames[MAX_SAMPLE_FRAMES];
    if (sampler->is_delayed || !record_decode_sample(&spec->attr, record, &raw))
        return;
    raw.sample.event = event;
    if (spec->indexed.len)
        indexed_fill(sampler->indexed, spec, &raw.sample);
    sample_fill_frames(&raw, &spec->attr, sampler->machine, frames);
    /* Frame pointers do not show where a thread starts. */
    raw.sample.is_cut &= sampler->sampling->stacks == STACKS_UNWOUND;
    if (!spec->is_off_cpu)
        deliver(sampler, &raw.sample);
    else if (raw.stack.size && raw.sample.pid != getpid()) /* not idle, the kernel's, or ending */
        waits_begin(&sampler->waits, &raw.sample);
}

static void pass_on(struct sampler *sampler, const struct perf_event_header *record) {
    sampler->totals.lost += record_lost_count(record);
    sampler->totals.throttlings += record->type == PERF_RECORD_THROTTLE;
    machine_apply(sampler->machine, record);
    if (sampler->sink.record)
        sampler->sink.record(sampler->sink.context, record);
}

static void take_loss(struct sampler *sampler, const struct perf_event_header *record) {
    struct {
        struct perf_event_header header;
        uint64_t id, count;
    } *loss = memcpy(xmalloc(record->size), record, record->size);
    loss->count = task_records_discount(&sampler->task_records, loss->count);
    if (loss->count)
        pass_on(sampler, &loss->header);
    free(loss);
}

static void take_record(void *context, const struct perf_event_header *record) {
    struct sampler *sampler = context;
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(sampler, record);
    } else if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        struct sample origin = origin_of(sampler, record);
        if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
            waits_end(&sampler->waits, origin.tid, origin.time, deliver, sampler);
        if (sampler->sampling->with_switches && sampler->sink.record && !sampler->is_delayed)
            sampler->sink.record(sampler->sink.context, record);
    } else {
        (record->type == PERF_RECORD_LOST ? take_loss : pass_on)(sampler, record);
    }
}

static bool add_to_rings(struct sampler *sampler, const counter_vec *counters, struct error *err) {
    vec_each (counter, counters) {
        uint64_t id = 0;
        ioctl(counter->fd, PERF_EVENT_IOC_ID, &id);
        hashmap_entry(&sampler->events_by_id, &id, sizeof(id))->number = counter->event;
        vec_push(&sampler->recorded.items[counter->event].ids, id);
        if (!perf_rings_add(sampler->rings, counter->fd, counter->cpu, err))
            return false;
    }
    return true;
}

static bool connect_counters(struct sampler *sampler, size_t ring_size, struct error *err) {
    struct perf_rings_reader reader = {time_of, take_record, sampler};
    if (!(sampler->rings = perf_rings_open(sampler->run.loop, ring_size, reader, err)))
        return false;
    vec_each (spec, &sampler->events->specs)
        vec_push(&sampler->recorded,
                 (struct recorded_event){sampling_recorded_attr(spec), spec->name});
    if (!sampler->counters.len)
        return fail(err, 0, NULL, "the target ended before it could be sampled");
    return add_to_rings(sampler, &sampler->counters, err) &&
           add_to_rings(sampler, &sampler->task_records.counters, err);
}

bool sampler_open(struct sampler *sampler, const struct target *target, struct event_list *events,
                  const struct sampling *sampling, struct sample_sink sink, struct error *err) {
    *sampler = (struct sampler){.machine = machine_new(PROCESSES_IN_STEP),
                                .sampling = sampling,
                                .events = events,
                                .sink = sink,
                                .is_delayed = sampling->delay_ns > 0};
    if (!events_place_probes(events, target, true, err))
        return false;
    size_t ring_size = sampling_configure(sampling, events, target_is_system_wide(target), err);
    if (!ring_size)
        return false;
    vec_each (spec, &events->specs) {
        spec->attr.watermark = true;
        spec->attr.wakeup_watermark = MIN(ring_size / 4, WAKE_UP_BYTES);
    }
    if (!run_prepare(&sampler->run, target, err) ||
        !task_records_open(&sampler->task_records, &sampler->counters, events, &sampler->run, err))
        return false;
    sampler->indexed = indexed_open(events);
    return connect_counters(sampler, ring_size, err);
}

static void learn_process(struct sampler *sampler, pid_t pid) {
    struct processes *processes = machine_processes(sampler->machine);
    if (processes_thread_name(processes, pid))
        return;
    int_vec tids = {0};
    struct strbuf name = {0};
    proc_list_threads(pid, &tids);
    vec_each (tid, &tids)
        if (proc_read_name(*tid, &name))
            processes_name_thread(processes, pid, *tid, name.data);
    processes_load(processes, pid);
    strbuf_free(&name);
    vec_free(&tids);
}

static void learn_processes(struct sampler *sampler) {
    int_vec pids = {0};
    if (sampler->run.is_system_wide)
        proc_list_processes(&pids);
    else if (!sampler->run.starts_on_exec)
        vec_each (thread, &sampler->run.threads)
            vec_push(&pids, thread->pid);
    vec_each (pid, &pids)
        learn_process(sampler, *pid);
    vec_free(&pids);
}

/* A thread that is blocked throughout would otherwise never be seen. */
static void find_blocked_threads(struct sampler *sampler) {
    const struct event_spec *last = &vec_last(&sampler->events->specs);
    if (!last->is_off_cpu || sampler->run.is_system_wide || sampler->run.starts_on_exec)
        return;
    uint64_t now = clock_ns(last->attr.clockid);
    vec_each (thread, &sampler->run.threads)
        waits_begin_blocked(&sampler->waits, sampler->machine,
                            (struct sample){sampler->events->specs.len - 1, thread->pid,
                                            thread->tid, .cpu = -1, .time = now});
}

void sampler_drain(struct sampler *sampler) {
    perf_rings_drain(sampler->rings);
    indexed_collect(sampler->indexed);
}

static void on_tick(void *sampler) {
    sampler_drain(sampler);
}

/* The events run during a delay too, so that what is mapped meanwhile is known. */
static void on_delay_over(void *context) {
    struct sampler *sampler = context;
    if (!sampler->is_delayed)
        return;
    sampler_drain(sampler);
    sampler->is_delayed = false;
    find_blocked_threads(sampler);
}

bool sampler_begin(struct sampler *sampler, struct error *err) {
    /* The whole system takes long enough to fill the rings; after it, only newcomers are read. */
    if (sampler->run.is_system_wide)
        learn_processes(sampler);
    if (!sampler->run.starts_on_exec) {
        counters_switch(&sampler->task_records.counters, true);
        counters_switch(&sampler->counters, true);
    }
    learn_processes(sampler);
    struct loop *loop = sampler->run.loop;
    if (!sampler->is_delayed)
        find_blocked_threads(sampler);
    else if (!loop_every(loop, sampler->sampling->delay_ns, on_delay_over, sampler, err))
        return false;
    return loop_every(loop, DRAIN_PERIOD_NS, on_tick, sampler, err);
}

/* Describing what is there */

struct description {
    struct sampler *sampler;
    const struct perf_event_attr *attr;
    struct strbuf *out;
};

static void describe_thread(void *context, pid_t pid, pid_t tid, const char *name) {
    const struct description *d = context;
    record_put_name(d->out, d->attr, pid, tid, name);
}

static void describe_mappings(void *context, pid_t pid, pid_t tid, const char *name) {
    (void)name;
    const struct description *d = context;
    size_t count;
    const struct mapping *mappings =
        processes_mappings(machine_processes(d->sampler->machine), tid, &count);
    for (size_t i = 0; i < count; i++)
        record_put_mapping(d->out, d->attr, pid, mappings[i],
                           mappings[i].module->kind == MODULE_JIT ? &(struct module_id){"//anon"}
                                                                  : &mappings[i].module->id);
}

/* A line of /proc/modules is "NAME SIZE USERS USED-BY STATE ADDRESS". */
static void describe_kernel_modules(const struct description *d) {
    struct strbuf text = {0};
    char *rest = read_file_at(AT_FDCWD, "/proc/modules", &text) ? text.data : NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;
        uint64_t start = address ? strtoull(address, NULL, 16) : 0;
        char *path = xasprintf("[%s]", name);
        if (start)
            record_put_mapping(d->out, d->attr, -1,
                               (struct mapping){start, start + strtoull(line, NULL, 10)},
                               &(struct module_id){path});
        free(path);
    }
    strbuf_free(&text);
}

void sampler_describe(struct sampler *sampler, struct strbuf *out) {
    struct description d = {sampler, &sampler->recorded.items->attr, out};
    uint64_t text = machine_kernel_address(sampler->machine, "_text");
    record_put_mapping(out, d.attr, -1, (struct mapping){text, text + KERNEL_TEXT_SIZE, text},
                       &(struct module_id){KERNEL_PATH "_text", kernel_build_id()});
    describe_kernel_modules(&d);
    processes_each_thread(machine_processes(sampler->machine), describe_thread, &d);
    processes_each_thread(machine_processes(sampler->machine), describe_mappings, &d);
}

/* The kernel reports a loss with the next record, so one at the very end has to be asked for. */
static void count_last_losses(struct sampler *sampler) {
    uint64_t lost = counters_lost(&sampler->counters);
    if (lost <= sampler->totals.lost)
        return;
    struct strbuf record = {0};
    const struct recorded_event *first = sampler->recorded.items;
    record_put_lost(&record, &first->attr, first->ids.len ? first->ids.items[0] : 0,
                    lost - sampler->totals.lost);
    pass_on(sampler, (const struct perf_event_header *)record.data);
    strbuf_free(&record);
}

/* The parts of a probe go by the first, and so do the tracepoints that one wildcard matches. */
static bool continues_previous(const struct event_spec *specs, size_t event) {
    const struct event_spec *spec = &specs[event];
    return spec->is_part || (event && spec->wildcard && !spec->is_probe && !spec[-1].is_probe &&
                             spec->wildcard == spec[-1].wildcard);
}

/* An empty result then has a cause. */
static void name_silent_probes(const struct sampler *sampler) {
    enum { MAX_NAMED = 5 };
    const struct event_spec *specs = sampler->events->specs.items;
    bool *has_fired = xcalloc(sampler->events->specs.len, sizeof(bool));
    vec_each (counter, &sampler->counters) {
        uint64_t values[2] = {0};
        size_t event = counter->event;
        while (continues_previous(specs, event))
            event--;
        has_fired[event] |= read(counter->fd, values, sizeof(values)) <= 0 || values[0];
    }
    struct strbuf names = {0};
    size_t count = 0;
    vec_each (spec, &sampler->events->specs)
        if (spec->attr.type == PERF_TYPE_TRACEPOINT && !spec->is_implied &&
            !continues_previous(specs, spec - specs) && !has_fired[spec - specs] &&
            count++ < MAX_NAMED)
            strbuf_printf(&names, "%s%s%s", names.len ? ", " : "",
                          spec->wildcard && !spec->is_probe ? spec->wildcard : spec->name,
                          spec->filter ? " (as filtered)" : "");
    if (count > MAX_NAMED)
        strbuf_printf(&names, " and %zu more", count - MAX_NAMED);
    if (count)
        notice("%s never fired", names.data);
    strbuf_free(&names);
    free(has_fired);
}

void sampler_end(struct sampler *sampler) {
    counters_switch(&sampler->counters, false);
    counters_switch(&sampler->task_records.counters, false);
    uint64_t now = clock_ns(sampler->events->specs.items->attr.clockid);
    sampler_drain(sampler);
    waits_end_all(&sampler->waits, now, deliver, sampler);
    count_last_losses(sampler);
    task_records_warn(&sampler->task_records);
    name_silent_probes(sampler);
    indexed_warn(sampler->indexed);
}

void sampler_close(struct sampler *sampler) {
    perf_rings_close(sampler->rings);
    indexed_close(sampler->indexed);
    counters_close(&sampler->counters, sampler->events);
    task_records_close(&sampler->task_records);
    run_close(&sampler->run);
    waits_end_all(&sampler->waits, 0, NULL, NULL);
    vec_each (event, &sampler->recorded)
        vec_free(&event->ids);
    vec_free(&sampler->recorded);
    hashmap_free(&sampler->events_by_id);
    machine_free(sampler->machine);
}
