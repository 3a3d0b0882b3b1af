#include "lang/point.h"

#include "base/text.h"
#include "lang/lexer.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

// clang-format off
const struct counter_event counter_events[] = {
    {"alignment-faults", "", PROVIDER_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS, 1},
    {"bpf-output", "", PROVIDER_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT, 1},
    {"context-switches", "cs", PROVIDER_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 1000},
    {"cpu-clock", "cpu", PROVIDER_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 1000000},
    {"cpu-migrations", "", PROVIDER_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, 1},
    {"dummy", "", PROVIDER_SOFTWARE, PERF_COUNT_SW_DUMMY, 1},
    {"emulation-faults", "", PROVIDER_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS, 1},
    {"major-faults", "", PROVIDER_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1},
    {"minor-faults", "", PROVIDER_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, 100},
    {"page-faults", "faults", PROVIDER_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 100},
    {"task-clock", "", PROVIDER_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 1},
    {"backend-stalls", "", PROVIDER_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, 1000000},
    {"branch-instructions", "branches", PROVIDER_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100000},
    {"branch-misses", "", PROVIDER_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 100000},
    {"bus-cycles", "", PROVIDER_HARDWARE, PERF_COUNT_HW_BUS_CYCLES, 100000},
    {"cache-misses", "", PROVIDER_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 1000000},
    {"cache-references", "", PROVIDER_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, 1000000},
    {"cpu-cycles", "cycles", PROVIDER_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 1000000},
    {"frontend-stalls", "", PROVIDER_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, 1000000},
    {"instructions", "", PROVIDER_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 1000000},
    {"ref-cycles", "", PROVIDER_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, 1000000},
    {""},
};
// clang-format on

/* The text after the provider, being read into a point. */
struct parts {
    struct arena *arena;
    string_vec words;
    bool listing, has_process;
    struct point *point;
    struct error *err;
};

static bool is_number(const char *text, uint64_t *out) {
    return !parse_integer_literal(text, out);
}

static bool parse_nothing(struct parts *p) {
    return p->words.len == 0;
}

static bool parse_name(struct parts *p) {
    p->point->function = p->words.len ? p->words.items[0] : "";
    return p->words.len == 1 && p->point->function[0];
}

static bool parse_self(struct parts *p) {
    p->point->target = "signal";
    p->point->function = "SIGUSR1";
    return p->words.len == 2 && streq(p->words.items[0], "signal") &&
           streq(p->words.items[1], "SIGUSR1");
}

/* Reads `name`, `name+offset` or an address. */
static bool parse_place(struct parts *p, const char *text) {
    struct point *point = p->point;
    const char *plus = strrchr(text, '+');
    if (is_number(text, &point->address))
        return true;
    bool has_offset = plus && plus != text && is_number(plus + 1, &point->offset);
    point->function = has_offset ? arena_copy(p->arena, text, plus - text) : text;
    if (has_offset && !provider_in(point->provider, IN(KPROBE) | IN(UPROBE)))
        return fail(p->err, 0, NULL, "Offset not allowed in a %s", point->provider_name);
    if (has_offset && strchr(point->function, '*'))
        return fail(p->err, 0, NULL, "An offset cannot follow a wildcard");
    return text[0];
}

static bool parse_kernel_function(struct parts *p) {
    size_t count = p->words.len;
    bool is_program = count == 3 && provider_in(p->point->provider, IN_FUNCTION_HOOKS) &&
                      streq(p->words.items[0], "bpf");
    if (is_program && !is_number(p->words.items[1], &p->point->address))
        return false;
    if (count < 1 || count > 2 + (size_t)is_program)
        return false;
    p->point->target = count > 1 ? p->words.items[0] : "";
    return parse_place(p, vec_last(&p->words)) &&
           (p->point->function[0] || provider_in(p->point->provider, IN_KPROBES));
}

static bool parse_tracepoint(struct parts *p) {
    size_t count = p->words.len;
    if (count != 2 && !(count == 1 && (p->listing || strchr(p->words.items[0], '*'))))
        return false;
    p->point->target = count == 2 ? p->words.items[0] : "*";
    p->point->function = vec_last(&p->words);
    return p->point->target[0] && p->point->function[0];
}

/* Reads `file@source:line[:column]`. */
static bool parse_source_line(struct parts *p) {
    const char *first = p->words.items[0], *at = strrchr(first, '@');
    uint64_t line, column = 0;
    if (!at || p->words.len < 2 || p->words.len > 3 || !is_number(p->words.items[1], &line) ||
        (p->words.len == 3 && !is_number(p->words.items[2], &column)))
        return false;
    p->point->target = arena_copy(p->arena, first, at - first);
    p->point->source_file = at + 1;
    p->point->line = (int)MIN(line, INT32_MAX);
    p->point->column = (int)MIN(column, INT32_MAX);
    return true;
}

