#include "cli/perf/flame_inputs.h"

#include "base/encoding.h"
#include "format/perfdata/reader.h"
#include "format/stack_text.h"
#include "format/tracedat/profile.h"
#include "format/tracedat/reader.h"
#include "perf/profiles.h"

enum { START_SIZE = 64 * 1024 };

struct input_kind {
    bool (*recognises)(const char *start, size_t len);
    /* Nothing has been consumed yet. A reader that maps its file can open in->path instead. */
    bool (*read)(struct input *in, const struct profile_options *options, struct profile *profile,
                 struct error *err);
};

static bool read_script(struct input *in, const struct profile_options *options,
                        struct profile *profile, struct error *err) {
    (void)options;
    return read_script_text(in, profile, err);
}

static bool read_folded(struct input *in, const struct profile_options *options,
                        struct profile *profile, struct error *err) {
    (void)options;
    return read_folded_text(in, profile, err);
}

static bool read_tracedat(struct input *in, const struct profile_options *options,
                          struct profile *profile, struct error *err) {
    return tracedat_read_profile(streq(in->path, "-") ? "/dev/stdin" : in->path, options, profile,
                                 err);
}

/* Those with a magic number go first. */
static const struct input_kind kinds[] = {
    {is_perfdata, profile_read_perfdata},
    {tracedat_recognize, read_tracedat},
    {is_script_text, read_script},
    {is_folded_text, read_folded},
};

static bool refuse(const struct input *in, const char *start, size_t len, struct error *err) {
    if (in->failure)
        return fail(err, in->failure, NULL, "cannot read %s", in->name);
    if (!len)
        return fail(err, 0, NULL, "%s is empty", in->name);
    if (!check_encoding(start, in->name, err))
        return false;
    if (starts_with(start, "\x1f\x8b"))
        return fail(err, 0, "pipe it through `zcat` into `-i -`", "%s is compressed", in->name);
    return fail(err, 0, "give a recording, folded stacks, or the output of a script with stacks",
                "%s holds no stacks that trowel can read", in->name);
}

bool flame_read(const char *path, const struct profile_options *options, struct profile *profile,
                struct error *err) {
    struct input in;
    if (!input_open(&in, path, err))
        return false;
    size_t len, at = 0;
    const char *start = input_peek(&in, START_SIZE, &len);
    while (at < ARRAY_LEN(kinds) && !kinds[at].recognises(start, len))
        at++;
    bool ok = at < ARRAY_LEN(kinds) ? kinds[at].read(&in, options, profile, err)
                                    : refuse(&in, start, len, err);
    input_close(&in);
    return ok;
}
