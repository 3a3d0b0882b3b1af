/* --test and --bench. */
#include "script/session.h"

#include "sys/clock.h"

enum { MOST_REPEATS = 1 << 23, LEAST_BENCHMARK_NS = 1000000 };

static const char *name_of(const struct program *program) {
    return program->points.items[0].function;
}

static void start_json_result(struct session *s, const char *type, const char *name) {
    strbuf_printf(&s->out->buf, "{\"type\": \"%s\", \"data\": {", type);
    write_json_string(&s->out->buf, name, strlen(name));
}

static void print_test(struct session *s, const char *name, bool passed, uint64_t duration,
                       const struct strbuf *output) {
    struct strbuf *out = &s->out->buf;
    if (s->options->format != FORMAT_JSON) {
        strbuf_printf(out, "[ RUN      ] %s\n%s", name, passed ? "" : strbuf_text(output));
        strbuf_printf(out, "[%s] %s (%lu us)\n", passed ? "       OK " : "  FAILED  ", name,
                      duration / NS_PER_US);
        return;
    }
    start_json_result(s, "test_result", name);
    strbuf_printf(out, ": {\"duration\": %lu, \"passed\": %s, \"output\": ", duration,
                  passed ? "true" : "false");
    write_json_string(out, strbuf_text(output), output->len);
    strbuf_puts(out, "}}}\n");
}

static bool run_test(struct session *s, size_t number) {
    struct control *control = control_of(s);
    struct strbuf output = {0};
    s->captured = &output;
    s->saw_errorf = false;
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    drive(s, number, 0);
    s->captured = NULL;
    bool passed = !control->result && !control->exit_code && !s->saw_errorf;
    control->result = control->exit_code = control->exit_requested = 0;
    print_test(s, name_of(&s->object->programs.items[number]), passed,
               clock_ns(CLOCK_MONOTONIC) - start, &output);
    strbuf_free(&output);
    return passed;
}

bool run_tests(struct session *s) {
    size_t counts[2] = {0}; /* failed, passed */
    for (size_t i = 0; i < s->object->programs.len; i++)
        if (s->object->programs.items[i].variant->provider == PROVIDER_TEST)
            counts[run_test(s, i)]++;
    if (s->options->format != FORMAT_JSON) {
        strbuf_printf(&s->out->buf, "[  PASSED  ] %zu test%s.\n", counts[1],
                      counts[1] == 1 ? "" : "s");
        if (counts[0])
            strbuf_printf(&s->out->buf, "[  FAILED  ] %zu test%s.\n", counts[0],
                          counts[0] == 1 ? "" : "s");
    }
    return !counts[0];
}

static void run_benchmark(struct session *s, size_t number, int name_width) {
    const char *name = name_of(&s->object->programs.items[number]);
    uint64_t repeats = 1, elapsed;
    for (;; repeats = MIN(repeats * 10, MOST_REPEATS)) {
        uint64_t start = clock_ns(CLOCK_MONOTONIC);
        drive(s, number, repeats);
        elapsed = clock_ns(CLOCK_MONOTONIC) - start;
        if (elapsed >= LEAST_BENCHMARK_NS || repeats == MOST_REPEATS)
            break;
    }
    if (s->options->format != FORMAT_JSON) {
        strbuf_printf(&s->out->buf, "%-*s %12lu %12lu\n", name_width, name, elapsed / repeats,
                      repeats);
        return;
    }
    start_json_result(s, "benchmark_result", name);
    strbuf_printf(&s->out->buf, ": {\"average\": %lu, \"iters\": %lu}}}\n", elapsed / repeats,
                  repeats);
}

bool run_benchmarks(struct session *s) {
    int width = (int)strlen("Benchmark");
    vec_each (program, &s->object->programs)
        width = MAX(width, (int)strlen(name_of(program)));
    if (s->options->format != FORMAT_JSON) {
        strbuf_printf(&s->out->buf, "%-*s %12s %12s\n", width, "Benchmark", "Time(ns)",
                      "Iterations");
        strbuf_repeat(&s->out->buf, '-', width + 26);
        strbuf_putc(&s->out->buf, '\n');
    }
    for (size_t i = 0; i < s->object->programs.len; i++)
        if (s->object->programs.items[i].variant->provider == PROVIDER_BENCH)
            run_benchmark(s, i, width);
    return true;
}
