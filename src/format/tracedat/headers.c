/* Finds the parts of a trace.dat. Version 6 is one sequence; version 7 is a set of sections that a
 * chain of option lists points to. */
#include "format/tracedat/layout.h"
#include "format/tracedat/reader.h"

enum {
    MAX_REGIONS = 65536,
    MAX_SECTION_SIZE = 64 << 20, /* unpacked; also the most for all of them together */
    MAX_OPTIONS_SIZE = 32 << 20, /* in version 6 */
    MAX_OPTION_LISTS = 4096,
    MAX_INSTANCES = 4096,
    SECTION_IS_COMPRESSED = 1,
};

#define SECTION_LIMIT "64 MB of description"

static struct cursor cursor_at(const struct tracedat *file, uint64_t offset) {
    struct cursor c = {file->whole.data, file->whole.size, .swap = file->data->swap};
    cursor_seek(&c, offset);
    return c;
}

static const char *text_of(struct tracedat *file, struct cursor text) {
    return text.size ? arena_copy(&file->data->arena, text.data, text.size) : "";
}

static void add_cpu(struct tracedat *file, struct tracedat_region region) {
    region.file = file;
    if (file->cpus.len == MAX_REGIONS || region.page_size < 64)
        tracedat_note_damage(file, region.offset);
    else if (region.size)
        vec_push(&file->cpus, region);
}

/* CPUs that share their bytes would make a small file take for ever. False ends the list. */
static bool add_listed_cpu(struct tracedat *file, struct tracedat_region region) {
    if (++file->listed_cpus > MAX_REGIONS)
        return tracedat_exceeds(file, "65,536 CPUs");
    uint64_t left = file->whole.size - MIN(region.offset, file->whole.size);
    if (file->listed_size + MIN(region.size, left) > 2 * file->whole.size) {
        tracedat_note_damage(file, region.offset);
        return true;
    }
    file->listed_size += MIN(region.size, left);
    add_cpu(file, region);
    return true;
}

/* The name in brackets in a copy of trace_clock. */
static void set_clock(struct tracedat *file, const char *text) {
    const char *name = strchr(text, '[');
    if (name)
        file->clock = arena_copy(&file->data->arena, name + 1, strcspn(name + 1, "]"));
}

static void read_common_option(struct tracedat *file, unsigned id, struct cursor body) {
    switch (id) {
    case TRACEDAT_DATE:
        file->scale.offset += strtoull(text_of(file, body), NULL, 0) * 1000;
        break;
    case TRACEDAT_OFFSET:
        file->scale.offset += strtoull(text_of(file, body), NULL, 0);
        break;
    case TRACEDAT_CPU_STATS:
        strbuf_printf(&file->stats, "%s\n", text_of(file, body));
        break;
    case TRACEDAT_CLOCK:
        set_clock(file, text_of(file, body));
        break;
    case TRACEDAT_UNAME:
        file->uname = text_of(file, body);
        break;
    case TRACEDAT_CPU_COUNT:
        file->cpu_count = cursor_u32(&body);
        break;
    case TRACEDAT_TSC_SCALE:
        file->scale.multiplier = cursor_u32(&body);
        file->scale.shift = cursor_u32(&body);
        break;
    default: /* the format asks readers to skip what they do not know */
        break;
    }
}

/* The parts of the description. Each takes several times its size in memory. */

static const struct {
    uint32_t size;
    char name[28];
} part_limits[TRACING_PART_COUNT] = {
    [TRACING_HEADERS] = {1 << 20, "1 MB of page layout"},
    [TRACING_FTRACE_FORMATS] = {1 << 20, "1 MB of tracers' formats"},
    [TRACING_EVENT_FORMATS] = {32 << 20, "32 MB of event formats"},
    [TRACING_KALLSYMS] = {MAX_SECTION_SIZE, "64 MB of kernel symbols"},
    [TRACING_PRINTK] = {2 << 20, "2 MB of constant strings"},
    [TRACING_TASK_NAMES] = {32 << 20, "32 MB of task names"},
};

static bool has_too_many_names(struct cursor text) {
    size_t lines = 0;
    for (size_t i = 0; i < text.size; i++)
        lines += text.data[i] == '\n';
    return lines > TRACEDAT_MAX_TASK_NAMES;
}

