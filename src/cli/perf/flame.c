#include "cli/perf/commands.h"

#include "cli/perf/flame_inputs.h"
#include "out/flame/flame.h"

enum { OPTION_TITLE = LONG_ONLY };

static const struct option_spec options[] = {
    {'i', "input", "FILE", "draw a file; give two to compare the second with the first"},
    {'o', "output", "FILE", "a .html (default flame.html), .svg or .folded file; - prints folded"},
    {OPTION_TITLE, "title", "TEXT", "the heading"},
    {0},
};

static int run(struct arguments *args, struct error *err) {
    const char *inputs[2], *path = "flame.html", *title = NULL;
    size_t count = 0;
    for (int id; (id = option_next(args, err)) != OPTION_END;) {
        if (id == OPTION_ERROR)
            return 1;
        if (id == 'i' && count == 2)
            return !fail(err, 0, NULL, "flame compares two inputs at most");
        if (id == 'i')
            inputs[count++] = args->value;
        else
            *(id == 'o' ? &path : &title) = args->value;
    }
    flame_writer *write = streq(path, "-") ? flame_write_folded : flame_writer_for(path);
    if (!write || !count)
        return !fail(err, 0, NULL, "flame needs an input, and an output in .html, .svg or .folded");
    struct profile profile = {.title = title ? title : inputs[count - 1]}, earlier = {0};
    struct profile_options wanted = {.by_thread = write == flame_write_html};
    struct output out = output_stdout();
    bool ok = flame_read(inputs[count - 1], &wanted, &profile, err) &&
              (count == 1 || flame_read(inputs[0], &wanted, &earlier, err)) &&
              (streq(path, "-") || output_open(&out, path, OUTPUT_REPLACE, 0666, err));
    if (ok) {
        profile_compare(&profile, &earlier);
        write(&profile, &out);
        ok = output_close(&out, err);
    }
    profile_free(&profile);
    profile_free(&earlier);
    return !ok;
}

const struct command flame_command = {
    .name = "flame",
    .summary = "Draw a flame graph of a file.",
    .usage = "-i FILE [-i FILE] [-o FILE]",
    .options = options,
    .run = run,
};