static const char *join_parts(struct parts *p, size_t first) {
    struct strbuf joined = {0};
    for (size_t i = first; i < p->words.len; i++)
        strbuf_printf(&joined, "%s%s", i > first ? ":" : "", p->words.items[i]);
    return strbuf_take_in(p->arena, &joined);
}

static bool parse_uprobe(struct parts *p) {
    size_t count = p->words.len, next = count > 1;
    if (count == 0 || (count == 1 && !p->has_process))
        return false;
    if (p->point->provider == PROVIDER_UPROBE && parse_source_line(p))
        return true;
    p->point->target = next ? p->words.items[0] : "";
    p->point->is_cpp = count > 2 && streq(p->words.items[1], "cpp");
    next += p->point->is_cpp;
    size_t first = next;
    while (++next < count) /* an unquoted C++ name was split at its `::` */
        if (p->words.items[next][0] && p->words.items[next - 1][0])
            return false;
    const char *function = join_parts(p, first);
    return parse_place(p, function) && (p->point->target[0] || p->has_process);
}

static bool parse_usdt(struct parts *p) {
    size_t count = p->words.len;
    if (count == 0 || count > 3)
        return false;
    p->point->target = count > 1 ? p->words.items[0] : "";
    p->point->group = count == 3 ? p->words.items[1] : "";
    p->point->function = vec_last(&p->words);
    return p->point->function[0] && (p->point->target[0] || p->has_process);
}

static bool parse_timer(struct parts *p) {
    struct point *point = p->point;
    const char *unit = p->words.len == 2 ? p->words.items[0] : "";
    if (p->words.len < 1 || p->words.len > 2 || !is_number(vec_last(&p->words), &point->period))
        return false;
    point->target = unit;
    point->function = vec_last(&p->words);
    point->event_type = PERF_TYPE_SOFTWARE;
    point->event_config = PERF_COUNT_SW_CPU_CLOCK;
    point->is_frequency = streq(unit, "hz");
    uint64_t scale = streq(unit, "s")    ? 1000000000
                     : streq(unit, "ms") ? 1000000
                     : streq(unit, "us") ? 1000
                                         : 1;
    if (scale == 1 && unit[0] && !point->is_frequency)
        return fail(p->err, 0, "the units are hz, s, ms and us", "'%s' is not a unit of %s", unit,
                    point->provider_name);
    if (__builtin_mul_overflow(point->period, scale, &point->period) || point->period > INT64_MAX)
        return fail(p->err, 0, NULL, "The period of this %s is too long", point->provider_name);
    if (point->is_frequency ? point->period == 0 || point->period > 1000000 : point->period < 1000)
        return fail(p->err, 0, "a period without a unit is in nanoseconds",
                    "The period of this %s must be at least 1 microsecond", point->provider_name);
    return true;
}

static bool parse_counter(struct parts *p) {
    struct point *point = p->point;
    if (p->words.len < 1 || p->words.len > 2)
        return false;
    point->function = p->words.items[0];
    if (p->listing)
        return true;
    const char *period = p->words.len == 2 ? p->words.items[1] : "";
    if (period[0] &&
        (!is_number(period, &point->period) || !point->period || point->period > INT64_MAX))
        return false;
    struct suggestion near = {.wanted = point->function};
    for (const struct counter_event *event = counter_events; event->name[0]; event++) {
        if (event->provider != point->provider)
            continue;
        suggestion_offer(&near, event->name);
        if (!streq(event->name, point->function) &&
            !(event->alias[0] && streq(event->alias, point->function)))
            continue;
        point->event_type =
            point->provider == PROVIDER_SOFTWARE ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE;
        point->event_config = event->config;
        point->period = period[0] ? point->period : event->period;
        point->name =
            arena_printf(p->arena, "%s:%s:%s", point->provider_name, point->function, period);
        return true;
    }
    return fail(p->err, 0,
                suggestion_advice(&near, "-l 'software:*' and -l 'hardware:*' list them"),
                "%s is not a %s event", point->function, point->provider_name);
}

