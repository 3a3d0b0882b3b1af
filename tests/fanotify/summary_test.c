#include "fanotify/summary.h"
#include "harness/test.h"

#include <stdio.h>

TEST(files_summary_stays_bounded_and_keeps_its_totals_and_leaders) {
    enum { EVENTS = 400000 };
    struct file_summary summary = {0};
    for (int i = 0; i < EVENTS; i++) {
        char path[32];
        bool hot = i > EVENTS / 2 && i % 100 == 1;
        struct file_process process = {hot ? 1 : i, .comm = "x"};
        snprintf(path, sizeof(path), hot ? "/hot" : "/%d", i);
        file_summary_add(&summary, &(struct file_access){.types = FAN_OPEN, &process, path});
        expect(summary.pairs.len <= 32768);
    }
    struct arena arena = {0};
    uint64_t total = 0;
    summary_row_vec files = file_summary_rank(&summary, BY_FILE, NULL, &arena);
    vec_each (row, &files)
        total += row->tally.counts[TALLY_EVENTS];
    expect_int(total, EVENTS);
    expect_text(files.items[0].name, "(other files)");
    expect_int(files.items[0].tally.counts[TALLY_EVENTS], summary.folded);
    expect_text(files.items[1].name, "/hot");
    expect_int(files.items[1].tally.counts[TALLY_EVENTS], EVENTS / 200);
}
