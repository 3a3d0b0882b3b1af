#include "perf/describe.h"

#include "base/escape.h"
#include "sym/kernel.h"
#include "sys/clock.h"
#include "sys/output.h"

#include <sys/stat.h>

static void put_text(struct strbuf *out, const char *text) {
    escape_text(out, text, strlen(text));
}

static void put_bits(struct strbuf *out, uint64_t bits, const char *names) {
    for (bool first = true; *names; bits >>= 1) {
        size_t len = strcspn(names, " ");
        if (bits & 1)
            strbuf_printf(out, "%s%.*s", first ? "" : "|", (int)len, names);
        first &= !(bits & 1);
        names += len + (names[len] == ' ');
    }
}

/* `is` goes between a field's name and its value. Fields that are zero are left out. */
static void put_attributes(struct strbuf *out, const struct perf_event_attr *attr, const char *is) {
#define FIELD(name, format)                                                                        \
    if (attr->name)                                                                                \
    strbuf_printf(out, ", " #name "%s" format, is, (unsigned long long)attr->name)
#define FLAG(name) FIELD(name, "%llu")
    strbuf_printf(out, "type%s%u, size%s%u", is, attr->type, is, attr->size);
    FIELD(config, "%#llx");
    strbuf_printf(out, ", { sample_period, sample_freq }%s%llu, sample_type%s", is,
                  attr->sample_period, is);
    put_bits(out, attr->sample_type,
             "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
             "STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "
             "DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT");
    if (attr->read_format)
        strbuf_printf(out, ", read_format%s", is);
    put_bits(out, attr->read_format, "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST");
    // clang-format off
    FLAG(disabled); FLAG(inherit); FLAG(pinned); FLAG(exclusive); FLAG(exclude_user);
    FLAG(exclude_kernel); FLAG(exclude_hv); FLAG(exclude_idle); FLAG(mmap); FLAG(comm); FLAG(freq);
    FLAG(enable_on_exec); FLAG(task); FLAG(precise_ip); FLAG(mmap_data); FLAG(sample_id_all);
    FLAG(exclude_host); FLAG(exclude_guest); FLAG(exclude_callchain_kernel);
    FLAG(exclude_callchain_user); FLAG(mmap2); FLAG(comm_exec); FLAG(use_clockid);
    FLAG(context_switch); FLAG(namespaces); FLAG(ksymbol); FLAG(bpf_event); FLAG(build_id);
    FIELD(config1, "%#llx"); FIELD(config2, "%#llx"); FIELD(branch_sample_type, "%#llx");
    FIELD(sample_regs_user, "%#llx"); FLAG(sample_stack_user); FLAG(clockid);
    // clang-format on
}

static void put_string_feature(struct strbuf *out, const char *title, struct cursor c) {
    if (!c.size)
        return;
    strbuf_printf(out, "# %s : ", title);
    put_text(out, feature_string(&c));
    strbuf_putc(out, '\n');
}

static void put_machine(struct strbuf *out, const struct cursor *features) {
    put_string_feature(out, "hostname", features[FEATURE_HOSTNAME]);
    put_string_feature(out, "os release", features[FEATURE_OS_RELEASE]);
    put_string_feature(out, "perf version", features[FEATURE_VERSION]);
    put_string_feature(out, "arch", features[FEATURE_ARCH]);
    struct cursor c = features[FEATURE_CPU_COUNT];
    uint32_t available = cursor_u32(&c), online = cursor_u32(&c);
    if (!c.overrun)
        strbuf_printf(out, "# nrcpus online : %u\n# nrcpus avail : %u\n", online, available);
    put_string_feature(out, "cpudesc", features[FEATURE_CPU_NAME]);
    c = features[FEATURE_MEMORY];
    if (c.size)
        strbuf_printf(out, "# total memory : %lu kB\n", cursor_u64(&c));
    c = features[FEATURE_COMMAND_LINE];
    strbuf_puts(out, "# cmdline :");
    for (uint32_t count = cursor_u32(&c); count-- && cursor_left(&c) && !c.overrun;) {
        strbuf_putc(out, ' ');
        put_text(out, feature_string(&c));
    }
    strbuf_putc(out, '\n');
}

void describe_header(const struct recording *recording, struct strbuf *out) {
    const struct perfdata *file = &recording->file;
    struct stat info;
    char date[32];
    strbuf_puts(out, "# ========\n");
    if (fstat(file->in->fd, &info) == 0 && ctime_r(&info.st_mtime, date))
        strbuf_printf(out, "# captured on    : %s", date);
    if (!file->is_pipe)
        strbuf_printf(out, "# data offset    : %lu\n# data size      : %lu\n",
                      file->header.data.offset, file->header.data.size);
    put_machine(out, file->features);
    vec_each (event, &file->events) {
        strbuf_puts(out, "# event : name = ");
        put_text(out, event->name);
        strbuf_puts(out, ", ");
        put_attributes(out, &event->attr, " = ");
        strbuf_putc(out, '\n');
    }
    struct cursor c = file->features[FEATURE_SAMPLE_TIMES];
    double first = (double)cursor_u64(&c) / NS_PER_SEC, last = (double)cursor_u64(&c) / NS_PER_SEC;
    if (!c.overrun)
        strbuf_printf(out,
                      "# time of first sample : %.6f\n# time of last sample : %.6f\n"
                      "# sample duration : %10.3f ms\n",
                      first, last, (last - first) * 1000);
    strbuf_puts(out, "# ========\n#\n");
}

int describe_events(const struct reading_options *options, enum event_detail detail,
                    struct error *err) {
    struct recording recording;
    struct output out = output_stdout();
    int status = !recording_open(&recording, options, NULL, err);
    vec_each (event, &recording.file.events) {
        if (status)
            break;
        put_text(&out.buf, event->name);
        strbuf_puts(&out.buf, detail == EVENT_NAMES ? "" : ": ");
        if (detail == EVENT_RATES)
            strbuf_printf(&out.buf, "sample_%s=%llu", event->attr.freq ? "freq" : "period",
                          event->attr.sample_period);
        else if (detail == EVENT_ATTRIBUTES)
            put_attributes(&out.buf, &event->attr, ": ");
        strbuf_putc(&out.buf, '\n');
    }
    if (!status && !recording_conclude(&recording, err))
        status = STATUS_DAMAGED;
    recording_close(&recording);
    return output_close(&out, err) ? status : 1;
}

static int print_build(const struct build_id *id, const char *what, struct error *err) {
    char hex[BUILD_ID_TEXT];
    if (!id->size)
        return !fail(err, 0, NULL, "%s has no build id", what);
    struct output out = output_stdout();
    strbuf_printf(&out.buf, "%s\n", build_id_text(id, hex));
    return !output_close(&out, err);
}

int describe_running_kernel(struct error *err) {
    struct build_id id = kernel_build_id();
    return print_build(&id, "the running kernel", err);
}

struct build_list {
    struct machine *machine;
    struct hashmap lines; /* to list each once */
    struct output out;
};

static void mark_sampled(void *context, const struct sample *sample) {
    struct processes *processes = machine_processes(((struct build_list *)context)->machine);
    if (sample->kernel_frame_count)
        processes_modules(processes)->list.items[0]->is_sampled = true;
    for (size_t i = sample->kernel_frame_count; i < sample->frame_count; i++) {
        const struct mapping *mapping =
            processes_mapping(processes, sample->pid, sample->frames[i]);
        if (mapping)
            mapping->module->is_sampled = true;
    }
}

static void list_build(struct build_list *list, const struct build_id *id, const char *path) {
    struct strbuf line = {0};
    char hex[BUILD_ID_TEXT];
    strbuf_printf(&line, "%-40s ", build_id_text(id, hex));
    put_text(&line, path);
    if (id->size && !hashmap_entry(&list->lines, line.data, line.len)->number++)
        strbuf_printf(&list->out.buf, "%s\n", line.data);
    strbuf_free(&line);
}

static void list_builds(struct recording *recording, bool only_sampled, struct build_list *list) {
    list->machine = recording->machine;
    recording_read(recording, &(struct recording_visitor){mark_sampled, .context = list});
    struct hashmap sampled = {0};
    const struct module_set *modules = machine_modules(recording->machine);
    vec_each (module, &modules->list)
        if ((*module)->is_sampled)
            hashmap_put_str(&sampled, (*module)->id.path, *module);
    vec_each (file, &recording->file.files)
        if (!only_sampled || hashmap_get_str(&sampled, file->path))
            list_build(list, &file->build_id, file->path);
    vec_each (module, &modules->list)
        if ((*module)->is_sampled)
            list_build(list, &(*module)->id.build_id, (*module)->id.path);
    hashmap_free(&sampled);
    hashmap_free(&list->lines);
}

int describe_builds(const struct reading_options *options, bool only_sampled, struct error *err) {
    struct error not_elf;
    struct elf_file *elf = options->path ? elf_open(options->path, &not_elf) : NULL;
    if (elf) {
        int status = print_build(elf_build_id(elf), options->path, err);
        elf_close(elf);
        return status;
    }
    struct recording recording;
    struct build_list list = {.out = output_stdout()};
    int status = !recording_open(&recording, options, NULL, err);
    if (!status) {
        list_builds(&recording, only_sampled, &list);
        recording.totals = (struct sample_totals){0}; /* they have no bearing on this list */
        status = recording_conclude(&recording, err) ? 0 : STATUS_DAMAGED;
    }
    recording_close(&recording);
    return output_close(&list.out, err) ? status : 1;
}
