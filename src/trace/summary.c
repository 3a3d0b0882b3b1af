#include "trace/summary.h"

#include "arch/constants.h"
#include "base/escape.h"
#include "sys/clock.h"

#include <math.h>

struct error_count {
    int number;
    uint64_t count;
};

struct call_summary {
    uint16_t number;
    bool is_32_bit;
    uint64_t calls, errors;
    uint64_t timed, total, least, most; /* of those whose entry and exit were both seen */
    double mean, squares;               /* as Welford's method keeps them */
    VEC(struct error_count) by_error;
};

struct event_count {
    const char *name;
    uint64_t count;
};

struct thread_summary {
    pid_t tid;
    char comm[16];
    uint64_t events; /* as in perf, an entry and an exit are two */
    VEC(struct call_summary) calls;
    VEC(struct event_count) by_event;
    struct call_summary blocked; /* if it has calls, the one that it was in at the end */
};

static struct call_summary *row_of(struct summary *summary, struct thread_summary *thread,
                                   const struct call_record *record) {
    vec_each (row, &thread->calls)
        if (row->number == record->number && row->is_32_bit == record->is_32_bit)
            return row;
    vec_push_in(&summary->arena, &thread->calls,
                (struct call_summary){record->number, record->is_32_bit});
    return &vec_last(&thread->calls);
}

static void add_time(struct call_summary *row, uint64_t ns) {
    row->least = row->timed++ ? MIN(row->least, ns) : ns;
    row->most = MAX(row->most, ns);
    row->total += ns;
    double step = (double)ns - row->mean;
    row->mean += step / (double)row->timed;
    row->squares += step * ((double)ns - row->mean);
}

static void add_error(struct summary *summary, struct call_summary *row, int number) {
    row->errors++;
    vec_each (error, &row->by_error) {
        if (error->number == number) {
            error->count++;
            return;
        }
    }
    vec_push_in(&summary->arena, &row->by_error, (struct error_count){number, 1});
}

static struct thread_summary *new_thread(struct summary *summary, pid_t tid) {
    struct thread_summary *thread = arena_new(&summary->arena, struct thread_summary);
    thread->tid = tid;
    vec_push_in(&summary->arena, &summary->threads, thread);
    return hashmap_entry(&summary->by_tid, &tid, sizeof(tid))->value = thread;
}

void summary_add_event(struct summary *summary, struct thread_summary **thread, pid_t tid,
                       const char *comm, const char *name) {
    /* A thread's last events come after the record of its end. */
    const struct hashmap_entry *ended =
        *thread ? NULL : hashmap_find(&summary->by_tid, &tid, sizeof(tid));
    if (!*thread)
        *thread = ended ? ended->value : new_thread(summary, tid);
    memcpy((*thread)->comm, comm, MIN(strlen(comm) + 1, sizeof((*thread)->comm)));
    (*thread)->events++;
    vec_each (row, &(*thread)->by_event) {
        if (streq(row->name, name)) {
            row->count++;
            return;
        }
    }
    vec_push_in(&summary->arena, &(*thread)->by_event, (struct event_count){name, 1});
}

void summary_add(struct summary *summary, struct thread_summary **thread, const struct call *call) {
    const struct call_record *record = call->record;
    if (!*thread)
        *thread = new_thread(summary, record->tid);
    (*thread)->tid = record->tid;
    memcpy((*thread)->comm, record->comm, sizeof(record->comm));
    (*thread)->events += call->has_start + (call->outcome == CALL_RETURNED);
    if (call->outcome == CALL_STILL_BLOCKED) {
        (*thread)->blocked =
            (struct call_summary){record->number, record->is_32_bit, 1, .timed = call->has_start,
                                  call->end - call->start};
        return;
    }
    struct call_summary *row = row_of(summary, *thread, record);
    row->calls++;
    if (call->has_start && call->outcome == CALL_RETURNED)
        add_time(row, call->end - call->start);
    if (call_has_failed(call))
        add_error(summary, row, (int)-call->result);
}

static double milliseconds(double ns) {
    return ns / NS_PER_MS;
}

