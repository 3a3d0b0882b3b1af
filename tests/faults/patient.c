#include "faults/patient.h"

#include "fanotify/watching.h"
#include "ftrace/kernel.h"
#include "sys/file.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

static const char *state_before;

static const char *kernel_state(void) {
    if (!test_is_in_guest())
        return xasprintf("%zu mounts of tracefs",
                         count_matches(load_file("/proc/self/mounts"), " tracefs "));
    return xasprintf("%s%s", tracing_state(), load_file(TRACEFS "dynamic_events"));
}

void enter_ward(void) {
    enter_tmpfs();
    MUST("chmod 777 . && mkdir bin && cp ../workloads/patient . && touch bin/trowel && "
         "mount --bind \"$(command -v trowel)\" bin/trowel");
    MUST("[ -e " TRACEFS "events ] || mount -t tracefs none " TRACEFS);
    setenv("PATH", xasprintf("%s/m/bin:%s", test_folder(), getenv("PATH")), 1);
    unsetenv("SUDO_UID");
    expect(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    state_before = kernel_state();
}

void patient_await_steps(const struct patient *patient, long count) {
    long goal = patient->vitals->steps + count;
    await_that(patient->vitals->steps >= goal);
}

static pid_t first_child(pid_t pid) {
    return atoi(load_file(xasprintf("/proc/%d/task/%d/children", pid, pid)));
}

struct patient patient_start(const char *line) {
    unlink("vitals");
    umask(0);
    int fd = open("vitals", O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    expect(ftruncate(fd, sizeof(struct vitals)) == 0);
    struct patient patient = {
        START("sh", "-c", line),
        .vitals = mmap(NULL, sizeof(struct vitals), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)};
    umask(022);
    /* The guest's CPUs take turns, so a busy patient would halve its speed. */
    patient.vitals->pause_us = test_is_in_guest() ? 30000 : 1000;
    close(fd);
    patient_await_steps(&patient, 1);
    patient.steps_to_see = strstr(line, "storm") ? 4 : test_is_in_guest() ? 15 : 40;
    patient.pid = strstr(line, "--fork") ? first_child(patient.job.pid) : patient.job.pid;
    setenv("T", xasprintf("%d", patient.pid), 1);
    return patient;
}

void patient_end(struct patient *patient) {
    kill(patient->pid, SIGKILL);
    waitpid(patient->job.pid, NULL, 0);
    patient->pid = patient->job.pid = 0;
}

/* Orphans come to us, and whatever is attached belongs to some process's descriptors. */
static bool helpers_have_ended(const struct patient *patient) {
    char *list = load_file(xasprintf("/proc/self/task/%d/children", getpid()));
    bool any = false;
    for (pid_t pid; (pid = (pid_t)strtol(list, &list, 10)) > 0;) {
        if (pid != patient->job.pid) {
            waitpid(pid, NULL, WNOHANG);
            any = true;
        }
    }
    return !any;
}

void await_helpers(const struct patient *patient) {
    await_that(helpers_have_ended(patient));
}

void expect_nothing_stays(const struct patient *patient) {
    await_helpers(patient);
    expect_text(kernel_state(), state_before);
    if (patient->pid) {
        patient_await_steps(patient, 2);
        await_that(!patient->vitals->is_probed);
    }
}
