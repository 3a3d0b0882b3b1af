#include "perf/profiles.h"

#include "analyze/stacks.h"
#include "perf/recording.h"
#include "perf/sampler.h"
#include "sys/clock.h"

#include <stdio.h>
#include <unistd.h>

static struct stack_table *new_table(struct machine *machine,
                                     const struct profile_options *options) {
    return stack_table_new(machine, (struct stack_options){.by_thread = options->by_thread,
                                                           .with_inlined = options->with_inlined,
                                                           .unnamed_as_library = true});
}

static void add_sample(void *context, const struct sample *sample) {
    stack_table_add(*(struct stack_table **)context, sample, NULL);
}

static bool is_off_cpu(const struct recorded_event *event) {
    return starts_with(event->name, OFF_CPU_EVENT);
}

static bool is_wanted(const struct recorded_event *event, const struct profile_options *options) {
    if (!options->event)
        return !options->off_cpu || is_off_cpu(event);
    size_t len = strlen(options->event);
    return strncmp(event->name, options->event, len) == 0 && strchr(":/", event->name[len]);
}

uint64_t time_per_sample(const struct perf_event_attr *attr) {
    if (!attr->freq)
        return event_is_clock(attr) ? attr->sample_period : 0;
    bool follows_time =
        event_is_clock(attr) || event_is(attr, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    return follows_time && attr->sample_freq ? NS_PER_SEC / attr->sample_freq : 0;
}

/* Takes the first wanted event that has samples, and says if others had some too. */
static void take_event(const struct stack_table *table, const recorded_event_vec *events,
                       const struct profile_options *options, struct profile *profile) {
    uint32_t chosen = UINT32_MAX;
    bool has_others = false;
    vec_each (counted, stack_table_stacks(table))
        if (is_wanted(&events->items[counted->stack->event], options))
            chosen = MIN(chosen, counted->stack->event);
    if (chosen == UINT32_MAX)
        return;
    vec_each (counted, stack_table_stacks(table))
        has_others |= counted->stack->event != chosen;
    if (has_others && !options->event && !options->off_cpu)
        notice("showing only %s; -e or --off-cpu picks another event", events->items[chosen].name);
    bool by_time = is_off_cpu(&events->items[chosen]);
    profile->unit = by_time ? "us" : NULL;
    profile->is_off_cpu = by_time;
    profile->sample_ns = time_per_sample(&events->items[chosen].attr);
    stack_table_to_profile(table, chosen, by_time ? NS_PER_US : 0, profile);
}

static bool check_event(const struct recording *recording, const struct profile_options *options,
                        struct error *err) {
    vec_each (event, &recording->file.events)
        if (is_wanted(event, options))
            return true;
    return fail(err, 0,
                options->event ? "`trowel evlist` shows its events" : "record with --off-cpu",
                "%s has no event %s", recording->file.in->name,
                options->event ? options->event : OFF_CPU_EVENT);
}

bool profile_read_perfdata(struct input *in, const struct profile_options *options,
                           struct profile *profile, struct error *err) {
    struct recording recording;
    struct stack_table *table = NULL;
    bool ok =
        recording_open(&recording, &(struct reading_options){.symfs = options->symfs}, in, err) &&
        check_event(&recording, options, err);
    if (ok) {
        table = new_table(recording.machine, options);
        recording_read(&recording,
                       &(struct recording_visitor){add_sample, .context = &table, .stacks = table});
        take_event(table, &recording.file.events, options, profile);

        profile->host =
            arena_strdup(&profile->arena, perfdata_text(&recording.file, FEATURE_HOSTNAME));
        ok = recording_conclude(&recording, err);
    }
    stack_table_free(table);
    recording_close(&recording);
    return ok;
}

static void show_progress(void *context) {
    fprintf(stderr, "\rSampling: %lu samples. Ctrl-C ends it and draws.",
            ((const struct sampler *)context)->totals.samples);
}

bool profile_sample(const struct target *target, struct event_list *events,
                    const struct sampling *sampling, const struct profile_options *options,
                    struct profile *profile, int *status, struct error *err) {
    struct sampler sampler;
    struct stack_table *table = NULL;
    bool shows_progress = !target->command && isatty(STDERR_FILENO); /* a command may print too */
    elf_allow_downloads(false); /* samples would be lost meanwhile */
    bool ok = sampler_open(&sampler, target, events, sampling,
                           (struct sample_sink){add_sample, .context = &table}, err);
    table = new_table(sampler.machine, options);
    ok = ok && sampler_begin(&sampler, err) && run_start(&sampler.run, err) &&
         (!shows_progress ||
          loop_every(sampler.run.loop, NS_PER_SEC / 4, show_progress, &sampler, err));
    if (ok) {
        uint64_t start = clock_ns(CLOCK_MONOTONIC);
        profile->start_ns = clock_ns(CLOCK_REALTIME);
        loop_run(sampler.run.loop);
        sampler_end(&sampler);
        profile->duration_ns = clock_ns(CLOCK_MONOTONIC) - start;
        fputs(shows_progress ? "\r\033[K" : "", stderr);
        elf_allow_downloads(true);
        take_event(table, &sampler.recorded, &(struct profile_options){0}, profile);
        sample_totals_warn(&sampler.totals);
        /* Ctrl-C is the usual way to end this, and no failure. */
        *status = loop_stop_signal(sampler.run.loop) ? 0 : run_status(&sampler.run);
    }
    stack_table_free(table);
    sampler_close(&sampler);
    return ok;
}
