#include "fanotify/summary.h"

#include "base/escape.h"
#include "fanotify/print.h"

enum { MAX_PAIRS = 32768, MAX_BYTES = 24 << 20 };

#define OTHER_FILES "(other files)"
#define OTHER_PROCESSES "(other processes)"

const struct tally_column tally_columns[TALLY_COLUMNS] = {
    {"Events", "events", CONTENT_TYPES | NAME_TYPES},
    {"Open", "open", FAN_OPEN},
    {"Read", "read", FAN_ACCESS},
    {"Write", "write", FAN_MODIFY | FAN_CLOSE_WRITE},
    {"Close", "close", FAN_CLOSE},
    {"Create", "create", FAN_CREATE},
    {"Delete", "delete", FAN_DELETE},
    {"Rename", "rename", FAN_RENAME},
};

static void add_tally(struct tally *sum, const struct tally *more) {
    for (size_t i = 0; i < TALLY_COLUMNS; i++)
        sum->counts[i] += more->counts[i];
}

static const char *side_of(const struct hashmap_entry *pair, enum summary_side side) {
    return side == BY_PROCESS ? pair->key : pair->key + strlen(pair->key) + 1;
}

static uint64_t events_of(const struct hashmap_entry *pair) {
    return ((const struct tally *)pair->value)->counts[TALLY_EVENTS];
}

/* Completes summary->key, which holds a process, and returns the pair's tally. */
static struct tally *tally_with(struct file_summary *summary, const char *path) {
    strbuf_putc(&summary->key, '\0');
    strbuf_puts(&summary->key, path);
    summary->pairs.arena = &summary->arena;
    struct hashmap_entry *pair =
        hashmap_entry(&summary->pairs, summary->key.data, summary->key.len);
    if (!pair->value)
        pair->value = arena_new(&summary->arena, struct tally);
    strbuf_truncate(&summary->key, 0);
    return pair->value;
}

/* The least power of two that no more than a quarter of the pairs reach. A sort would take so long
 * that the kernel's queue overflowed meanwhile. */
static uint64_t busy_threshold(const struct hashmap *pairs) {
    size_t with_top_bit[64] = {0}, busier = 0;
    hashmap_each (pair, pairs)
        with_top_bit[63 - __builtin_clzll(events_of(pair) | 1)]++;
    int bit = 62;
    while (bit >= 0 && (busier += with_top_bit[bit]) <= MAX_PAIRS / 4)
        bit--;
    return UINT64_C(1) << (bit + 1);
}

static void carry_over(struct file_summary *summary, const struct hashmap_entry *pair, bool busy) {
    const char *path = side_of(pair, BY_FILE);
    bool keep_file = busy && summary->arena.total < MAX_BYTES / 2;
    if (!keep_file && !streq(path, OTHER_FILES))
        summary->folded += events_of(pair);
    strbuf_puts(&summary->key, summary->pairs.len < MAX_PAIRS / 2 ? pair->key : OTHER_PROCESSES);
    add_tally(tally_with(summary, keep_file ? path : OTHER_FILES), pair->value);
}

/* Keeps the busiest pairs, and adds the rest to rows for "other", so that totals stay exact. */
static void make_room(struct file_summary *summary) {
    struct hashmap old = summary->pairs;
    struct arena old_arena = summary->arena;
    summary->pairs = (struct hashmap){0};
    summary->arena = (struct arena){0};
    uint64_t threshold = busy_threshold(&old);
    for (int busy = 1; busy >= 0; busy--)
        hashmap_each (pair, &old)
            if ((events_of(pair) >= threshold) == busy)
                carry_over(summary, pair, busy);
    arena_free(&old_arena);
}

void file_summary_add(struct file_summary *summary, const struct file_access *access) {
    if (summary->pairs.len >= MAX_PAIRS || summary->arena.total >= MAX_BYTES)
        make_room(summary);
    strbuf_puts(&summary->key, access->process->comm);
    strbuf_putc(&summary->key, '(');
    strbuf_u64(&summary->key, access->process->pid);
    strbuf_putc(&summary->key, ')');
    struct tally *tally = tally_with(summary, access->path ? access->path : UNKNOWN_FOLDER);
    for (size_t i = 0; i < TALLY_COLUMNS; i++)
        tally->counts[i] += (access->types & tally_columns[i].types) != 0;
    summary->events++;
}

