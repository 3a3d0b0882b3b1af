/* Hardware counters, which only the arm64 guest has. */
#include "harness/test.h"

static int64_t count_of(const char *event, int calls) {
    struct result r =
        TROWEL("stat", "-x,", "-e", event, "workloads/getppid", xasprintf("%d", calls));
    expect_status(&r, 0);
    return capture_number(r.err, "^([0-9]+),");
}

/* The loop takes a handful of instructions in the program, and many more in the kernel. */
TEST_IN("arm64", stat_counts_real_instructions_and_cycles) {
    int64_t base = count_of("instructions:u", 100000);
    int64_t each = (count_of("instructions:u", 200000) - base + 50000) / 100000;
    expect_range(each, 5, 20);
    expect_range(count_of("instructions:u", 400000) - base, each * 297000, each * 303000);
    expect_range(count_of("cycles:k", 100000), 100000 * 100, 100000 * 5000);
    expect_match(TROWEL("stat", "workloads/getppid", "1000").err,
                 "instructions +# +[01]\\.[0-9]{2} +insn per cycle");
}

TEST_IN("arm64", record_samples_real_cycles_with_whole_stacks) {
    struct result r =
        TROWEL("record", "-g", "-e", "cycles", "-c", "1000000", "workloads/burn", "split", "300");
    expect_status(&r, 0);
    expect_lacks(r.err, "cpu-clock");
    expect_text(TROWEL("evlist").out, "cycles\n");
    r = TROWEL("script");
    size_t samples = count_matches(r.out, " 1000000 +cycles:");
    expect_range(samples, 270, 400);
    expect_range(count_matches(r.out, " main\\+0x"), 270, samples);
}
