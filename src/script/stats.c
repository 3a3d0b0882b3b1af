/* What a run cost: the kernel's count of skipped firings always, and the rest for --stats. */
#include "script/session.h"

#include "base/escape.h"
#include "sys/file.h"

#include <bpf/bpf.h>
#include <sys/resource.h>

static struct program_cost cost_of(const struct session *s, size_t program) {
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof(info);
    bpf_obj_get_info_by_fd(s->attachments.programs[program], &info, &size);
    return (struct program_cost){info.run_cnt, info.run_time_ns, info.recursion_misses};
}

struct program_cost stats_of_all(const struct session *s) {
    struct program_cost total = {0};
    for (size_t i = 0; i < s->object->programs.len; i++) {
        if (s->object->programs.items[i].kind == PROGRAM_DRIVEN)
            continue;
        struct program_cost cost = cost_of(s, i);
        total.runs += cost.runs;
        total.nanoseconds += cost.nanoseconds;
        total.misses += cost.misses;
    }
    return total;
}

void stats_start(struct session *s) {
    size_t count = s->object->programs.len;
    if (s->options->stats && (s->stats_fd = bpf_enable_stats(BPF_STATS_RUN_TIME)) < 0)
        notice("cannot time the probes, which needs CAP_SYS_ADMIN: %s", strerror(errno));
    s->costs = xcalloc(count, sizeof(*s->costs));
    for (size_t i = 0; i < count; i++)
        if (s->object->programs.items[i].kind != PROGRAM_DRIVEN)
            s->costs[i] = cost_of(s, i);
}

/* A probe that may be for any process says nothing by a miss while it is meant for just one. */
void stats_stop(struct session *s) {
    for (size_t i = 0; i < s->object->programs.len; i++) {
        const struct program *program = &s->object->programs.items[i];
        if (program->kind == PROGRAM_DRIVEN)
            continue;
        struct program_cost now = cost_of(s, i), *cost = &s->costs[i];
        *cost = (struct program_cost){now.runs - cost->runs, now.nanoseconds - cost->nanoseconds,
                                      now.misses - cost->misses};
        s->kernel_misses += program->only_pid || s->compile_options->pid ? 0 : cost->misses;
    }
    close_if_open(s->stats_fd);
    s->stats_fd = -1;
}

static void write_name(struct strbuf *out, const char *name, size_t more) {
    size_t start = out->len;
    escape_text(out, name, strlen(name));
    if (more)
        strbuf_printf(out, " and %zu more", more);
    strbuf_pad(out, start, -52, ' ');
}

static void write_probes(struct session *s, struct strbuf *out) {
    strbuf_printf(out, "\n%-52s %12s %12s\n", "PROBE", "HITS", "NS/HIT");
    for (size_t i = 0; i < s->object->programs.len; i++) {
        const struct program *program = &s->object->programs.items[i];
        struct program_cost cost = s->costs[i];
        write_name(out, program->points.items[0].name, program->points.len - 1);
        strbuf_printf(out, " %12lu", *global_word(&s->kernel, program->hits));
        strbuf_printf(out, cost.runs ? " %12lu\n" : "            -\n",
                      cost.nanoseconds / MAX(cost.runs, 1));
    }
}

static void write_maps(struct session *s, struct strbuf *out) {
    if (s->object->maps.len)
        strbuf_printf(out, "\n%-52s %12s %12s %12s\n", "MAP", "ELEMENTS", "LIMIT", "REFUSED");
    vec_each (map, &s->object->maps) {
        struct snapshot elements;
        struct error ignored;
        store_read(&s->kernel, *map, false, &elements, &ignored);
        write_name(out, (*map)->name, 0);
        strbuf_printf(out, " %12zu %12u %12lu\n",
                      (*map)->is_cell ? MIN(elements.count, 1) : elements.count, (*map)->capacity,
                      refused_updates(s, *map));
        snapshot_free(&elements);
    }
}

static double milliseconds(struct timeval time) {
    return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

void stats_report(struct session *s) {
    struct strbuf text = {0};
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    write_probes(s, &text);
    write_maps(s, &text);
    strbuf_printf(&text, "\nevents lost: %lu\n", control_of(s)->lost_records);
    strbuf_printf(&text, "trowel: %.1f ms user, %.1f ms system, %.1f MB peak memory\n",
                  milliseconds(usage.ru_utime), milliseconds(usage.ru_stime),
                  (double)usage.ru_maxrss / 1024);
    emit_diagnostic(s, &text);
    strbuf_free(&text);
}
