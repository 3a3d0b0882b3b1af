#include "format/tracedat/calls.h"
#include "format/tracedat/reader.h"
#include "ftrace/sample.h"
#include "harness/test.h"

/* A letter for each event of trace.dat: x if it lies outside every call of `inner`. */
static const char *strays(void) {
    struct error err;
    struct tracedat *file = tracedat_open("trace.dat", &err);
    expect(file);
    struct hashmap roots = {0};
    hashmap_put_str(&roots, "inner", NULL);
    struct calls *calls = calls_new();
    struct merge *merge = tracedat_events(file);
    struct strbuf marks = {0};
    for (const struct trace_event *event; (event = merge_next(merge));)
        strbuf_putc(&marks, calls_is_stray(calls, &roots, &file->data->env, event) ? 'x' : '.');
    return strbuf_text(&marks);
}

TEST(calls_outside_the_roots_of_a_graph_are_strays) {
    struct sample s = {.long_size = 8};
    uint64_t time = 0;
    sample_exit(&s, 0, ++time, 8, LEAF, 1, 1); /* its root began before the trace */
    sample_enter(&s, 0, ++time, 7, OUTER, 0);
    sample_enter(&s, 0, ++time, 7, LEAF, 1);
    sample_exit(&s, 1, ++time, 8, INNER, 0, 1);
    sample_note(&s, 0, ++time, 7, 0, "no part of a graph");
    sample_exit(&s, 0, ++time, 7, LEAF, 1, 1);
    sample_enter(&s, 0, ++time, 7, INNER, 1); /* a root inside the stray call */
    sample_enter(&s, 0, ++time, 7, LEAF, 2);
    sample_exit(&s, 1, ++time, 7, LEAF, 2, 1);
    sample_exit(&s, 1, ++time, 7, INNER, 1, 3);
    sample_enter(&s, 1, ++time, 7, LEAF, 1);
    sample_exit(&s, 1, ++time, 7, LEAF, 1, 1);
    sample_exit(&s, 1, ++time, 7, OUTER, 0, 11);
    sample_enter(&s, 1, ++time, 7, INNER, 0);
    sample_enter(&s, 1, ++time, 7, OUTER, 1);
    sample_exit(&s, 1, ++time, 7, OUTER, 1, 1);
    sample_exit(&s, 1, ++time, 7, INNER, 0, 3);
    sample_enter(&s, 1, ++time, 7, OUTER, 0);
    sample_lose(&s, 1, 5);
    sample_enter(&s, 1, ++time, 7, LEAF, 1);
    sample_exit(&s, 1, ++time, 7, LEAF, 1, 1);
    sample_save(&s, "trace.dat");
    expect_text(strays(), ".xx..x....xxx....x..");
}