void file_summary_free(struct file_summary *summary) {
    arena_free(&summary->arena);
    strbuf_free(&summary->key);
    *summary = (struct file_summary){0};
}

static int compare_rows(const void *a, const void *b) {
    const struct summary_row *x = a, *y = b;
    int order = COMPARE(y->tally.counts[TALLY_EVENTS], x->tally.counts[TALLY_EVENTS]);
    return order ? order : strcmp(x->name, y->name);
}

summary_row_vec file_summary_rank(const struct file_summary *summary, enum summary_side side,
                                  const char *with, struct arena *arena) {
    summary_row_vec rows = {0};
    struct hashmap positions = {.arena = arena};
    hashmap_each (pair, &summary->pairs) {
        if (with && !streq(side_of(pair, !side), with))
            continue;
        const char *name = side_of(pair, side);
        struct hashmap_entry *position = hashmap_entry(&positions, name, strlen(name));
        if (!position->number) {
            vec_push_in(arena, &rows, (struct summary_row){position->key});
            position->number = rows.len;
        }
        if (rows.items)
            add_tally(&rows.items[position->number - 1].tally, pair->value);
    }
    vec_sort(&rows, compare_rows);
    return rows;
}

static void print_json_row(const struct summary_row *row, enum summary_side side,
                           struct arena *arena, struct strbuf *out) {
    const char *pid = strrchr(row->name, '(');
    strbuf_putc(out, '{');
    if (side == BY_FILE) {
        json_name_field(out, "path", row->name);
    } else if (!pid || streq(row->name, OTHER_PROCESSES)) {
        json_name_field(out, "comm", row->name);
    } else {
        json_name_field(out, "comm", arena_copy(arena, row->name, pid - row->name));
        strbuf_printf(out, "\"pid\":%d,", atoi(pid + 1));
    }
    for (size_t i = 0; i < TALLY_COLUMNS; i++)
        strbuf_printf(out, "\"%s\":%lu%s", tally_columns[i].key, row->tally.counts[i],
                      i + 1 < TALLY_COLUMNS ? "," : "}\n");
}

static void print_table(const summary_row_vec *rows, size_t shown, enum summary_side side,
                        struct strbuf *out) {
    for (size_t i = 0; i < TALLY_COLUMNS; i++)
        strbuf_printf(out, "%7s ", tally_columns[i].title);
    strbuf_puts(out, side == BY_FILE ? " File\n" : " Process\n");
    for (const struct summary_row *row = rows->items; shown && row < rows->items + shown; row++) {
        for (size_t i = 0; i < TALLY_COLUMNS; i++)
            strbuf_printf(out, "%7lu ", row->tally.counts[i]);
        strbuf_putc(out, ' ');
        escape_text(out, row->name, strlen(row->name));
        strbuf_putc(out, '\n');
    }
    if (shown < rows->len)
        strbuf_printf(out, "... and %zu more (--top 0 shows all)\n", rows->len - shown);
    strbuf_putc(out, '\n');
}

void file_summary_print(const struct file_summary *summary, size_t most, bool json,
                        struct strbuf *out) {
    struct arena arena = {0};
    for (enum summary_side side = BY_FILE; side <= BY_PROCESS; side++) {
        summary_row_vec rows = file_summary_rank(summary, side, NULL, &arena);
        size_t shown = most ? MIN(most, rows.len) : rows.len;
        for (size_t i = 0; json && i < shown; i++)
            print_json_row(&rows.items[i], side, &arena, out);
        if (!json)
            print_table(&rows, shown, side, out);
    }
    if (!json)
        strbuf_printf(out, "%lu event%s\n", summary->events, summary->events == 1 ? "" : "s");
    arena_free(&arena);
}
