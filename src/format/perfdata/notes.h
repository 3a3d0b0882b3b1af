/* What trowel adds to perf.data. A note is the body of a RECORD_ROUND, which has none otherwise and
 * which every reader steps over by its size. docs/profiler.md gives the layout. */
#pragma once

#include "format/perfdata/records.h"

enum note_kind { NOTE_NONE, NOTE_BEGIN, NOTE_END, NOTE_SYMBOL, NOTE_SHORTFALL };

/* NOTE_NONE for any other record, and for a note of a later version. */
enum note_kind note_kind_of(const struct perf_event_header *record);
/* Appends a NOTE_BEGIN or NOTE_END. */
void note_put_mark(struct strbuf *out, enum note_kind kind);
void note_put_symbol(struct strbuf *out, const struct module_id *module,
                     const struct module_symbol *symbol);
/* Adds the symbol of a NOTE_SYMBOL to its module. False if it is damaged. */
bool note_apply_symbol(const struct perf_event_header *record, struct processes *processes);

/* What a full disk kept out of a recording: samples, and reports of so many lost ones. */
struct shortfall {
    uint64_t samples, lost;
};
enum { NOTE_SHORTFALL_SIZE = 32 };

void note_put_shortfall(struct strbuf *out, struct shortfall missing);
struct shortfall note_shortfall(const struct perf_event_header *record);