static bool parse_watch_mode(struct parts *p, const char *letters) {
    unsigned *mode = &p->point->watch_mode;
    for (const char *letter = letters; *letter; letter++) {
        unsigned bit = *letter == 'r'   ? HW_BREAKPOINT_R
                       : *letter == 'w' ? HW_BREAKPOINT_W
                       : *letter == 'x' ? HW_BREAKPOINT_X
                                        : 0;
        if (!bit || (*mode & bit))
            return fail(p->err, 0, NULL,
                        "A watchpoint's mode is made of r, w and x, each at most once");
        *mode |= bit;
    }
    if (!*mode || (*mode & HW_BREAKPOINT_X && *mode != HW_BREAKPOINT_X))
        return fail(p->err, 0, "use w, rw or x", "Invalid watchpoint mode: %s", letters);
    return true;
}

static bool parse_watchpoint(struct parts *p) {
    struct point *point = p->point;
    uint64_t length, number;
    if (p->words.len != 3 || !is_number(p->words.items[1], &length))
        return false;
    if (length > 8 || __builtin_popcountll(length) != 1)
        return fail(p->err, 0, NULL, "A watchpoint's length is 1, 2, 4 or 8");
    const char *what = p->words.items[0], *plus = strstr(what, "+arg");
    point->watch_length = length;
    point->event_type = PERF_TYPE_BREAKPOINT;
    point->name = arena_printf(p->arena, "%s:%s:%lu:%s", point->provider_name, what, length,
                               p->words.items[2]);
    if (plus && plus != what && parse_u64(plus + 4, 10, &number) && number < 8) {
        point->function = arena_copy(p->arena, what, plus - what);
        point->watch_argument = (int)number;
    } else if (!is_number(what, &point->address)) {
        return false;
    }
    return parse_watch_mode(p, p->words.items[2]);
}

static bool parse_iterator(struct parts *p) {
    if (p->words.len == 2 && !p->listing)
        p->point->pin = p->words.items[--p->words.len];
    if (!parse_name(p))
        return false;
    return p->listing || !strchr(p->point->function, '*') ||
           fail(p->err, 0, NULL, "An iterator's name takes no wildcard");
}

// clang-format off
static const struct syntax {
    char name[16], short_name[4], former_name[12];
    bool (*parse)(struct parts *p);
    const char *forms;
} providers[PROVIDER_COUNT] = {
    {"BEGIN", "", "", parse_nothing, "BEGIN"},
    {"END", "", "", parse_nothing, "END"},
    {"self", "", "", parse_self, "self:signal:SIGUSR1"},
    {"test", "", "", parse_name, "test:NAME"},
    {"bench", "", "", parse_name, "bench:NAME"},
    {"kprobe", "k", "", parse_kernel_function, "kprobe:[MODULE:]FUNCTION[+OFFSET]"},
    {"kretprobe", "kr", "", parse_kernel_function, "kretprobe:[MODULE:]FUNCTION"},
    {"fentry", "f", "kfunc", parse_kernel_function, "fentry:[MODULE:]FUNCTION"},
    {"fexit", "fr", "kretfunc", parse_kernel_function, "fexit:[MODULE:]FUNCTION"},
    {"tracepoint", "t", "", parse_tracepoint, "tracepoint:CATEGORY:EVENT"},
    {"rawtracepoint", "rt", "", parse_kernel_function, "rawtracepoint:[MODULE:]EVENT"},
    {"uprobe", "u", "", parse_uprobe, "uprobe:FILE:FUNCTION[+OFFSET] or uprobe:FILE@SOURCE:LINE"},
    {"uretprobe", "ur", "", parse_uprobe, "uretprobe:FILE:FUNCTION"},
    {"usdt", "U", "", parse_usdt, "usdt:FILE:[PROVIDER:]NAME"},
    {"profile", "p", "", parse_timer, "profile:hz:99 or profile:10ms"},
    {"interval", "i", "", parse_timer, "interval:s:1 or interval:250ms"},
    {"software", "s", "", parse_counter, "software:EVENT[:PERIOD]"},
    {"hardware", "h", "", parse_counter, "hardware:EVENT[:PERIOD]"},
    {"watchpoint", "w", "", parse_watchpoint, "watchpoint:ADDRESS:LENGTH:MODE"},
    {"asyncwatchpoint", "aw", "", parse_watchpoint, "asyncwatchpoint:FUNCTION+argN:LENGTH:MODE"},
    {"iter", "it", "", parse_iterator, "iter:NAME[:PIN]"},
};
// clang-format on

const char *provider_name(enum provider provider) {
    return providers[provider].name;
}

