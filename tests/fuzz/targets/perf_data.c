/* perf.data, as `script`, `flame` or `timeline` reads it. */
#include "fuzz/fuzz.h"

#include "perf/profiles.h"
#include "perf/sample_lines.h"
#include "perf/timeline.h"

/* Nothing can be below it, so the files that a recording names are not opened. */
#define SYMFS "/dev/null"

static void read_views(const char *path, bool as_profile, struct error *err) {
    struct input in;
    require(input_open(&in, path, err));
    if (as_profile) {
        struct profile profile = {0};
        profile_read_perfdata(&in, &(struct profile_options){.symfs = SYMFS}, &profile, err);
        fuzz_profile(&profile);
    } else {
        struct timeline timeline;
        timeline_init(&timeline);
        struct activity *activity = activity_new(&timeline, 0, UINT64_MAX);
        timeline_read_perfdata(&in, SYMFS, false, &timeline, activity, err);
        activity_finish(activity);
        timeline_free(&timeline);
    }
    input_close(&in);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = fuzz_file(data, size);
    struct error err = {0};
    struct line_options lines = {.header = true, .shows_losses = true};
    sample_lines_print(&(struct reading_options){path, SYMFS}, &lines, &err);
    read_views(path, size && data[size - 1] % 2, &err);
    return 0;
}
