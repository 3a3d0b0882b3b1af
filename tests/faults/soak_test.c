/* What runs for days must not grow. */
#include "faults/patient.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { MINUTES = 10, WARM_UP_MINUTES = 2, SLACK_KB = 1024, SLACK_DESCRIPTORS = 16 };

struct usage {
    int64_t kb, descriptors;
};

/* The least of several looks, since a request or a refresh takes memory for a moment. */
static void take_look(const struct job *job, struct usage *least) {
    int64_t kb =
        capture_number(load_file(xasprintf("/proc/%d/status", job->pid)), "^RssAnon:\\s+([0-9]+)");
    int64_t descriptors = (int64_t)count_matches(shell("ls /proc/%d/fd", job->pid).out, "^[0-9]");
    *least = (struct usage){MIN(least->kb, kb), MIN(least->descriptors, descriptors)};
}

TEST_IN("soak", serve_top_and_files_stay_flat_under_churn) {
    enter_ward();
    struct patient patient = patient_start("exec ./patient churn");
    static const char *const names[] = {"serve", "top", "files"};
    struct job jobs[] = {START("sh", "-c",
                               "exec trowel serve --listen 127.0.0.1:0 -p $T -e "
                               "\"t:sched:sched_process_fork /pid == $T/ { @forks = count(); "
                               "@start[args.child_pid] = nsecs; @where[ustack(4)] = count(); } "
                               "t:sched:sched_process_exit /@start[tid]/ { @life = hist(nsecs - "
                               "@start[tid]); delete(@start, tid); }\""),
                         START("sh", "-c", "exec trowel top --stdio -g -F 999 -p $T >/dev/null"),
                         START("sh", "-c", "exec trowel files -c -e -P --tree $T >/dev/null")};
    job_await(&jobs[0], "serving http");
    const char *url = capture(load_file(jobs[0].err_path), "serving (http:.*/)$");
    struct usage warm[ARRAY_LEN(jobs)] = {0};
    for (int minute = 1; minute <= MINUTES; minute++) {
        struct usage least[] = {
            {INT64_MAX, INT64_MAX}, {INT64_MAX, INT64_MAX}, {INT64_MAX, INT64_MAX}};
        for (time_t end = time(NULL) + 60; time(NULL) < end; sleep(8)) {
            MUST("curl -sSf --noproxy '*' -o metrics %smetrics -o page %s", url, url);
            for (size_t i = 0; i < ARRAY_LEN(jobs); i++)
                take_look(&jobs[i], &least[i]);
        }
        MUST("curl -sSf --noproxy '*' -o profile %sdebug/pprof/profile?seconds=1", url);
        for (size_t i = 0; i < ARRAY_LEN(jobs); i++) {
            test_note("minute %d, %ld processes: %s has %ld KB and %ld descriptors", minute,
                      patient.vitals->steps, names[i], least[i].kb, least[i].descriptors);
            if (minute == WARM_UP_MINUTES)
                warm[i] = least[i];
            if (minute == MINUTES) {
                expect_range(least[i].kb, 1, warm[i].kb + warm[i].kb / 10 + SLACK_KB);
                expect_range(least[i].descriptors, 1, warm[i].descriptors + SLACK_DESCRIPTORS);
            }
        }
    }
    expect(capture_number(load_file("metrics"), "^trowel_forks_total ([0-9]+)") > 2000);
    for (size_t i = 0; i < ARRAY_LEN(jobs); i++)
        expect_int(job_finish(&jobs[i], SIGINT).status, 0);
    expect_nothing_stays(&patient);
}