/* A text has its length before it, so one that is past its limit can be stepped over. */
static void read_text_part(struct tracedat *file, enum tracing_part part, struct cursor *c) {
    struct cursor after = *c;
    bool is_names = part == TRACING_TASK_NAMES;
    struct cursor text = cursor_part(&after, is_names ? cursor_u64(&after) : cursor_u32(&after));
    if (text.size > part_limits[part].size)
        tracedat_exceeds(file, part_limits[part].name);
    else if (is_names && has_too_many_names(text))
        tracedat_exceeds(file, "1,048,576 task names");
    else
        tracing_data_read_part(file->data, part, c);
    *c = after;
}

/* False if the limit kept us from the part's end. Then, as after damage, the cursor has overrun. */
static bool read_part(struct tracedat *file, enum tracing_part part, struct cursor *c) {
    if (part >= TRACING_KALLSYMS) {
        read_text_part(file, part, c);
        return true;
    }
    size_t size = c->size;
    c->size = MIN(size, c->pos + part_limits[part].size);
    tracing_data_read_part(file->data, part, c);
    bool fits = !c->overrun || c->size == size || tracedat_exceeds(file, part_limits[part].name);
    c->size = size;
    return fits;
}

/* Version 6. */

static void read_v6_buffer(struct tracedat *file, const char *instance, struct cursor *c) {
    const char *word = cursor_string(c);
    if (streq(word, TRACEDAT_LATENCY_WORD)) {
        vec_push(&file->latency_texts,
                 (struct tracedat_region){file, instance, 0, 1, c->pos, cursor_left(c)});
        return;
    }
    c->overrun |= !streq(word, TRACEDAT_PAGES_WORD);
    for (uint32_t cpu = 0; cpu < file->cpu_count && !c->overrun; cpu++) {
        uint64_t offset = cursor_u64(c), size = cursor_u64(c);
        if (!add_listed_cpu(file, (struct tracedat_region){file, instance, cpu,
                                                           file->data->page_size, offset, size}))
            return;
    }
    if (c->overrun)
        tracedat_note_damage(file, c->pos);
}

static bool read_v6_description(struct tracedat *file, struct cursor *c, struct error *err) {
    for (enum tracing_part part = 0; part < TRACING_PART_COUNT && !c->overrun; part++)
        if (!read_part(file, part, c))
            return fail(err, 0, NULL, "%s is damaged at byte %zu, or past the limit of %s",
                        file->path, c->pos, part_limits[part].name);
    file->data->kallsyms.mapped = true;
    return !c->overrun ||
           fail(err, 0, NULL,
                "cannot read %s: the description of the events is damaged or cut short at byte %zu",
                file->path, c->pos);
}

static void read_v6_rest(struct tracedat *file, struct cursor *c) {
    file->cpu_count = cursor_u32(c);
    VEC(struct cursor) instances = {0};
    bool has_clock = false;
    struct cursor options = *c;
    if (streq(cursor_string(&options), TRACEDAT_OPTIONS_WORD)) {
        for (unsigned id; (id = cursor_u16(&options)) != TRACEDAT_DONE;) {
            struct cursor body = cursor_part(&options, cursor_u32(&options));
            if (options.pos - c->pos > MAX_OPTIONS_SIZE) {
                tracedat_exceeds(file, "32 MB of options");
                options.overrun = true;
                break;
            }
            has_clock |= id == TRACEDAT_CLOCK;
            if (id == TRACEDAT_BUFFER &&
                (instances.len < MAX_INSTANCES || tracedat_exceeds(file, "4,096 instances")))
                vec_push(&instances, body);
            read_common_option(file, id, body);
        }
        *c = options;
    }
    read_v6_buffer(file, "", c);
    if (has_clock && !file->latency_texts.len) {
        struct cursor clocks = cursor_part(c, cursor_u64(c));
        if (clocks.size < 4096)
            set_clock(file, text_of(file, clocks));
    }
    vec_each (body, &instances) {
        struct cursor buffer = cursor_at(file, cursor_u64(body));
        read_v6_buffer(file, cursor_string(body), &buffer);
    }
    vec_free(&instances);
}

/* Version 7. */

struct section {
    unsigned id;
    bool compressed, overrun;
    uint64_t start, size; /* of what follows its header */
};

