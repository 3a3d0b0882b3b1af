#include "perf/annotate.h"

#include "base/text.h"
#include "out/terminal/table_view.h"
#include "perf/browser.h"
#include "sym/debug_scopes.h"

struct job {
    const struct annotate_options *options;
    struct recording recording;
    struct stack_table *table;
    struct annotator annotator;
    struct arena arena;
    sampled_function_vec *by_event; /* all that pass the filter, whatever their name */
};

static void add_sample(void *table, const struct sample *sample) {
    stack_table_add(table, sample, NULL);
}

static void read_samples(struct job *job) {
    struct machine *machine = job->recording.machine;
    job->table = stack_table_new(
        machine,
        (struct stack_options){.by_process = true, .leaves_only = true, .with_instructions = true});
    recording_read(&job->recording, &(struct recording_visitor){add_sample, .context = job->table,
                                                                .stacks = job->table});
    size_t events = job->recording.file.events.len;
    job->by_event = arena_array(&job->arena, sampled_function_vec, events);
    for (struct hotspot_query query = {.filter = job->options->filter}; query.event < events;
         query.event++)
        job->by_event[query.event] =
            sampled_functions(machine, stack_table_stacks(job->table), &query, &job->arena);
}

/* The compiler's copies and parts of a function, such as f.constprop.0 and f.cold, count as it. */
static bool is_wanted(const struct job *job, const struct sampled_function *sampled) {
    const char *wanted = job->options->symbol, *name = sampled->function->name;
    return !wanted || streq(name, wanted) ||
           (sampled->mangled && streq(sampled->mangled, wanted)) ||
           (strlen(wanted) == function_stem_length(name) && starts_with(name, wanted));
}

static const struct sampled_function *first_wanted(const struct job *job, uint32_t *event) {
    for (*event = 0; *event < job->recording.file.events.len; ++*event)
        vec_each (function, &job->by_event[*event])
            if (is_wanted(job, *function))
                return *function;
    return NULL;
}

/* Why nothing was found */

static bool has_inlined(const struct sampled_function *function, const char *name) {
    vec_each (instruction, &function->instructions) {
        struct named_frame frame = {{function->module, function->start + instruction->offset}};
        struct source_frame sources[MAX_INLINED];
        for (size_t count = frame_sources(&frame, sources), i = 0; i + 1 < count; i++)
            if (sources[i].function && streq(sources[i].function, name))
                return true;
    }
    return false;
}

/* These two return true once they have filled *err. */

static bool explain_by_samples(struct job *job, struct suggestion *near, struct error *err) {
    for (size_t event = 0; event < job->recording.file.events.len; event++) {
        vec_each (each, &job->by_event[event]) {
            const char *name = (*each)->function->name;
            suggestion_offer(near, name);
            if (!has_inlined(*each, near->wanted))
                continue;
            error_set(err, 0, NULL, "%s was inlined into %s", near->wanted, name);
            error_advise(err, "its lines are in `trowel annotate %s`", name);
            return true;
        }
    }
    return false;
}

static bool explain_by_file(struct module *module, struct suggestion *near, struct error *err) {
    struct elf_file *elf = module_elf(module);
    struct elf_symbol symbol;
    const char *library = path_base(module->id.path);
    if (elf && elf_find_symbol(elf, near->wanted, ELF_FUNCTION, &symbol))
        return !fail(err, 0, "`trowel report` shows where they fell, and what it calls",
                     "%s in %s has no samples of its own", near->wanted, library);
    bool is_declared = false;
    size_t copies = elf ? elf_function_copies(elf, near->wanted, &is_declared).len : 0;
    if (is_declared)
        return !fail(err, 0, "`trowel report` shows where the samples fell",
                     "%s in %s was %s, and has no samples", near->wanted, library,
                     copies ? "inlined" : "optimised out");
    return false;
}

