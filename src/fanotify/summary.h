/* Counts events by file and by process, in bounded memory, and shows the busiest. */
#pragma once

#include "base/hashmap.h"
#include "base/strbuf.h"
#include "base/vec.h"
#include "fanotify/access.h"
#include "out/terminal/table_view.h"

enum { TALLY_EVENTS, TALLY_COLUMNS = 8 };

struct tally {
    uint64_t counts[TALLY_COLUMNS]; /* all events, then those of each type */
};

struct tally_column {
    char title[8], key[8];
    uint32_t types;
};

extern const struct tally_column tally_columns[TALLY_COLUMNS];

struct file_summary {
    struct hashmap pairs; /* from "COMM(PID)", a NUL and a path, to a tally */
    struct arena arena;
    uint64_t events, folded; /* `folded` ones have lost their file's name, for want of room */
    struct strbuf key;
};

void file_summary_add(struct file_summary *summary, const struct file_access *access);
void file_summary_free(struct file_summary *summary);

enum summary_side { BY_FILE, BY_PROCESS };

struct summary_row {
    const char *name;
    struct tally tally;
};

typedef VEC(struct summary_row) summary_row_vec;

/* The files or processes, busiest first; if `with` is not NULL, only for that one of the other
 * side. All of it is in the arena. */
summary_row_vec file_summary_rank(const struct file_summary *summary, enum summary_side side,
                                  const char *with, struct arena *arena);
/* Appends the first `most` rows of each side, or all for 0. */
void file_summary_print(const struct file_summary *summary, size_t most, bool json,
                        struct strbuf *out);

struct summary_view {
    struct file_summary *summary;
    const struct access_sink *sink;
    enum summary_side side;
    struct table_view *table;
};

/* Shows the summary live. Set the first two fields, and close `table` afterwards. */
bool summary_view_open(struct summary_view *view, struct loop *loop, struct error *err);
