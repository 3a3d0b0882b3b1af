#include "ftrace/sample.h"

#include "harness/test.h"

#include <stdio.h>

static void put(const struct sample *s, struct strbuf *out, uint64_t n, unsigned size) {
    for (unsigned i = 0; i < size; i++)
        strbuf_putc(out, (char)(n >> 8 * (s->big_endian ? size - 1 - i : i)));
}

static void put_text(const struct sample *s, struct strbuf *out, const char *text, unsigned size) {
    put(s, out, strlen(text), size);
    strbuf_puts(out, text);
}

static void put_string(struct strbuf *out, const char *text) {
    strbuf_add(out, text, strlen(text) + 1);
}

static void pad_to(struct strbuf *out, size_t unit) {
    strbuf_repeat(out, 0, align_up(out->len, unit) - out->len);
}

static void end_page(const struct sample *s, struct sample_cpu *cpu) {
    if (!cpu->records.len)
        return;
    put(s, &cpu->pages, cpu->page_time, 8);
    put(s, &cpu->pages, cpu->records.len | (cpu->lost ? 3U << 30 : 0), s->long_size);
    strbuf_add(&cpu->pages, cpu->records.data, cpu->records.len);
    put(s, &cpu->pages, cpu->lost, s->long_size);
    pad_to(&cpu->pages, SAMPLE_PAGE_SIZE);
    cpu->records.len = cpu->lost = 0;
}

static void put_header(const struct sample *s, struct strbuf *out, uint32_t type, uint32_t delta) {
    put(s, out, s->big_endian ? type << 27 | delta : delta << 5 | type, 4);
}

static void add_record(struct sample *s, int cpu_number, uint64_t time, int id, int pid,
                       struct strbuf *fields) {
    struct sample_cpu *cpu = &s->cpus[cpu_number];
    struct strbuf *out = &cpu->records;
    pad_to(fields, 4);
    size_t size = 8 + fields->len;
    if (out->len + size + 48 > SAMPLE_PAGE_SIZE)
        end_page(s, cpu);
    if (!out->len)
        cpu->page_time = cpu->time = time;
    uint64_t delta = time - cpu->time;
    cpu->time = time;
    if (delta >> 27) {
        put_header(s, out, 30, delta % (1 << 27));
        put(s, out, delta >> 27, 4);
        delta = 0;
    }
    put_header(s, out, size <= 112 ? size / 4 : 0, delta);
    if (size > 112)
        put(s, out, size + 4, 4);
    put(s, out, id, 2);
    put(s, out, 0, 2);
    put(s, out, pid, 4);
    strbuf_add(out, fields->data, fields->len);
}

void sample_enter(struct sample *s, int cpu, uint64_t time, int pid, uint64_t function, int depth) {
    struct strbuf fields = {0};
    put(s, &fields, depth, 4);
    put(s, &fields, function, s->long_size);
    add_record(s, cpu, time, SAMPLE_ENTRY, pid, &fields);
}

void sample_exit(struct sample *s, int cpu, uint64_t time, int pid, uint64_t function, int depth,
                 uint64_t duration) {
    struct strbuf fields = {0};
    put(s, &fields, time - duration, 8);
    put(s, &fields, time, 8);
    put(s, &fields, depth, 4);
    put(s, &fields, function, s->long_size);
    add_record(s, cpu, time, SAMPLE_EXIT, pid, &fields);
}

void sample_note(struct sample *s, int cpu, uint64_t time, int pid, int64_t n, const char *text) {
    struct strbuf fields = {0};
    put(s, &fields, (strlen(text) + 1) << 16 | (12 + s->long_size), 4);
    put(s, &fields, n, s->long_size);
    put_string(&fields, text);
    add_record(s, cpu, time, SAMPLE_NOTE, pid, &fields);
}

static void add_kernel_event(struct sample *s, int cpu, uint64_t time, int id, int pid,
                             const int numbers[3]) {
    struct strbuf fields = {0};
    for (int i = 0; i < 3; i++)
        put(s, &fields, numbers[i], 4);
    add_record(s, cpu, time, id, pid, &fields);
    s->has_kernel_events = true;
}

void sample_switch(struct sample *s, int cpu, uint64_t time, int pid, int state, int next_pid) {
    add_kernel_event(s, cpu, time, SAMPLE_SWITCH, pid, (int[3]){pid, state, next_pid});
}

void sample_wake(struct sample *s, int cpu, uint64_t time, int pid, int woken_pid) {
    add_kernel_event(s, cpu, time, SAMPLE_WAKING, pid, (int[3]){woken_pid});
}

void sample_irq(struct sample *s, int cpu, uint64_t time, int pid, uint64_t duration) {
    add_kernel_event(s, cpu, time, SAMPLE_IRQ_ENTRY, pid, (int[3]){9});
    add_kernel_event(s, cpu, time + duration, SAMPLE_IRQ_EXIT, pid, (int[3]){9});
}

