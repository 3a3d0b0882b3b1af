#include "script/scripts.h"

#include <regex.h>
#include <signal.h>

char *without_blank_lines(const char *text) {
    struct strbuf kept = {0};
    for (const char *c = text; *c; c++)
        if (*c != '\n' || (c != text && c[-1] != '\n'))
            strbuf_putc(&kept, *c);
    return strbuf_take(&kept);
}

char *traced(const char *script, const char *command) {
    struct result r = TROWEL("-q", "-e", script, "-c", command);
    expect_empty(r.err);
    expect_status(&r, 0);
    return without_blank_lines(r.out);
}

struct job start_script(const char *script) {
    struct job job = START(trowel_called("bpftrace"), "-e", script);
    job_await(&job, "Attaching ");
    return job;
}

struct result while_running(const char *script, const char *command) {
    struct job job = start_script(script);
    expect_int(shell("%s", command).status, 0);
    struct result r = job_finish(&job, SIGINT);
    expect_status(&r, 0);
    return r;
}

struct job start_waiting(const char *mode, const char *argument) {
    struct job job = START("workloads/traced", "wait", mode, argument);
    job_await(&job, "waiting");
    return job;
}

int64_t sum_of(const char *text, const char *pattern) {
    regex_t regex;
    regmatch_t groups[2] = {{0, (regoff_t)strlen(text)}};
    int64_t sum = 0;
    expect(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE) == 0);
    for (regoff_t end = groups[0].rm_eo; regexec(&regex, text, 2, groups, REG_STARTEND) == 0;
         groups[0] = (regmatch_t){groups[0].rm_eo, end})
        sum += strtoll(text + groups[1].rm_so, NULL, 10);
    regfree(&regex);
    return sum;
}
