/* Code whose names are hard to find. The patient has no frame pointers. */
#include "faults/meters.h"

#include "script/scripts.h"

#include <signal.h>

static void expect_callers(const struct meter *meter, const struct result *result) {
    expect_right(meter, result);
    expect_contains(meter_output(meter), "daily_round");
}

FAULT(a_replaced_binary_is_named_by, HAS_STACKS, "") {
    struct patient patient = patient_start(STEADY);
    MUST("rm patient && cp ../workloads/getppid patient");
    struct result r = meter_run(meter, "exec", &patient);
    expect_callers(meter, &r);
}

/* By the time that it prints, the process, its mounts and its file are gone. */
FAULT(a_container_that_has_ended_is_named_by, HAS_STACKS, "") {
    struct patient patient =
        patient_start("mkdir inside && exec unshare --pid --fork --mount sh -c 'mount -t tmpfs "
                      "none inside && mv patient inside && exec inside/patient steady'");
    struct job job = meter_start(meter, "exec");
    meter_await(&job);
    patient_await_steps(&patient, patient.steps_to_see);
    patient_end(&patient);
    struct result r = job_finish(&job, 0);
    expect_callers(meter, &r);
}

/* It forgets the other ended processes as it goes, which it thinks of once a second. */
TEST_IN("long-guest", a_long_script_keeps_the_names_of_ended_processes_that_its_maps_hold) {
    struct job job = start_script("u:workloads/traced:eight { @stack[ustack(1)] = count(); } "
                                  "u:workloads/getppid:main { @symbol = (1, usym(reg(\"ip\"))); }");
    MUST("workloads/traced calls 1; workloads/getppid; for round in 1 2; do "
         "workloads/traced many-threads 450; sleep 1.1; done");
    struct result r = job_finish(&job, SIGINT);
    expect_contains(r.out, "eight+0");
    expect_line(r.out, "@symbol: (1, main)");
}

TEST(names_from_debug_information_are_escaped) {
    save_file("a.c", "enum e { oneQQ = 1 }; struct tagQQ { enum e fieldQQ; };"
                     "int f(enum e kind, struct tagQQ *p, struct tagQQ *argQQ) { return 0; }"
                     "int main(void) { struct tagQQ s = {1}; return f(1, &s, 0); }");
    MUST("cc -g -o a a.c && LC_ALL=C sed -i 's/\\(one\\|tag\\|field\\|arg\\)QQ/\\1\\x1b\\n/g' a");
    const char *script = "config = { unstable_typeinfo = enable } "
                         "u:./a:f /pid == cpid/ { print(args); @[*args.p] = count(); "
                         "printf(\"%s\\n\", args.kind); print(typeinfo(*args.p)); }";
    struct result r = TROWEL("-c", "./a", "-e", script);
    expect_contains(r.out, ".arg\\x1b\\n = ");
    expect_line(r.out, "@[{ .field\\x1b\\n = one\\x1b\\n }]: 1");
    expect_line(r.out, "one\\x1b\\n");
    expect_contains(r.out, "struct tag\\x1b\\n");
    r = TROWEL("-d", "all", "--mode", "codegen", "-e", script, "-c", "./a");
    expect_contains(r.out, "struct tag\\x1b\\n");
    expect(!strchr(r.out, '\033'));
}
