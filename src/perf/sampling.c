#include "perf/sampling.h"

#include "perf/counters.h"
#include "sys/file.h"
#include "sys/privilege.h"
#include "unwind/unwind.h"

#include <sys/resource.h>
#include <time.h>

enum {
    /* With frame pointers, a little of the stack finds the caller of a leaf that has no frame. */
    LEAF_STACK_COPY = 512,
    LEAST_RING = 512 * 1024,
    LARGEST_RING = 16 << 20,
    ALL_RINGS = 128 << 20,
    UNKNOWN_RATE = 3000,
    LEAST_CLOCK_PERIOD = 10000, /* ns */
};

static bool can_sample(const struct event_spec *spec) {
    struct perf_event_attr attr = spec->attr;
    attr.sample_period = 1;
    return attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT ||
           (attr.type != TOOL_EVENT_TYPE && event_is_available(&attr));
}

static void become_clock(struct event_spec *spec, struct arena *arena) {
    spec->attr.type = PERF_TYPE_SOFTWARE;
    spec->attr.config = PERF_COUNT_SW_CPU_CLOCK;
    spec->attr.config1 = spec->attr.config2 = spec->attr.precise_ip = spec->most_precise = 0;
    spec->cpus = NULL;
    spec->name = event_name_from_attr(&spec->attr, arena);
}

static void substitute(struct event_list *events, bool is_default) {
    struct strbuf missing = {0};
    bool has_clock = false, added_clock = false;
    vec_each (spec, &events->specs)
        has_clock |= event_is_clock(&spec->attr);
    size_t kept = 0;
    vec_each (spec, &events->specs) {
        if (!can_sample(spec)) {
            strbuf_printf(&missing, "%s%s", missing.len ? ", " : "", spec->name);
            bool is_last_hope = !kept && spec == &vec_last(&events->specs);
            if (has_clock || !(is_last_hope ||
                               event_is(&spec->attr, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)))
                continue;
            become_clock(spec, &events->arena);
            has_clock = added_clock = true;
        }
        events->specs.items[kept++] = *spec;
    }
    events->specs.len = kept;
    if (missing.len && !is_default)
        notice("this machine cannot sample %s; %s", missing.data,
               added_clock ? "cpu-clock is sampled instead" : "the other events are sampled");
    strbuf_free(&missing);
}

