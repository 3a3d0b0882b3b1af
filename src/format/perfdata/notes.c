#include "format/perfdata/notes.h"

#define NOTE_MAGIC "TROWEL"
enum { NOTE_VERSION = 1, PREFIX_SIZE = 8, MAX_NAME = 32 * 1024 };

enum note_kind note_kind_of(const struct perf_event_header *record) {
    struct cursor c = record_body(record);
    const uint8_t *prefix = record->type == RECORD_ROUND ? cursor_take(&c, PREFIX_SIZE) : NULL;
    if (!prefix || memcmp(prefix, NOTE_MAGIC, 6) != 0 || prefix[6] != NOTE_VERSION ||
        prefix[7] > NOTE_SHORTFALL)
        return NOTE_NONE;
    return prefix[7];
}

static size_t begin_note(struct strbuf *out, enum note_kind kind) {
    size_t start = record_begin(out, RECORD_ROUND, 0);
    strbuf_puts(out, NOTE_MAGIC);
    strbuf_putc(out, NOTE_VERSION);
    strbuf_putc(out, (char)kind);
    return start;
}

void note_put_mark(struct strbuf *out, enum note_kind kind) {
    record_end(out, begin_note(out, kind));
}

void note_put_shortfall(struct strbuf *out, struct shortfall missing) {
    size_t start = begin_note(out, NOTE_SHORTFALL);
    put_u64(out, missing.samples);
    put_u64(out, missing.lost);
    record_end(out, start);
}

struct shortfall note_shortfall(const struct perf_event_header *record) {
    struct cursor c = record_body(record);
    cursor_take(&c, PREFIX_SIZE);
    uint64_t samples = cursor_u64(&c);
    return (struct shortfall){samples, cursor_u64(&c)};
}

static void put_text(struct strbuf *out, const char *text, size_t max_len) {
    strbuf_add(out, text, strnlen(text, max_len));
    strbuf_putc(out, '\0');
}

void note_put_symbol(struct strbuf *out, const struct module_id *module,
                     const struct module_symbol *symbol) {
    size_t start = begin_note(out, NOTE_SYMBOL);
    put_u64(out, symbol->start);
    put_u64(out, symbol->size);
    put_u64(out, module->inode);
    strbuf_putc(out, (char)MIN(module->build_id.size, 20));
    strbuf_add(out, module->build_id.bytes, MIN(module->build_id.size, 20));
    put_text(out, module->path, PATH_MAX - 1);
    put_text(out, symbol->mangled, MAX_NAME);
    record_end(out, start);
}

bool note_apply_symbol(const struct perf_event_header *record, struct processes *processes) {
    struct cursor c = record_body(record);
    cursor_take(&c, PREFIX_SIZE);
    uint64_t start = cursor_u64(&c), size = cursor_u64(&c);
    struct module_id id = {.inode = cursor_u64(&c)};
    uint8_t id_size = cursor_u8(&c);
    id.build_id.size = MIN(id_size, 20);
    cursor_read(&c, id.build_id.bytes, id.build_id.size);
    id.path = cursor_string(&c);
    const char *name = cursor_string(&c);
    if (!c.overrun)
        symtab_insert(&module_set_get(processes_modules(processes), &id)->recorded, start, size,
                      name);
    return !c.overrun;
}