static bool explain_absence(struct job *job, struct error *err) {
    const string_vec *libraries = &job->options->filter.libraries;
    struct suggestion near = {job->options->symbol}, near_library = {0};
    near_library.wanted = libraries->len ? libraries->items[0] : "";
    bool saw_library = !libraries->len;
    if (near.wanted && explain_by_samples(job, &near, err))
        return false;
    struct hashmap seen = {.arena = &job->arena};
    vec_each (counted, stack_table_stacks(job->table)) {
        const struct stack *stack = counted->stack;
        if (!stack->module || hashmap_entry(&seen, &stack->module, sizeof(void *))->number++)
            continue;
        suggestion_offer(&near_library, stack->frames[0]->library);
        if (!hotspot_filter_passes(&(struct hotspot_filter){.libraries = *libraries}, stack, 0))
            continue;
        saw_library = true;
        if (near.wanted && explain_by_file(stack->module, &near, err))
            return false;
    }
    const char *otherwise = "`trowel report` shows where the samples fell";
    if (!saw_library)
        return fail(err, 0, suggestion_advice(&near_library, otherwise),
                    "no program or library called '%s' has samples", near_library.wanted);
    if (!near.wanted)
        return fail(err, 0, otherwise, "no samples are left to annotate");
    return fail(err, 0, suggestion_advice(&near, otherwise), "no function called '%s' has samples",
                near.wanted);
}

/* Showing */

struct tally {
    size_t shown, left_out, unknown;
    struct error first_failure;
};

static void print_event(struct job *job, uint32_t event, struct tally *tally, struct output *out) {
    struct weight all = {0};
    vec_each (function, &job->by_event[event])
        weight_add(&all, (*function)->weight);
    vec_each (each, &job->by_event[event]) {
        const struct sampled_function *function = *each;
        if (!is_wanted(job, function) || out->failure ||
            percent_of(function->weight.period, all.period) < job->options->least_percent)
            continue;
        struct arena arena = {0};
        struct annotation annotation;
        struct error why;
        if (annotate(&job->annotator, function, &arena, &annotation, &why)) {
            annotation_print(&annotation, function, job->recording.file.events.items[event].name,
                             &job->options->style, out);
            tally->shown++;
            tally->unknown += annotation.unknown;
        } else if (!tally->left_out++) {
            tally->first_failure = why;
        }
        arena_free(&arena);
    }
}

static bool print_functions(struct job *job, struct error *err) {
    struct output out = output_stdout();
    struct tally tally = {0};
    for (uint32_t event = 0; event < job->recording.file.events.len; event++)
        print_event(job, event, &tally, &out);
    if (!output_close(&out, err))
        return false;
    if (tally.left_out && !tally.shown) {
        if (tally.left_out > 1)
            notice("none of the %zu functions can be shown", tally.left_out);
        *err = tally.first_failure;
        return false;
    }
    if (tally.left_out)
        notice("functions left out: %zu; the first: %s", tally.left_out, tally.first_failure.what);
    if (tally.unknown)
        notice("instructions unknown to the disassembler, and shown as .byte: %zu", tally.unknown);
    return true;
}

static const counted_stack_vec *all_stacks(void *table, struct strbuf *title) {
    (void)title;
    return stack_table_stacks(table);
}

static bool browse(struct job *job, const struct sampled_function *first, uint32_t event,
                   struct error *err) {
    struct browser_source source = {
        &job->recording.file.events,
        {event, {{KEY_DSO, KEY_SYMBOL}, 2}, job->options->filter},
        job->options->least_percent,
        .with_samples = true,
        .stacks = all_stacks,
        job->table,
        &job->annotator,
        first->function,
    };
    /* A function that was asked for by name, and cannot be shown, is an error here too. */
    struct annotation trial;
    if (job->options->symbol && !annotate(&job->annotator, first, &job->arena, &trial, err))
        return false;
    return browser_run_alone(&source, err);
}

static int show(struct job *job, struct error *err) {
    const struct annotate_options *options = job->options;
    job->annotator = (struct annotator){job->recording.machine,
                                        options->style.without_source,
                                        options->style.intel_syntax,
                                        {job->recording.options.symfs}};
    read_samples(job);
    uint32_t event;
    const struct sampled_function *first = first_wanted(job, &event);
    bool ok = true;
    struct error failure = {0};
    if (!job->recording.totals.samples)
        notice("%s has no samples", job->recording.file.in->name);
    else if (!first)
        ok = explain_absence(job, &failure);
    else if (options->as_text || !table_view_possible())
        ok = print_functions(job, &failure);
    else
        ok = browse(job, first, event, &failure);
    if (!recording_conclude(&job->recording, err)) {
        if (!ok)
            error_print(&failure);
        return STATUS_DAMAGED;
    }
    *err = failure;
    return !ok;
}

int annotate_run(const struct reading_options *reading, const struct annotate_options *options,
                 struct error *err) {
    struct job job = {options};
    int status = recording_open(&job.recording, reading, NULL, err) ? show(&job, err) : 1;
    source_files_free(&job.annotator.sources);
    arena_free(&job.arena);
    stack_table_free(job.table);
    recording_close(&job.recording);
    return status;
}