/* Splits at the colons that no quotes protect, and drops the quotes. Parts may be empty. */
static string_vec split_parts(struct arena *arena, const char *text) {
    string_vec parts = {0};
    char *next = arena_alloc(arena, strlen(text) + 1);
    vec_push_in(arena, &parts, next);
    for (bool quoted = false; *text; text++) {
        if (*text == '"')
            quoted = !quoted;
        else if (*text == ':' && !quoted)
            vec_push_in(arena, &parts, ++next);
        else
            *next++ = *(text += quoted && text[0] == '\\' && text[1] == '"');
    }
    return parts;
}

static bool parse_as(struct parts parts, enum provider provider, const char *spelling,
                     point_vec *out) {
    struct point point = {provider, spelling, .target = "", .group = "", .function = ""};
    parts.point = &point;
    parts.err->what[0] = '\0';
    if (!providers[provider].parse(&parts)) {
        if (!parts.err->what[0]) {
            fail(parts.err, 0, NULL, "This is not a form of %s", spelling);
            error_advise(parts.err, "write it as %s", providers[provider].forms);
        }
        return false;
    }
    if (!point.name)
        point_set_name(parts.arena, &point);
    vec_push_in(parts.arena, out, point);
    return true;
}

/* A provider that is a wildcard ranges over the user ones if a file or process is given. */
static bool parse_as_any(struct parts parts, const char *pattern, point_vec *out) {
    bool is_user = parts.has_process || (parts.words.len && strchr(parts.words.items[0], '/'));
    unsigned candidates = is_user ? IN(UPROBE) | IN(USDT)
                                  : IN(KPROBE) | IN(FENTRY) | IN(TRACEPOINT) | IN(RAWTRACEPOINT);
    if (!streq(pattern, "*"))
        candidates = is_user ? IN_USER_CODE : IN_KERNEL_CODE;
    if (parts.listing && !is_user)
        candidates |= IN(SOFTWARE) | IN(HARDWARE) | IN(ITER);
    size_t before = out->len;
    for (enum provider provider = 0; provider < PROVIDER_COUNT; provider++)
        if (provider_in(provider, candidates) &&
            wildcard_match(pattern, providers[provider].name) &&
            parse_as(parts, provider, providers[provider].name, out))
            vec_last(out).is_optional = true;
    return out->len > before ||
           fail(parts.err, 0, NULL, "No probe type matches '%s' with these parts", pattern);
}

bool point_parse(struct arena *arena, const char *text, bool listing, bool has_process,
                 point_vec *out, struct error *err) {
    size_t label = strcspn(text, "=:");
    struct parts parts = {arena,   split_parts(arena, text[label] == '=' ? text + label + 1 : text),
                          listing, has_process,
                          NULL,    err};
    const char *word = *parts.words.items++;
    parts.words.len--;
    if (typographic_name(word)) {
        const char *hint;
        const char *stray = describe_stray(arena, word, &hint, &(size_t){0});
        return fail(err, 0, hint, "%s", stray);
    }
    if (strchr(word, '*'))
        return parse_as_any(parts, word, out);
    struct suggestion near = {.wanted = word};
    for (enum provider provider = 0; provider < PROVIDER_COUNT && word[0]; provider++) {
        const struct syntax *syntax = &providers[provider];
        if (streq(word, syntax->short_name) || strcasecmp(word, syntax->name) == 0)
            return parse_as(parts, provider, provider <= PROVIDER_END ? word : syntax->name, out);
        if (strcasecmp(word, syntax->former_name) == 0)
            return parse_as(parts, provider, syntax->former_name, out);
        suggestion_offer(&near, syntax->name);
    }
    return fail(err, 0,
                suggestion_advice(
                    &near, "a probe starts with its type, as in tracepoint:sched:sched_switch"),
                "Invalid probe type: %s", word);
}

void point_set_name(struct arena *arena, struct point *point) {
    struct strbuf name = {0};
    strbuf_puts(&name, point->provider_name);
    if (point->target[0])
        strbuf_printf(&name, ":%s", point->target);
    if (point->group[0] || point->is_cpp)
        strbuf_printf(&name, ":%s", point->is_cpp ? "cpp" : point->group);
    if (point->source_file)
        strbuf_printf(&name, point->column ? "@%s:%d:%d" : "@%s:%d", point->source_file,
                      point->line, point->column);
    else if (point->function[0])
        strbuf_printf(&name, strchr(point->function, ':') ? ":\"%s\"" : ":%s", point->function);
    else if (point->address)
        strbuf_printf(&name, ":0x%lx", point->address);
    if (point->offset)
        strbuf_printf(&name, "+%lu", point->offset);
    point->name = strbuf_take_in(arena, &name);
}

bool point_has_wildcard(const struct point *point) {
    return strchr(point->target, '*') || strchr(point->group, '*') || strchr(point->function, '*');
}