static void print_row(const struct call_summary *row, const struct call_table *table,
                      bool with_errors, struct strbuf *out) {
    double count = (double)row->timed;
    double error_of_mean = count > 1 ? sqrt(row->squares / (count - 1) / count) : 0;
    size_t start = out->len;
    strbuf_puts(out, "   ");
    call_put_name(table, row->number, row->is_32_bit, out);
    strbuf_pad(out, start, -18, ' ');
    strbuf_printf(out, " %8lu %6lu %9.3f %9.3f %9.3f %9.3f %9.2f%%\n", row->calls, row->errors,
                  milliseconds((double)row->total), milliseconds((double)row->least),
                  milliseconds(row->mean), milliseconds((double)row->most),
                  row->total ? 100 * error_of_mean / row->mean : 0);
    for (size_t i = 0; with_errors && i < row->by_error.len; i++) {
        const struct error_count *error = &row->by_error.items[i];
        const char *name = errno_name(error->number);
        if (name)
            strbuf_printf(out, "\t\t\t\t%s: %lu\n", name, error->count);
        else
            strbuf_printf(out, "\t\t\t\t%d: %lu\n", error->number, error->count);
    }
}

static int longest_first(const void *a, const void *b) {
    const struct call_summary *x = a, *y = b;
    return x->total != y->total ? COMPARE(y->total, x->total) : COMPARE(x->number, y->number);
}

static int busiest_last(const void *a, const void *b) {
    const struct thread_summary *x = *(void *const *)a, *y = *(void *const *)b;
    return x->events != y->events ? COMPARE(x->events, y->events) : COMPARE(x->tid, y->tid);
}

static void print_calls(struct thread_summary *thread, const struct call_table *table,
                        bool with_errors, struct strbuf *out) {
    strbuf_puts(
        out,
        "   syscall            calls  errors  total       min       avg       max       stddev\n"
        "                                     (msec)    (msec)    (msec)    (msec)        (%)\n"
        "   --------------- --------  ------ -------- --------- --------- ---------     ------\n");
    vec_sort(&thread->calls, longest_first);
    vec_each (row, &thread->calls)
        print_row(row, table, with_errors, out);
    if (thread->blocked.calls) {
        strbuf_puts(out, "\n   still blocked in ");
        call_put_name(table, thread->blocked.number, thread->blocked.is_32_bit, out);
        strbuf_printf(out, " after %s%.3f ms\n", thread->blocked.timed ? "" : "at least ",
                      milliseconds((double)thread->blocked.total));
    }
    strbuf_putc(out, '\n');
}

static int commonest_first(const void *a, const void *b) {
    const struct event_count *x = a, *y = b;
    return x->count != y->count ? COMPARE(y->count, x->count) : strcmp(x->name, y->name);
}

static void print_events(struct thread_summary *thread, struct strbuf *out) {
    strbuf_puts(out, "      count  event\n   --------  ---------------\n");
    vec_sort(&thread->by_event, commonest_first);
    vec_each (row, &thread->by_event) {
        strbuf_printf(out, "   %8lu  ", row->count);
        escape_text(out, row->name, strlen(row->name));
        strbuf_putc(out, '\n');
    }
    strbuf_putc(out, '\n');
}

static void print_thread(struct thread_summary *thread, uint64_t all_events,
                         const struct call_table *table, bool with_errors, struct strbuf *out) {
    strbuf_putc(out, ' ');
    escape_text(out, thread->comm, strnlen(thread->comm, sizeof(thread->comm)));
    strbuf_printf(out, " (%d), %lu events, %.1f%%\n\n", thread->tid, thread->events,
                  100.0 * (double)thread->events / (double)MAX(all_events, 1));
    if (thread->calls.len || thread->blocked.calls)
        print_calls(thread, table, with_errors, out);
    if (thread->by_event.len)
        print_events(thread, out);
    strbuf_putc(out, '\n');
}

void summary_print(struct summary *summary, const struct call_table *table, bool with_errors,
                   struct strbuf *out) {
    uint64_t all_events = 0;
    vec_each (thread, &summary->threads)
        all_events += (*thread)->events;
    vec_sort(&summary->threads, busiest_last);
    strbuf_puts(out, "\n Summary of events:\n\n");
    vec_each (thread, &summary->threads)
        print_thread(*thread, all_events, table, with_errors, out);
}

void summary_free(struct summary *summary) {
    hashmap_free(&summary->by_tid);
    arena_free(&summary->arena);
}