static struct section section_at(const struct tracedat *file, uint64_t offset) {
    struct cursor c = cursor_at(file, offset);
    struct section section = {.id = cursor_u16(&c)};
    section.compressed = cursor_u16(&c) & SECTION_IS_COMPRESSED;
    cursor_u32(&c); /* its description */
    section.size = cursor_u64(&c);
    section.start = c.pos;
    section.overrun = c.overrun;
    return section;
}

static bool section_content(struct tracedat *file, uint64_t offset, unsigned id,
                            struct packed *out) {
    struct section section = section_at(file, offset);
    struct cursor c = cursor_at(file, section.start);
    *out = (struct packed){.size = section.size, .raw_size = section.size, .mapped = true};
    if (section.compressed) {
        out->compression = file->compression;
        out->size = cursor_u32(&c);
        out->raw_size = cursor_u32(&c);
    }
    out->bytes = cursor_take(&c, out->size);
    return !section.overrun && section.id == id && out->bytes &&
           section.compressed == (out->compression != COMPRESSION_NONE) &&
           (out->raw_size <= MAX_SECTION_SIZE || tracedat_exceeds(file, SECTION_LIMIT));
}

/* Gives a cursor that has overrun if the section is damaged. */
static struct cursor unpack_section(struct tracedat *file, uint64_t offset, unsigned id) {
    struct cursor damaged = {.overrun = true};
    struct packed packed;
    if (!section_content(file, offset, id, &packed))
        return damaged;
    if ((file->unpacked_size += packed.raw_size) > MAX_SECTION_SIZE) {
        tracedat_exceeds(file, SECTION_LIMIT);
        return damaged;
    }
    if (packed.compression == COMPRESSION_NONE)
        return (struct cursor){packed.bytes, packed.size, .swap = file->data->swap};
    uint8_t *raw = arena_alloc(&file->data->arena, packed.raw_size);
    return packed_unpack(&packed, raw)
               ? (struct cursor){raw, packed.raw_size, .swap = file->data->swap}
               : damaged;
}

static void read_v7_part(struct tracedat *file, unsigned id, uint64_t offset) {
    enum tracing_part part = id - TRACEDAT_FIRST_PART;
    struct packed packed;
    if (part == TRACING_KALLSYMS && section_content(file, offset, id, &packed) &&
        packed.compression != COMPRESSION_NONE) {
        packed.skipped = sizeof(uint32_t); /* its length */
        file->data->kallsyms = packed;     /* unpacked on first use */
        return;
    }
    struct cursor c = unpack_section(file, offset, id);
    read_part(file, part, &c);
    file->data->kallsyms.mapped = true;
    if (c.overrun)
        tracedat_note_damage(file, offset);
}

static void read_v7_buffer(struct tracedat *file, unsigned id, struct cursor *body) {
    struct section section = section_at(file, cursor_u64(body));
    struct tracedat_region region = {file, cursor_string(body), .page_size = 1,
                                     .compressed = section.compressed};
    const char *clock = cursor_string(body);
    if (!*file->clock)
        file->clock = clock;
    body->overrun |= section.overrun || (section.compressed && !file->compression);
    if (id == TRACEDAT_LATENCY_TEXT && !body->overrun) {
        region.offset = section.start;
        region.size = section.size;
        if (file->latency_texts.len < MAX_INSTANCES || tracedat_exceeds(file, "4,096 instances"))
            vec_push(&file->latency_texts, region);
        return;
    }
    region.page_size = cursor_u32(body);
    for (uint32_t count = cursor_u32(body); count && !body->overrun; count--) {
        region.cpu = cursor_u32(body);
        region.offset = cursor_u64(body);
        region.size = cursor_u64(body);
        if (!add_listed_cpu(file, region))
            return;
    }
}

static bool is_part(unsigned id) {
    return id >= TRACEDAT_FIRST_PART && id < TRACEDAT_FIRST_PART + TRACING_PART_COUNT;
}

