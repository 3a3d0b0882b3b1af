/* trace.dat, as `ftrace report`, `flame` or `timeline` reads it. */
#include "fuzz/fuzz.h"

#include "format/tracedat/profile.h"
#include "ftrace/report.h"
#include "ftrace/timeline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = fuzz_file(data, size);
    struct error err = {0};
    unsigned view = size ? data[size - 1] % 16 : 0;
    if (view == 1) {
        struct profile profile = {0};
        tracedat_read_profile(path, &(struct profile_options){0}, &profile, &err);
        fuzz_profile(&profile);
    } else if (view == 2) {
        struct timeline timeline;
        timeline_init(&timeline);
        struct activity *activity = activity_new(&timeline, 0, UINT64_MAX);
        timeline_read_tracedat(path, &timeline, activity, &err);
        activity_finish(activity);
        timeline_free(&timeline);
    } else {
        struct report_options options = {
            path, view > 8 ? view - 8 : REPORT_EVENTS,
            .lines = {.latency_layout = view == 3, .wakeup_latency = view == 4}};
        ftrace_report(&options, &err);
    }
    return 0;
}
