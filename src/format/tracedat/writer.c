#include "format/tracedat/writer.h"

#include "base/version.h"
#include "format/tracedat/layout.h"
#include "format/tracing_data.h"

#include <sys/utsname.h>

#define add_value(out, type, value) strbuf_add(out, &(type){value}, sizeof(type))

static void add_word(struct strbuf *out, const char *word) {
    strbuf_add(out, word, strlen(word) + 1);
}

PRINTF_LIKE(3) static void add_text_option(struct strbuf *out, unsigned id, const char *fmt, ...) {
    struct strbuf text = {0};
    va_list args;
    va_start(args, fmt);
    strbuf_vprintf(&text, fmt, args);
    va_end(args);
    add_value(out, uint16_t, id);
    add_value(out, uint32_t, text.len + 1);
    add_word(out, text.data);
    strbuf_free(&text);
}

/* `tables` has the offset of each named buffer's table of CPUs. */
static void add_options(struct strbuf *out, const struct tracedat_index *index,
                        const uint64_t *tables) {
    add_word(out, TRACEDAT_OPTIONS_WORD);
    for (size_t i = 0; i < index->buffer_count; i++) {
        const struct tracedat_buffer *buffer = &index->buffers[i];
        if (*buffer->name) {
            add_value(out, uint16_t, TRACEDAT_BUFFER);
            add_value(out, uint32_t, sizeof(uint64_t) + strlen(buffer->name) + 1);
            add_value(out, uint64_t, tables[i]);
            add_word(out, buffer->name);
            add_text_option(out, TRACEDAT_CPU_STATS, "\nBuffer: %s\n\n", buffer->name);
        }
        for (uint32_t cpu = 0; buffer->stats && cpu < index->cpu_count; cpu++)
            add_text_option(out, TRACEDAT_CPU_STATS, "CPU: %u\n%s", cpu, buffer->stats[cpu]);
    }
    struct utsname system;
    if (uname(&system) == 0)
        add_text_option(out, TRACEDAT_UNAME, "%s %s %s %s", system.sysname, system.nodename,
                        system.release, system.machine);
    add_text_option(out, TRACEDAT_RECORDER, "trowel " TROWEL_VERSION);
    if (!index->latency_text)
        add_text_option(out, TRACEDAT_CLOCK, "[%s]\n", index->clock);
    add_value(out, uint16_t, TRACEDAT_DONE);
}

static void add_table(struct strbuf *out, const struct tracedat_index *index,
                      const struct tracedat_extent *cpus, uint64_t empty_at) {
    add_word(out, TRACEDAT_PAGES_WORD);
    for (uint32_t cpu = 0; cpu < index->cpu_count; cpu++) {
        add_value(out, uint64_t, cpus ? cpus[cpu].offset : empty_at);
        add_value(out, uint64_t, cpus ? cpus[cpu].size : 0);
    }
    add_value(out, uint64_t, strlen(index->clock) + 2);
    strbuf_printf(out, "[%s]", index->clock);
}

/* Returns where the pages end. */
static uint64_t add_tables(struct strbuf *out, uint64_t start, const struct tracedat_index *index,
                           uint64_t pages_at, uint64_t *tables) {
    if (!index->buffer_count || *index->buffers[0].name)
        add_table(out, index, NULL, pages_at);
    for (size_t i = 0; i < index->buffer_count; i++) {
        struct tracedat_extent *cpus = index->buffers[i].cpus;
        for (uint32_t cpu = 0; cpu < index->cpu_count; pages_at += cpus[cpu++].size)
            cpus[cpu].offset = pages_at;
        tables[i] = start + out->len;
        add_table(out, index, cpus, 0);
    }
    return pages_at;
}

uint64_t tracedat_write_index(struct strbuf *out, uint64_t start,
                              const struct tracedat_index *index) {
    uint64_t *tables = xcalloc(index->buffer_count + 1, sizeof(*tables)), end = 0;
    /* The first round finds the length of the index, on which the offsets in it depend. */
    for (int round = 0; round < 2; round++) {
        uint64_t pages_at = align_up(start + out->len, index->page_size);
        strbuf_truncate(out, 0);
        tracing_data_write_task_names(out, index->task_names);
        add_value(out, uint32_t, index->cpu_count);
        add_options(out, index, tables);
        if (index->latency_text) {
            add_word(out, TRACEDAT_LATENCY_WORD);
            strbuf_puts(out, index->latency_text);
            end = start + out->len;
        } else {
            end = add_tables(out, start, index, pages_at, tables);
        }
    }
    free(tables);
    return end;
}