/* Reads one list of options and sets *offset to the next. `parts` collects where each one is. */
static bool read_v7_options(struct tracedat *file, uint64_t *offset, uint64_t *parts) {
    struct cursor c = unpack_section(file, *offset, TRACEDAT_DONE);
    while (true) {
        unsigned id = cursor_u16(&c);
        struct cursor body = cursor_part(&c, cursor_u32(&c));
        uint64_t here = *offset;
        if (id == TRACEDAT_DONE && !body.overrun) {
            *offset = cursor_u64(&body);
            return !*offset || *offset > here;
        }
        if (id == TRACEDAT_BUFFER || id == TRACEDAT_LATENCY_TEXT)
            read_v7_buffer(file, id, &body);
        else if (is_part(id))
            parts[id - TRACEDAT_FIRST_PART] = cursor_u64(&body);
        else
            read_common_option(file, id, body);
        if (body.overrun)
            return false;
    }
}

/* The list of CPUs comes last, so a file that is cut has lost it. Their data begins on page
 * boundaries, and when compressed it also tells where it ends. */
static void salvage_cpus(struct tracedat *file, const struct section *section) {
    struct tracedat_region region = {file, "", .page_size = file->data->page_size,
                                     .compressed = section->compressed && file->compression};
    struct cursor c = cursor_at(file, section->start);
    c.size = section->size && section->size < cursor_left(&c) ? c.pos + section->size : c.size;
    for (; !c.overrun && file->cpus.len < MAX_REGIONS; region.cpu++) {
        cursor_seek(&c, align_up(c.pos, region.page_size));
        region.offset = c.pos;
        region.size = c.overrun ? 0 : cursor_left(&c);
        add_cpu(file, region);
        if (!region.compressed)
            break;
        for (uint32_t chunks = cursor_u32(&c); chunks && !c.overrun; chunks--)
            cursor_take(&c, 4 + (uint64_t)cursor_u32(&c));
    }
}

static void salvage_sections(struct tracedat *file, uint64_t offset, uint64_t *parts) {
    bool has_cpus = file->cpus.len;
    for (struct section section; !(section = section_at(file, offset)).overrun;) {
        if (is_part(section.id))
            parts[section.id - TRACEDAT_FIRST_PART] = offset;
        if (section.id == TRACEDAT_BUFFER && !has_cpus)
            salvage_cpus(file, &section);
        if (section.size > file->whole.size)
            break;
        offset = section.start + section.size;
    }
    if (!has_cpus && file->cpus.len)
        notice("%s has lost its list of CPUs: their numbers are guessed", file->path);
}

static bool read_v7(struct tracedat *file, struct cursor *c, struct error *err) {
    const char *compression = cursor_string(c);
    cursor_string(c); /* its version */
    uint64_t offset = cursor_u64(c), parts[TRACING_PART_COUNT] = {0};
    if (streq(compression, "zstd"))
        file->compression = COMPRESSION_ZSTD;
    else if (streq(compression, "zlib"))
        file->compression = COMPRESSION_ZLIB;
    else if (!streq(compression, "none") && !c->overrun)
        return fail(err, 0, "zstd and zlib are understood", "%s is compressed with '%.40s'",
                    file->path, compression);
    bool ok = !c->overrun && offset;
    for (int lists = 0; ok && offset; lists++)
        ok = (lists < MAX_OPTION_LISTS || tracedat_exceeds(file, "4,096 lists of options")) &&
             read_v7_options(file, &offset, parts);
    if (!ok) {
        tracedat_note_damage(file, offset ? offset : file->whole.size);
        salvage_sections(file, c->pos, parts);
    }
    for (unsigned part = 0; part < TRACING_PART_COUNT; part++)
        if (parts[part])
            read_v7_part(file, TRACEDAT_FIRST_PART + part, parts[part]);
    return true;
}

bool tracedat_read_headers(struct tracedat *file, struct error *err) {
    struct cursor c = file->whole, ahead = c;
    cursor_take(&ahead, strlen(TRACING_MAGIC));
    const char *version = cursor_string(&ahead);
    bool is_v7 = streq(version, "7");
    if (!is_v7 && !streq(version, "6") && !ahead.overrun)
        return fail(err, 0, "versions 6 and 7 are understood", "%s has file version '%.20s'",
                    file->path, version);
    struct error cause;
    file->data = tracing_data_read_start(&c, &cause);
    if (!file->data)
        return fail(err, 0, NULL, "cannot read %s: %s", file->path, cause.what);
    if (is_v7)
        return read_v7(file, &c, err);
    if (!read_v6_description(file, &c, err))
        return false;
    read_v6_rest(file, &c);
    return true;
}