void sample_lose(struct sample *s, int cpu, int64_t count) {
    end_page(s, &s->cpus[cpu]);
    s->cpus[cpu].lost = count;
}

static char *field(const char *declaration, unsigned offset, unsigned size, bool is_signed) {
    return xasprintf("\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", declaration, offset, size,
                     is_signed);
}

static void put_format(const struct sample *s, struct strbuf *out, const char *name, int id,
                       const char *fields, const char *print_fmt) {
    put_text(s, out,
             xasprintf("name: %s\nID: %d\nformat:\n%s%s%s%s\n%s\nprint fmt: %s\n", name, id,
                       field("unsigned short common_type", 0, 2, false),
                       field("unsigned char common_flags", 2, 1, false),
                       field("unsigned char common_preempt_count", 3, 1, false),
                       field("int common_pid", 4, 4, true), fields, print_fmt),
             8);
}

static void put_kernel_formats(const struct sample *s, struct strbuf *out) {
    put_string(out, "sched");
    put(s, out, 2, 4);
    put_format(s, out, "sched_switch", SAMPLE_SWITCH,
               xasprintf("%s%s%s", field("int prev_pid", 8, 4, true),
                         field("int prev_state", 12, 4, true), field("int next_pid", 16, 4, true)),
               "\"next=%d\", REC->next_pid");
    put_format(s, out, "sched_waking", SAMPLE_WAKING, field("int pid", 8, 4, true),
               "\"pid=%d\", REC->pid");
    put_string(out, "irq");
    put(s, out, 2, 4);
    for (int i = 0; i < 2; i++)
        put_format(s, out, i ? "irq_handler_exit" : "irq_handler_entry", SAMPLE_IRQ_ENTRY + i,
                   field("int irq", 8, 4, true), "\"irq=%d\", REC->irq");
}

static void put_formats(const struct sample *s, struct strbuf *out) {
    put(s, out, 2, 4);
    put_format(s, out, "funcgraph_entry", SAMPLE_ENTRY,
               xasprintf("%s%s", field("int depth", 8, 4, true),
                         field("unsigned long func", 12, s->long_size, false)),
               "\"--> %ps\", REC->func");
    put_format(s, out, "funcgraph_exit", SAMPLE_EXIT,
               xasprintf("%s%s%s%s", field("u64 calltime", 8, 8, false),
                         field("u64 rettime", 16, 8, false), field("int depth", 24, 4, true),
                         field("unsigned long func", 28, s->long_size, false)),
               "\"<-- %ps\", REC->func");
    put(s, out, s->has_kernel_events ? 3 : 1, 4);
    if (s->has_kernel_events)
        put_kernel_formats(s, out);
    put_string(out, "demo");
    put(s, out, 1, 4);
    put_format(s, out, "note", SAMPLE_NOTE,
               xasprintf("%s%s", field("__data_loc char[] text", 8, 4, false),
                         field("long n", 12, s->long_size, true)),
               "\"n=%ld text=%s\", REC->n, __get_str(text)");
}

void sample_save(struct sample *s, const char *path) {
    struct strbuf out = {0};
    put_string(&out, "\x17\x08\x44tracing6");
    put(s, &out, s->big_endian, 1);
    put(s, &out, s->long_size, 1);
    put(s, &out, SAMPLE_PAGE_SIZE, 4);
    put_string(&out, "header_page");
    put_text(s, &out,
             xasprintf("%s%s%s%s", field(" u64 timestamp", 0, 8, false),
                       field(" local_t commit", 8, s->long_size, true),
                       field(" int overwrite", 8, 1, true),
                       field(" char data", 8 + s->long_size, 4088 - s->long_size, false)),
             8);
    put_string(&out, "header_event");
    put_text(s, &out, "# compressed entry header\n", 8);
    put_formats(s, &out);
    put_text(s, &out, "1000 T outer\n2000 t inner\n3000 t leaf\t[demo]\n4000 T end\n", 4);
    put_text(s, &out, "", 4);
    put_text(s, &out, "7 app\n8 other\n", 8);
    put(s, &out, SAMPLE_CPUS, 4);
    put_string(&out, "flyrecord");
    uint64_t offset = align_up(out.len + 16 * SAMPLE_CPUS, SAMPLE_PAGE_SIZE);
    for (int cpu = 0; cpu < SAMPLE_CPUS; offset += s->cpus[cpu++].pages.len) {
        end_page(s, &s->cpus[cpu]);
        put(s, &out, offset, 8);
        put(s, &out, s->cpus[cpu].pages.len, 8);
    }
    pad_to(&out, SAMPLE_PAGE_SIZE);
    for (int cpu = 0; cpu < SAMPLE_CPUS; cpu++)
        strbuf_add(&out, s->cpus[cpu].pages.data, s->cpus[cpu].pages.len);
    FILE *file = fopen(path, "w");
    expect(file && fwrite(out.data, out.len, 1, file) == 1 && fclose(file) == 0);
}
