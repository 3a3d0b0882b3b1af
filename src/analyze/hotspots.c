#include "analyze/hotspots.h"

#include "base/text.h"

static const struct {
    char name[8], title[16];
} key_names[] = {
    [KEY_COMM] = {"comm", "Command"},           [KEY_PID] = {"pid", "    Pid:Command"},
    [KEY_TGID] = {"tgid", "   Tgid:Command"},   [KEY_CPU] = {"cpu", "CPU"},
    [KEY_DSO] = {"dso", "Shared Object"},       [KEY_SYMBOL] = {"symbol", "Symbol"},
    [KEY_SRCLINE] = {"srcline", "Source:Line"}, [KEY_TRACE] = {"trace", "Trace output"},
};

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key) {
    for (size_t i = 0; i < keys->count; i++)
        if (keys->keys[i] == key)
            return true;
    return false;
}

const char *sort_key_title(enum sort_key key) {
    return key_names[key].title;
}

static bool add_key(struct sort_keys *keys, const char *word, struct error *err) {
    if (streq(word, "overhead")) /* which always comes first */
        return true;
    enum sort_key key = 0;
    while (key < KEY_COUNT && !starts_with(key_names[key].name, streq(word, "tid") ? "pid" : word))
        key++;
    if (key == KEY_COUNT)
        return fail(err, 0, "the keys are comm, pid, tgid, cpu, dso, symbol, srcline and trace",
                    "cannot sort by '%s'", word);
    if (!sort_keys_have(keys, key))
        keys->keys[keys->count++] = key;
    return true;
}

bool sort_keys_parse(const char *text, struct sort_keys *out, struct error *err) {
    struct arena arena = {0};
    string_vec words = split_text(&arena, text, ", ");
    out->count = 0;
    bool ok = true;
    vec_each (word, &words)
        ok = ok && add_key(out, *word, err);
    arena_free(&arena);
    return ok && (out->count || fail(err, 0, "try comm,dso,symbol", "there is no key to sort by"));
}

static const struct function *function_at(struct appearance at) {
    return at.counted->stack->frames[at.frame];
}

void hotspot_key_text(const struct hotspot *row, enum sort_key key, struct strbuf *out) {
    const struct stack *stack = row->heaviest.counted->stack;
    const struct function *function = function_at(row->heaviest);
    if (key == KEY_PID || key == KEY_TGID)
        strbuf_printf(out, "%7d:%s", key == KEY_PID ? stack->tid : stack->pid, stack->thread_name);
    else if (key == KEY_TRACE)
        strbuf_puts(out, stack->detail ? stack->detail : "N/A");
    else if (key == KEY_CPU)
        strbuf_printf(out, "%03d", stack->cpu);
    else if (key == KEY_SYMBOL)
        strbuf_printf(out, "[%c] %s%s", function->kind == FRAME_KERNEL ? 'k' : '.', function->name,
                      function->kind == FRAME_INLINED ? " (inlined)" : "");
    else
        strbuf_puts(out, key == KEY_COMM  ? stack->thread_name
                         : key == KEY_DSO ? function->library
                                          : function->source);
}

static uint64_t key_value(struct appearance at, enum sort_key key) {
    const struct stack *stack = at.counted->stack;
    const struct function *function = function_at(at);
    const uint64_t values[] = {
        [KEY_COMM] = (uintptr_t)stack->thread_name,
        [KEY_PID] = stack->tid,
        [KEY_TGID] = stack->pid,
        [KEY_CPU] = stack->cpu,
        [KEY_DSO] = (uintptr_t)function->library,
        [KEY_SYMBOL] = (uintptr_t)function->name + function->kind, /* a name is aligned */
        [KEY_SRCLINE] = (uintptr_t)function->source,
        [KEY_TRACE] = (uintptr_t)stack->detail,
    };
    return values[key];
}

static bool is_listed(const string_vec *wanted, const char *name) {
    vec_each (each, wanted)
        if (streq(*each, name))
            return true;
    return !wanted->len;
}

bool hotspot_filter_passes(const struct hotspot_filter *filter, const struct stack *stack,
                           size_t frame) {
    const struct function *function = stack->frames[frame];
    return (!filter->pid || stack->pid == filter->pid) &&
           is_listed(&filter->threads, stack->thread_name) &&
           !(function->kind == FRAME_KERNEL ? filter->no_kernel : filter->no_user) &&
           is_listed(&filter->libraries, function->library) &&
           is_listed(&filter->symbols, function->name);
}

static void count(struct hotspots *out, struct hashmap *rows, const struct hotspot_query *query,
                  struct appearance at) {
    uint64_t key[KEY_COUNT];
    for (size_t i = 0; i < query->keys.count; i++)
        key[i] = key_value(at, query->keys.keys[i]);
    struct hashmap_entry *entry = hashmap_entry(rows, key, query->keys.count * sizeof(*key));
    if (!entry->value) {
        entry->value =
            arena_copy(&out->arena, &(struct hotspot){.heaviest = at}, sizeof(struct hotspot));
        vec_push_in(&out->arena, &out->rows, entry->value);
    }
    struct hotspot *row = entry->value;
    if (row->last == at.counted) /* recursion counts once */
        return;
    row->last = at.counted;
    if (at.counted->weight.period > row->heaviest.counted->weight.period)
        row->heaviest = at;
    weight_add(&row->total, at.counted->weight);
    if (at.frame == 0)
        weight_add(&row->self, at.counted->weight);
    if (query->with_calls)
        vec_push_in(&out->arena, &row->appearances, at);
}

/* Of equals, a caller goes before what it calls. */
static int compare_rows(const void *a, const void *b) {
    const struct hotspot *x = *(struct hotspot *const *)a, *y = *(struct hotspot *const *)b;
    if (x->total.period != y->total.period)
        return COMPARE(y->total.period, x->total.period);
    if (x->heaviest.counted == y->heaviest.counted)
        return COMPARE(y->heaviest.frame, x->heaviest.frame);
    return COMPARE(x->heaviest.counted, y->heaviest.counted);
}

void hotspots_find(struct hotspots *out, const counted_stack_vec *stacks,
                   const struct hotspot_query *query) {
    *out = (struct hotspots){0};
    struct hashmap rows = {0};
    vec_each (counted, stacks) {
        const struct stack *stack = counted->stack;
        if (stack->event != query->event || stack->module)
            continue;
        weight_add(&out->all, counted->weight);
        for (uint32_t i = 0; i < (query->with_children ? stack->count : 1); i++)
            if (hotspot_filter_passes(&query->filter, stack, i))
                count(out, &rows, query, (struct appearance){counted, i});
    }
    hashmap_free(&rows);
    vec_sort(&out->rows, compare_rows);
}

void hotspots_free(struct hotspots *hotspots) {
    arena_free(&hotspots->arena);
    *hotspots = (struct hotspots){0};
}
