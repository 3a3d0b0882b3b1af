/* The copy of /proc/kallsyms in a recording. It is read in pieces and kept small, as it is by far
 * the largest thing that a report holds. Start from {0}. */
#pragma once

#include "format/tracedat/packed.h"
#include "tracefs/printer.h"

struct __attribute__((packed)) recorded_symbol {
    uint64_t address;
    uint32_t name; /* an offset in `names` */
};

struct recorded_symbols {
    VEC(struct recorded_symbol) entries;
    struct strbuf names, partial_line;
    uint32_t recent[4096]; /* indexes of entries, by a hash of the address asked for */
};

/* False if the text is damaged; what came before the damage is kept. */
bool recorded_symbols_load(struct recorded_symbols *symbols, const struct packed *text);
bool recorded_symbols_find(struct recorded_symbols *symbols, uint64_t address,
                           struct address_name *out);
void recorded_symbols_free(struct recorded_symbols *symbols);
