/* The least capabilities of each command, as docs/security.md gives them. */
#include "faults/meters.h"

#include "base/text.h"

#include <sys/stat.h>

#define NOBODY "exec setpriv --reuid=65534 --regid=65534 --clear-groups"
#define PARANOIA "/proc/sys/kernel/perf_event_paranoid"
#define NAMES_PRIVILEGE "root|CAP_[A-Z]"

static const char *as_nobody_with(const string_vec *capabilities, const char *but) {
    struct strbuf list = {0};
    strbuf_puts(&list, "-all");
    vec_each (name, capabilities)
        if (*name != but)
            strbuf_printf(&list, ",+%s", *name);
    return xasprintf(NOBODY " --inh-caps=%s --ambient-caps=%s", list.data, list.data);
}

static void expect_documented(const struct meter *meter, const string_vec *capabilities) {
    struct strbuf wanted = {0};
    vec_each (name, capabilities)
        strbuf_printf(&wanted, "%s`CAP_%s`", wanted.len ? ", " : "", *name);
    char *rows = shell("grep -iF '| %s |' %s", wanted.len ? wanted.data : "none",
                       project_path("docs/security.md"))
                     .out;
    expect_contains(
        rows, *meter->line == '-' ? "cript" : xasprintf("`%s`", capture(meter->line, "^([a-z]+)")));
}

FAULT(the_least_capabilities_suffice_for, 0, " script ") {
    struct arena arena = {0};
    string_vec capabilities = split_text(&arena, meter->capabilities, " ");
    struct patient patient = patient_start(NOBODY " ./patient steady");
    const char *paranoia = load_file(PARANOIA);
    if (test_is_in_guest())
        save_file(PARANOIA, "2");
    else if (atoi(paranoia) != 2)
        skip("kernel.perf_event_paranoid is not 2");
    struct result r = meter_run(meter, as_nobody_with(&capabilities, NULL), &patient);
    expect_right(meter, &r);
    vec_each (name, &capabilities) {
        r = meter_run(meter, as_nobody_with(&capabilities, *name), &patient);
        expect_match(r.err, NAMES_PRIVILEGE);
        if (!has_succeeded(&r))
            expect_error(&r, NAMES_PRIVILEGE);
    }
    if (test_is_in_guest())
        save_file(PARANOIA, paranoia);
    expect_nothing_stays(&patient);
    struct stat journals;
    expect(stat("/run/trowel", &journals) != 0 || journals.st_uid == 0);
    expect_documented(meter, &capabilities);
}

FAULT(missing_privilege_is_named_by, 0, "") {
    struct patient patient = patient_start(STEADY);
    struct result r = meter_run(meter, NOBODY, &patient);
    expect_error(&r, NAMES_PRIVILEGE);
    expect_int(count_matches(r.err, "^trowel: |ERROR: "), 1);
    expect_nothing_stays(&patient);
}

/* The patient is root's. Without the last capability of a row, the command says what it lacks,
 * unless this kernel does not ask for it. */
TEST(what_belongs_to_others_takes_more_capabilities) {
    static const struct meter meters[] = {
        {"", "flame -p $T -o - >$OUT", "labour", "perfmon dac_read_search sys_ptrace"},
        {"", "flame -p $T -o - -e syscalls:sys_enter_getppid >$OUT", "labour",
         "sys_ptrace dac_read_search perfmon"},
        {"", "flame -p $T -o - -e sched:sched_switch >$OUT", "schedule",
         "perfmon dac_read_search sys_ptrace syslog"},
        {"", "-p $T -o $OUT -e 'w:labour+arg0:8:w { print(probe); }'", "watchpoint",
         "sys_admin dac_read_search sys_ptrace kill"},
    };
    enter_ward();
    setenv("OUT", "out", 1);
    struct arena arena = {0};
    struct patient patient = patient_start(STEADY);
    for (const struct meter *meter = meters; meter < meters + ARRAY_LEN(meters); meter++) {
        string_vec capabilities = split_text(&arena, meter->capabilities, " ");
        struct result r = meter_run(meter, as_nobody_with(&capabilities, NULL), &patient);
        expect_right(meter, &r);
        r = meter_run(meter, as_nobody_with(&capabilities, vec_last(&capabilities)), &patient);
        if (!count_matches(r.err, NAMES_PRIVILEGE))
            expect_right(meter, &r);
    }
    expect_nothing_stays(&patient);
}

TEST_IN("6.12 long-guest", debians_paranoia_is_named_to_one_who_has_cap_perfmon) {
    enter_ward();
    save_file(PARANOIA, "3");
    const char *as = NOBODY " --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon trowel";
    expect_contains(shell("%s record true", as).err, "lower kernel.perf_event_paranoid to 2");
    expect_contains(shell("%s -e 'profile:hz:9 { exit(); }'", as).err,
                    "lower kernel.perf_event_paranoid to 2");
}

TEST_IN("long-guest", a_lasting_probe_takes_only_access_to_tracefs) {
    enter_ward();
    struct result r = shell(NOBODY " trowel probe -x ./patient labour");
    expect_error(&r, NAMES_PRIVILEGE);
    r = shell(NOBODY " --inh-caps=+dac_override --ambient-caps=+dac_override sh -c 'trowel probe "
                     "-x ./patient labour && trowel probe -l && trowel probe -d labour'");
    expect_status(&r, 0);
    expect_contains(r.out, "probe_patient:labour");
}
