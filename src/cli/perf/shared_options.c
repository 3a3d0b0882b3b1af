#include "cli/perf/shared_options.h"

#include "base/text.h"
#include "sys/clock.h"

#include <unistd.h>

bool option_ids(const struct arguments *args, int_vec *ids, struct error *err) {
    struct arena arena = {0};
    string_vec words = split_text(&arena, args->value, ", \n");
    bool ok = words.len;
    vec_each (word, &words) {
        int64_t id = 0;
        ok = ok && parse_i64(*word, 10, &id) && id >= 0 && id <= INT32_MAX;
        vec_push(ids, (int)id);
    }
    arena_free(&arena);
    return ok ||
           fail(err, 0, NULL, "%s needs ids such as 12,34, not '%s'", args->spelling, args->value);
}

bool option_milliseconds(const struct arguments *args, uint64_t *nanoseconds, struct error *err) {
    int64_t ms = 0;
    bool ok = option_number(args, 0, INT32_MAX, &ms, err);
    *nanoseconds = ms * NS_PER_MS;
    return ok;
}

void option_names(const struct arguments *args, struct arena *arena, string_vec *names) {
    string_vec words = split_text(arena, args->value, ",");
    vec_each (word, &words)
        vec_push_in(arena, names, *word);
}

bool parse_with_unit(const char *text, const char *units, const uint64_t *worths, uint64_t *out) {
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    const char *unit = end != text && end[0] && !end[1] ? strchr(units, *end) : NULL;
    return unit && number && !__builtin_mul_overflow(number, worths[unit - units], out);
}

bool parse_size(const char *text, uint64_t *bytes) {
    static const uint64_t worths[] = {1, 1 << 10, 1 << 10, 1 << 20, 1 << 30};
    return parse_with_unit(text, "BKkMG", worths, bytes);
}

bool refuse_operands(const struct arguments *args, struct error *err) {
    return !args->operands.len ||
           fail(err, 0, "a recording is named with -i", "%s does not take '%s'", args->invoked_as,
                args->operands.items[0]);
}

bool take_target_option(struct measuring *m, int id, struct arguments *args, struct error *err) {
    switch (id) {
    case 'p':
        return option_ids(args, &m->target.pids, err);
    case 't':
        return option_ids(args, &m->target.tids, err);
    case 'a':
        m->target.everything = true;
        return true;
    case 'C':
        return cpus_parse(args->value, &m->target.cpus, err);
    case 'u':
        m->target.user = args->value;
        return true;
    case 'G':
        m->sampling.cgroups = args->value;
        m->target.everything = true;
        return true;
    case 'e':
        return events_parse(&m->events, args->value, err);
    case OPTION_FILTER:
        return events_filter(&m->events, args->value, err);
    default:
        return false;
    }
}

static bool take_call_graph(struct sampling *sampling, const char *mode, struct error *err) {
    uint64_t bytes = 0;
    if (streq(mode, "fp") || streq(mode, "no")) {
        sampling->stacks = streq(mode, "fp") ? STACKS_BY_FRAME_POINTER : STACKS_NONE;
    } else if (streq(mode, "dwarf") ||
               (starts_with(mode, "dwarf,") && parse_u64(mode + 6, 0, &bytes) && bytes &&
                bytes <= MAX_STACK_COPY)) {
        sampling->stacks = STACKS_UNWOUND;
        sampling->stack_copy = align_up(bytes, 8);
    } else {
        return fail(err, 0, "give fp, dwarf, or dwarf,BYTES with up to 65528 bytes",
                    "cannot take stacks by '%s'", mode);
    }
    return true;
}

static bool take_ring_size(struct sampling *sampling, const char *text, struct error *err) {
    uint64_t size;
    if (parse_u64(text, 10, &size) && size && size < (1 << 20))
        size *= getpagesize();
    else if (!parse_size(text, &size) || size > (UINT64_C(4) << 30))
        return fail(err, 0, NULL, "-m needs a number of pages or a size such as 8M, not '%s'",
                    text);
    for (sampling->ring_size = getpagesize(); sampling->ring_size < size;)
        sampling->ring_size *= 2;
    return true;
}

bool take_sampling_option(struct measuring *m, int id, struct arguments *args, struct error *err) {
    struct sampling *sampling = &m->sampling;
    int64_t number = -1;
    switch (id) {
    case 'F':
    case 'c':
        if (!(id == 'F' && streq(args->value, "max")) &&
            !option_number(args, 1, INT64_MAX, &number, err))
            return false;
        *(id == 'F' ? &sampling->frequency : &sampling->period) = number;
        return true;
    case 'g':
        sampling->stacks = sampling->stacks == STACKS_NONE ? STACKS_UNWOUND : sampling->stacks;
        return true;
    case OPTION_CALL_GRAPH:
        return take_call_graph(sampling, args->value, err);
    case 'm':
        return take_ring_size(sampling, args->value, err);
    default:
        return take_target_option(m, id, args, err);
    }
}

bool measuring_finish(struct measuring *m, struct arguments *args, struct error *err) {
    struct target *target = &m->target;
    target->command = args->operands.len ? args->operands.items : NULL;
    bool names_tasks = target_names_tasks(target);
    if (m->sampling.frequency && m->sampling.period)
        return fail(err, 0, NULL, "-F and -c cannot both be given");
    if (m->sampling.cgroups && names_tasks)
        return fail(err, 0, NULL, "-G cannot be given with -p, -t or -u");
    if (target->everything && names_tasks)
        notice("-a has no effect beside -p, -t or -u");
    return true;
}

void measuring_free(struct measuring *m) {
    target_free(&m->target);
    events_free(&m->events);
}

bool take_reading_option(struct reading_options *reading, int id, struct arguments *args,
                         struct error *err) {
    const char *text = args->value;
    if (id == 'i')
        reading->path = text;
    if (id == OPTION_SYMFS)
        reading->symfs = text;
    if (id == OPTION_TIME)
        return time_ranges_parse(&reading->times, text, err);
    return id != OPTION_ERROR;
}

bool is_table_option(int id) {
    return id == 's' || (id >= OPTION_INLINE && id <= OPTION_SYMBOLS);
}

bool take_table_option(struct report_options *report, struct arena *arena, int id,
                       struct arguments *args, struct error *err) {
    char *end;
    switch (id) {
    case 's':
        return sort_keys_parse(args->value, &report->keys, err);
    case OPTION_STDIO:
        report->as_text = true;
        break;
    case OPTION_INLINE:
    case OPTION_NO_INLINE:
        report->with_inlined = id == OPTION_INLINE;
        break;
    case OPTION_CHILDREN:
    case OPTION_NO_CHILDREN:
        report->no_children = id == OPTION_NO_CHILDREN;
        break;
    case OPTION_PERCENT_LIMIT:
        report->style.least_percent = report->style.graph.least_percent = strtod(args->value, &end);
        return (end != args->value && !*end && report->style.least_percent >= 0) ||
               fail(err, 0, NULL, "--percent-limit needs a percentage, not '%s'", args->value);
    default:
        option_names(args, arena,
                     id == OPTION_COMMS  ? &report->filter.threads
                     : id == OPTION_DSOS ? &report->filter.libraries
                                         : &report->filter.symbols);
    }
    return true;
}
