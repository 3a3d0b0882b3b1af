/* RANDOM_PROGRAMS=COUNT[,FIRST_SEED] chooses what is run. A failure shows the script, and leaves it
 * in the folder that RANDOM_KEEP names, if that is set; the run then goes on. A test has a time
 * limit, so a long search is made of runs of about 10,000. */
#include "harness/test.h"

#include "base/text.h"
#include "random/tree.h"

#include <stdio.h>
#include <unistd.h>

/* Neighbouring seeds share a place, and are run by one trowel. */
enum { BATCH = 10 };

struct batch {
    struct strbuf script;
    string_vec lines;
};

static struct batch make_batch(struct arena *arena, uint64_t first, uint64_t end) {
    struct batch batch = {0};
    strbuf_puts(&batch.script, "config = { max_map_keys = 1024 }\nBEGIN {");
    for (size_t i = 0; i < INPUT_COUNT; i++)
        strbuf_printf(&batch.script, " @in[%zu] = %#lx;", i, random_inputs[i]);
    strbuf_puts(&batch.script, " }\nEND { clear(@in); }\n");
    for (uint64_t seed = first; seed < end; seed++) {
        struct program program = generate_program(arena, seed, seed / BATCH % PLACE_COUNT);
        strbuf_puts(&batch.script, program.script.data);
        strbuf_free(&program.script);
        evaluate_program(arena, &program, &batch.lines);
    }
    return batch;
}

/* Leaves out empty lines, and puts those of maps last, sorted: their order is tested elsewhere. */
static char *normalised(struct arena *arena, const string_vec *lines) {
    struct strbuf text = {0};
    string_vec of_maps = {0};
    vec_each (line, lines) {
        if (**line == '@')
            vec_push_in(arena, &of_maps, *line);
        else if (**line)
            strbuf_printf(&text, "%s\n", *line);
    }
    vec_sort(&of_maps, compare_strings);
    vec_each (line, &of_maps)
        strbuf_printf(&text, "%s\n", *line);
    char *copy = arena_strdup(arena, strbuf_text(&text));
    strbuf_free(&text);
    return copy;
}

static struct result run_script(struct arena *arena, const char *script) {
    const char *command = "workloads/six_arguments";
    for (size_t i = 0; i < INPUT_COUNT; i++)
        command = arena_printf(arena, "%s %lu", command, random_inputs[i]);
    save_file("random.bt", script);
    struct job job = START("trowel", "-q", "--no-warnings", "random.bt", "-c", command);
    struct result result = job_finish(&job, 0);
    close((int)strtol(path_base(job.out_path), NULL, 10)); /* there may be thousands of runs */
    close((int)strtol(path_base(job.err_path), NULL, 10));
    return result;
}

static void report(uint64_t first, uint64_t end, const char *script, const char *actual,
                   const char *wanted) {
    const char *folder = getenv("RANDOM_KEEP");
    printf("RANDOM_PROGRAMS=%lu,%lu fails\n", end - first, first);
    if (!folder) {
        fputs(script, stdout);
        expect_text(actual, wanted);
        return;
    }
    save_file(xasprintf("%s/%lu.bt", folder, first), script);
    save_file(xasprintf("%s/%lu.actual", folder, first), actual);
    save_file(xasprintf("%s/%lu.wanted", folder, first), wanted);
}

/* Returns how many failed. A batch that fails is taken apart, to name the smallest culprit. */
static size_t check_seeds(uint64_t first, uint64_t end) {
    struct arena arena = {0};
    struct batch batch = make_batch(&arena, first, end);
    struct result r = run_script(&arena, batch.script.data);
    string_vec lines = split_text(&arena, r.out, "\n");
    if (r.status)
        vec_push_in(&arena, &lines, arena_printf(&arena, "status %d: %s", r.status, r.err));
    const char *actual = normalised(&arena, &lines), *wanted = normalised(&arena, &batch.lines);
    size_t failures = 0;
    if (!streq(actual, wanted)) {
        for (uint64_t seed = first; end > first + 1 && seed < end; seed++)
            failures += check_seeds(seed, seed + 1);
        if (!failures)
            report(first, end, batch.script.data, actual, wanted);
        failures = MAX(failures, 1);
    }
    free(r.out);
    free(r.err);
    strbuf_free(&batch.script);
    arena_free(&arena);
    return failures;
}

static void check_programs(uint64_t count, uint64_t first) {
    char *setting = getenv("RANDOM_PROGRAMS");
    if (setting)
        count = strtoull(setting, &setting, 10);
    if (setting && *setting == ',')
        first = strtoull(setting + 1, NULL, 10);
    size_t failures = 0;
    expect(count > 0);
    for (uint64_t seed = first, next; seed < first + count; seed = next) {
        next = MIN(first + count, (seed / BATCH + 1) * BATCH);
        failures += check_seeds(seed, next);
    }
    expect_int(failures, 0);
}

TEST(random_programs_agree_with_a_plain_evaluator) {
    check_programs(300, 0);
}

/* Older verifiers accept less. */
GUEST_TEST(random_programs_agree_on_older_kernels) {
    check_programs(60, 300);
}
