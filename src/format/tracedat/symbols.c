#include "format/tracedat/symbols.h"

#include "base/error.h"
#include "sym/kallsyms.h"

enum { MAX_SYMBOLS = 1 << 21 };

static void add_line(struct recorded_symbols *symbols, const char *at, const char *end) {
    struct kallsyms_line line;
    if (symbols->entries.len > MAX_SYMBOLS)
        return;
    /* Absolute symbols are no addresses, and ARM marks code and data with names such as $a. */
    if (!kallsyms_parse(at, end, &line) || !line.address || line.type == 'A' || line.type == 'a' ||
        line.name[0] == '$')
        return;
    vec_push(&symbols->entries, (struct recorded_symbol){line.address, symbols->names.len});
    strbuf_add(&symbols->names, line.name, line.name_len);
    strbuf_putc(&symbols->names, '\0');
}

static void add_piece(void *context, const char *piece, size_t size) {
    struct recorded_symbols *symbols = context;
    struct strbuf *partial = &symbols->partial_line;
    const char *end = piece + size;
    for (const char *newline; (newline = memchr(piece, '\n', end - piece)); piece = newline + 1) {
        if (partial->len) {
            strbuf_add(partial, piece, newline - piece);
            add_line(symbols, partial->data, partial->data + partial->len);
            strbuf_truncate(partial, 0);
        } else {
            add_line(symbols, piece, newline);
        }
    }
    strbuf_add(partial, piece, end - piece);
}

/* Of several names for one address the search finds the last in the file, as trace-cmd does. */
static int compare_symbols(const void *left, const void *right) {
    const struct recorded_symbol *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->name, b->name);
}

/* The kernel's own symbols come in order. Those of modules follow in none, and mostly lie above. */
static void sort(struct recorded_symbols *symbols) {
    struct recorded_symbol *all = symbols->entries.items;
    size_t count = symbols->entries.len, in_place = MIN(count, 1);
    while (in_place < count && all[in_place - 1].address <= all[in_place].address)
        in_place++;
    uint64_t lowest = UINT64_MAX;
    for (size_t i = in_place; i < count; i++)
        lowest = MIN(lowest, all[i].address);
    while (in_place && all[in_place - 1].address > lowest)
        in_place--;
    if (in_place < count)
        qsort(all + in_place, count - in_place, sizeof(*all), compare_symbols);
}

bool recorded_symbols_load(struct recorded_symbols *symbols, const struct packed *text) {
    bool ok = packed_stream(text, add_piece, symbols);
    add_piece(symbols, "\n", 1);
    if (symbols->entries.len > MAX_SYMBOLS) { /* with only some, addresses would get wrong names */
        notice("functions are shown as addresses: the recording is past the limit of 2,097,152 "
               "kernel symbols");
        recorded_symbols_free(symbols);
    }
    sort(symbols);
    return ok;
}

static inline bool covers(const struct recorded_symbols *symbols, size_t i, uint64_t address) {
    const struct recorded_symbol *entries = symbols->entries.items;
    if (i + 1 >= symbols->entries.len)
        return i < symbols->entries.len && entries[i].address == address;
    return entries[i].address <= address && address < entries[i + 1].address;
}

bool recorded_symbols_find(struct recorded_symbols *symbols, uint64_t address,
                           struct address_name *out) {
    uint32_t *index = &symbols->recent[(address ^ address >> 12) % ARRAY_LEN(symbols->recent)];
    if (!covers(symbols, *index, address)) {
        size_t low = 0, high = symbols->entries.len;
        while (high - low > 1) {
            size_t middle = low + (high - low) / 2;
            *(symbols->entries.items[middle].address <= address ? &low : &high) = middle;
        }
        *index = low;
        if (!covers(symbols, low, address))
            return false;
    }
    const struct recorded_symbol *found = &symbols->entries.items[*index];
    *out = (struct address_name){symbols->names.data + found->name, found->address};
    return true;
}

void recorded_symbols_free(struct recorded_symbols *symbols) {
    vec_free(&symbols->entries);
    strbuf_free(&symbols->names);
    strbuf_free(&symbols->partial_line);
}
