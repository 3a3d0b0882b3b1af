#include "out/ftrace/call_summary.h"

#include "sys/clock.h"

struct row {
    uint64_t function, calls, total, self, longest;
};

struct call_summary {
    struct calls *calls;
    uint64_t slower_than;
    VEC(struct row) rows;
    struct hashmap row_numbers; /* by function, counting from 1 */
};

struct call_summary *call_summary_new(uint64_t slower_than) {
    struct call_summary *summary = xcalloc(1, sizeof(*summary));
    *summary = (struct call_summary){calls_new(), slower_than};
    return summary;
}

static bool is_recursive(const struct call *call) {
    for (size_t i = 0; i < call->depth; i++)
        if (call->callers[i].function == call->function)
            return true;
    return false;
}

void call_summary_add(struct call_summary *summary, const struct trace_event *event) {
    struct call call;
    if (!calls_complete(summary->calls, event, &call) || call.duration < summary->slower_than)
        return;
    struct hashmap_entry *entry =
        hashmap_entry(&summary->row_numbers, &call.function, sizeof(call.function));
    if (!entry->number) {
        vec_push(&summary->rows, (struct row){call.function});
        entry->number = summary->rows.len;
    }
    struct row *row = &summary->rows.items[entry->number - 1];
    row->calls++;
    row->self += call.self;
    row->longest = MAX(row->longest, call.duration);
    if (!is_recursive(&call)) /* else the outer call's time covers it */
        row->total += call.duration;
}

static int compare_rows(const void *left, const void *right) {
    const struct row *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->function, b->function);
}

static void add_microseconds(struct strbuf *out, uint64_t nanoseconds) {
    strbuf_printf(out, " %10lu.%03lu", nanoseconds / NS_PER_US, nanoseconds % NS_PER_US);
}

size_t call_summary_finish(struct call_summary *summary, const struct print_env *env,
                           struct strbuf *out) {
    size_t count = summary->rows.len;
    vec_sort(&summary->rows, compare_rows);
    if (count)
        strbuf_printf(out, "%10s %14s %14s %14s  %s\n", "CALLS", "TOTAL(us)", "SELF(us)", "MAX(us)",
                      "FUNCTION");
    vec_each (row, &summary->rows) {
        strbuf_printf(out, "%10lu", row->calls);
        add_microseconds(out, row->total);
        add_microseconds(out, row->self);
        add_microseconds(out, row->longest);
        strbuf_puts(out, "  ");
        print_address(env, row->function, false, out);
        strbuf_putc(out, '\n');
    }
    calls_free(summary->calls);
    vec_free(&summary->rows);
    hashmap_free(&summary->row_numbers);
    free(summary);
    return count;
}