static uint64_t allowed_frequency(const struct sampling *sampling) {
    uint64_t wanted = sampling->frequency ? sampling->frequency : sampling->usual_frequency;
    int64_t most;
    if (!read_number_at(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", &most) ||
        wanted <= (uint64_t)most)
        return wanted;
    if (sampling->frequency && wanted != UINT64_MAX)
        notice("sampling at %ld Hz, which is all that kernel.perf_event_max_sample_rate allows",
               most);
    return most;
}

static void set_rate(const struct sampling *sampling, uint64_t frequency, struct event_spec *spec) {
    struct perf_event_attr *attr = &spec->attr;
    bool takes_all = spec->is_off_cpu || (attr->type == PERF_TYPE_TRACEPOINT &&
                                          !sampling->frequency && !sampling->period);
    if (!attr->sample_period) {
        attr->freq = !takes_all && !sampling->period;
        attr->sample_period = takes_all ? 1 : attr->freq ? frequency : sampling->period;
    }
    /* The kernel would wait that long anyway, but weigh each sample by the period asked for. */
    if (event_is_clock(attr) && !attr->freq && attr->sample_period < LEAST_CLOCK_PERIOD) {
        notice("sampling %s every %d ns, which is the kernel's shortest period", spec->name,
               LEAST_CLOCK_PERIOD);
        attr->sample_period = LEAST_CLOCK_PERIOD;
    }
    /* Asked for the period, the kernel's own events would give every occurrence. */
    if (attr->freq || attr->sample_period == 1)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void set_stacks(const struct sampling *sampling, struct perf_event_attr *attr) {
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = unwind_perf_mask();
    attr->sample_stack_user = sampling->stacks == STACKS_BY_FRAME_POINTER ? LEAF_STACK_COPY
                              : sampling->stack_copy                      ? sampling->stack_copy
                                                                          : DEFAULT_STACK_COPY;
}

/* Without privilege, each CPU has its allowance and a share of the memory that may be locked. */
static uint64_t largest_ring(void) {
    uint64_t cpus = sysconf(_SC_NPROCESSORS_ONLN), most = MIN(LARGEST_RING, ALL_RINGS / cpus);
    struct rlimit limit;
    if (has_capability(CAP_IPC_LOCK) || getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return most;
    return MIN(most, LEAST_RING + MIN(limit.rlim_cur, ALL_RINGS) / cpus);
}

/* A ring holds what a busy CPU writes in a second, as symbols may take that long to load. */
static size_t ring_size_for(const struct event_list *events) {
    uint64_t bytes_per_second = 0;
    vec_each (spec, &events->specs)
        bytes_per_second += (spec->attr.freq ? spec->attr.sample_freq : UNKNOWN_RATE) *
                            (spec->attr.sample_stack_user + 256 + (spec->attr.freq ? 0 : 1024));
    size_t size = LEAST_RING, most = largest_ring();
    while (size < bytes_per_second && 2 * size <= most)
        size *= 2;
    return size;
}

static bool choose_events(const struct sampling *sampling, struct event_list *events,
                          struct error *err) {
    bool is_default = !events->specs.len;
    if (sampling->states != OFF_CPU) {
        if (is_default && !events_parse(events, "cycles:P", err))
            return false;
        substitute(events, is_default);
    }
    if (sampling->states != ON_CPU) {
        if (!events_parse(events, "context-switches/name=" OFF_CPU_EVENT "/", err))
            return false;
        vec_last(&events->specs).is_off_cpu = true;
        vec_last(&events->specs).attr.context_switch = true;
    }
    if (sampling->cgroups)
        events_set_cgroups(events, sampling->cgroups);
    return true;
}

size_t sampling_configure(const struct sampling *sampling, struct event_list *events,
                          bool is_system_wide, struct error *err) {
    if (!choose_events(sampling, events, err))
        return 0;
    uint64_t common = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                      (events->specs.len > 1 ? PERF_SAMPLE_IDENTIFIER : 0) |
                      (is_system_wide || sampling->with_cpu ? PERF_SAMPLE_CPU : 0) |
                      (sampling->with_address ? PERF_SAMPLE_ADDR : 0);
    vec_each (spec, &events->specs)
        common |= spec->attr.type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_CPU : 0;
    /* These times must be read from a clock that we can see: the end of a wait that is still going
     * on, and when an indexed argument was read. */
    bool needs_clock = sampling->states != ON_CPU;
    vec_each (spec, &events->specs)
        needs_clock |= spec->indexed.len > 0;
    uint64_t frequency = allowed_frequency(sampling);
    vec_each (spec, &events->specs) {
        struct perf_event_attr *attr = &spec->attr;
        attr->sample_type = common | (attr->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0);
        attr->sample_id_all = true;
        attr->read_format = PERF_FORMAT_LOST;
        attr->exclude_idle |= sampling->without_idle && attr->type == PERF_TYPE_SOFTWARE;
        attr->use_clockid = sampling->has_clock || needs_clock;
        attr->clockid = sampling->has_clock ? sampling->clock
                        : attr->use_clockid ? CLOCK_MONOTONIC
                                            : 0;
        set_rate(sampling, frequency, spec);
        if (sampling->stacks != STACKS_NONE &&
            (spec == events->specs.items || !sampling->stacks_of_first_event))
            set_stacks(sampling, attr);
    }
    struct perf_event_attr *first = &events->specs.items->attr;
    first->mmap = first->mmap2 = first->build_id = first->comm = first->comm_exec = first->task =
        true;
    first->context_switch |= sampling->with_switches;
    return sampling->ring_size ? sampling->ring_size : ring_size_for(events);
}

struct perf_event_attr sampling_recorded_attr(const struct event_spec *spec) {
    struct perf_event_attr attr = spec->attr;
    attr.size = sizeof(attr);
    attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    attr.sample_regs_user = attr.sample_stack_user = attr.read_format = 0;
    attr.context_switch &= !spec->is_off_cpu;
    attr.watermark = attr.wakeup_watermark = 0;
    return attr;
}
