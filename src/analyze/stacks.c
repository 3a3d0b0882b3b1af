#include "analyze/stacks.h"

#include "base/strbuf.h"
#include "sym/debug_info.h"
#include "unwind/table.h"

#include <stdio.h>

/* By then a thirtieth of a weight is left, at most. */
enum { MAX_FADINGS = 26 };
enum { UNNAMED_SIZE = 288 };
enum { BYTES_OF_A_CALL = 128 /* about, in a tree */, TRUNK_STEP = 64 };

/* The functions at one address: more than one if calls were inlined there. */
struct site {
    struct module *module; /* or NULL */
    uint64_t place;
    size_t count;
    bool awaits_name; /* a JIT compiler may list its code after it has begun to run it */
    const struct function *functions[];
};

struct stack_table {
    struct machine *machine;
    struct stack_options options;
    struct hashmap names, functions; /* the keys are the names and functions themselves */
    struct hashmap sites;            /* by module and place */
    struct arena site_arena;
    struct hashmap places; /* from a stack, which is the key, to its place in `stacks` plus one */
    counted_stack_vec stacks;
    struct strbuf key;
    struct hashmap trunks; /* the hashes of the stacks' beginnings, at each TRUNK_STEP frames */
    uint64_t calls_added, bytes_added;
};

size_t function_stem_length(const char *name) {
    static const char suffixes[][12] = {".constprop.", ".isra.", ".part.",     ".cold",
                                        ".lto_priv.",  ".llvm.", ".localalias"};
    size_t len = strlen(name);
    for (size_t i = 0; i < ARRAY_LEN(suffixes); i++) {
        const char *found = strstr(name, suffixes[i]);
        len = found ? MIN(len, (size_t)(found - name)) : len;
    }
    return len;
}

struct stack_table *stack_table_new(struct machine *machine, struct stack_options options) {
    struct stack_table *table = xmalloc(sizeof(*table));
    *table = (struct stack_table){machine, options, .sites.arena = &table->site_arena};
    return table;
}

void stack_table_free(struct stack_table *table) {
    if (!table)
        return;
    hashmap_free(&table->names);
    hashmap_free(&table->functions);
    hashmap_free(&table->places);
    hashmap_free(&table->trunks);
    arena_free(&table->site_arena);
    vec_free(&table->stacks);
    strbuf_free(&table->key);
    free(table);
}

static const char *intern(struct stack_table *table, const char *name) {
    size_t known = table->names.len;
    const struct hashmap_entry *entry = hashmap_entry(&table->names, name, strlen(name));
    table->bytes_added += table->names.len > known ? entry->key_len : 0;
    return entry->key;
}

static const struct function *function_of(struct stack_table *table, struct function parts,
                                          const struct source_frame *source) {
    struct function function;
    memset(&function, 0, sizeof(function)); /* its padding is part of the key */
    function.name = intern(table, parts.name);
    function.library = intern(table, parts.library);
    function.kind = parts.kind;
    function.module = parts.module;
    function.place = parts.place;
    if (table->options.with_lines) {
        char line[320];
        snprintf(line, sizeof(line), "%s:%d", source->file ? path_base(source->file) : "??",
                 source->line);
        function.source = intern(table, line);
    }
    return (const struct function *)hashmap_entry(&table->functions, &function, sizeof(function))
        ->key;
}

/* A stripped function goes by where it starts, so that its samples stay together. */
static void make_up_name(const struct named_frame *frame, bool with_library, char *name,
                         struct function *function) {
    const char *library = function->library;
    struct module *module = frame->at.module;
    struct module_symbol range;
    bool has_start =
        module && unwind_function_range(module, frame->at.place - frame->is_return_address, &range);
    uint64_t start = has_start ? range.start : frame->at.place;
    function->name = name;
    if (!with_library) {
        snprintf(name, UNNAMED_SIZE, "0x%016lx", start);
    } else if (has_start && library[0] != '[') {
        snprintf(name, UNNAMED_SIZE, "[%.255s+%#lx]", library, start);
        function->module = module;
        function->place = start;
    } else {
        snprintf(name, UNNAMED_SIZE, library[0] == '[' ? "%.255s" : "[%.255s]", library);
    }
}

static struct site *describe(struct stack_table *table, const struct named_frame *frame) {
    struct source_frame sources[MAX_INLINED] = {0};
    const struct stack_options *options = &table->options;
    size_t found = options->with_inlined || options->with_lines ? frame_sources(frame, sources) : 0;
    size_t count = options->with_inlined ? MAX(found, 1) : 1;
    struct site *site = arena_alloc(&table->site_arena, sizeof(*site) + count * sizeof(void *));
    *site = (struct site){frame->at.module, frame->at.place, count,
                          frame->kind == FRAME_JIT && !frame->at.symbol.name};

    struct function real = {frame->at.symbol.name, path_base(frame->path), .kind = frame->kind};
    char unnamed[UNNAMED_SIZE];
    if (!real.name)
        make_up_name(frame, options->unnamed_as_library, unnamed, &real);
    for (size_t i = 0; i + 1 < count; i++) {
        struct function inlined = {sources[i].function ? sources[i].function : "??", real.library,
                                   .kind = FRAME_INLINED};
        site->functions[i] = function_of(table, inlined, &sources[i]);
    }
    site->functions[count - 1] = function_of(table, real, &sources[count - 1]);
    return site;
}

static const struct site *site_of(struct stack_table *table, const struct sample *sample,
                                  size_t frame) {
    uint64_t address = sample->frames[frame] - sample_frame_is_return_address(sample, frame);
    const struct mapping *mapping =
        frame < sample->kernel_frame_count
            ? NULL
            : processes_mapping(machine_processes(table->machine), sample->pid, address);
    uint64_t key[] = {mapping ? (uintptr_t)mapping->module : frame < sample->kernel_frame_count,
                      mapping ? address - mapping->start + mapping->place : address};
    struct site *site = hashmap_get(&table->sites, key, sizeof(key));
    if (site && !site->awaits_name)
        return site;
    struct named_frame named = machine_name_frame(table->machine, sample, frame);
    if (!site || named.at.symbol.name) {
        site = describe(table, &named);
        hashmap_entry(&table->sites, key, sizeof(key))->value = site;
    }
    return site;
}

/* At most how many nodes a stack adds to a tree of all of them. */
static size_t new_calls(struct stack_table *table, const struct stack *stack) {
    uint64_t trunk[] = {(uintptr_t)stack->thread_name, stack->tid, 0};
    size_t known = table->trunks.len, left = stack->count;
    for (; left >= TRUNK_STEP; left -= TRUNK_STEP) {
        trunk[2] = hash_bytes(&stack->frames[left - TRUNK_STEP], TRUNK_STEP * sizeof(void *));
        trunk[0] = hash_bytes(trunk, sizeof(trunk));
        hashmap_put_u64(&table->trunks, trunk[0], table);
    }
    return left + TRUNK_STEP * (table->trunks.len - known);
}

/* Counts a sample towards the stack that is in the table's key. */
static const struct stack *count_key(struct stack_table *table, const struct sample *sample) {
    struct strbuf *key = &table->key;
    ((struct stack *)key->data)->count = (key->len - sizeof(struct stack)) / sizeof(void *);
    struct hashmap_entry *entry = hashmap_entry(&table->places, key->data, key->len);
    if (!entry->number) {
        vec_push(&table->stacks, (struct counted_stack){(const struct stack *)entry->key});
        entry->number = table->stacks.len;
        table->bytes_added += key->len;
        table->calls_added += new_calls(table, (const struct stack *)entry->key);
    }
    struct counted_stack *counted = &table->stacks.items[entry->number - 1];
    weight_add(&counted->weight, (struct weight){1, sample->period});
    counted->fadings = 0;
    return counted->stack;
}

static void count_instruction(struct stack_table *table, const struct sample *sample,
                              struct stack *head) {
    const struct site *site = site_of(table, sample, 0);
    if (!site->module)
        return;
    head->module = site->module;
    head->place = site->place;
    head->detail = NULL;
    strbuf_truncate(&table->key, 0);
    strbuf_add(&table->key, head, sizeof(*head));
    strbuf_add(&table->key, &site->functions[site->count - 1], sizeof(void *));
    count_key(table, sample);
}

const struct stack *stack_table_add(struct stack_table *table, const struct sample *sample,
                                    const char *detail) {
    const struct stack_options *options = &table->options;
    struct stack head = {
        .thread_name = intern(table, machine_thread_name(table->machine, sample)),
        .detail = detail ? intern(table, detail) : NULL,
        .event = sample->event,
        .pid = options->by_process || options->by_thread ? sample->pid : 0,
        .tid = options->by_thread ? sample->tid : 0,
        .cpu = options->by_cpu ? sample->cpu : 0,
        .is_cut = sample->is_cut && !options->leaves_only,
    };
    struct strbuf *key = &table->key;
    strbuf_truncate(key, 0);
    strbuf_add(key, &head, sizeof(head));
    for (size_t i = 0; i < (options->leaves_only ? 1 : sample->frame_count); i++) {
        const struct site *site = site_of(table, sample, i);
        strbuf_add(key, site->functions, site->count * sizeof(void *));
    }
    const struct stack *stack = count_key(table, sample);
    if (options->with_instructions)
        count_instruction(table, sample, &head);
    return stack;
}

const counted_stack_vec *stack_table_stacks(const struct stack_table *table) {
    return &table->stacks;
}

uint64_t stack_table_calls(const struct stack_table *table) {
    return table->calls_added + table->bytes_added / BYTES_OF_A_CALL;
}

/* Removes the entries whose keys' addresses are not in `used`. */
static void sweep(struct hashmap *map, const struct hashmap *used) {
    VEC(struct hashmap_entry) unused = {0};
    hashmap_each (entry, map)
        if (!hashmap_get_u64(used, (uintptr_t)entry->key))
            vec_push(&unused, *entry);
    vec_each (entry, &unused)
        hashmap_remove(map, entry->key, entry->key_len);
    vec_free(&unused);
}

static void forget_unused(struct stack_table *table) {
    struct arena arena = {0};
    struct hashmap used = {.arena = &arena};
    vec_each (counted, &table->stacks) {
        if (counted->stack->module)
            counted->stack->module->is_used = true;
        hashmap_put_u64(&used, (uintptr_t)counted->stack->thread_name, table);
        hashmap_put_u64(&used, (uintptr_t)counted->stack->detail, table);
        for (size_t i = 0; i < counted->stack->count; i++) {
            const struct function *function = counted->stack->frames[i];
            if (hashmap_get_u64(&used, (uintptr_t)function))
                continue;
            const void *parts[] = {function, function->name, function->library, function->source};
            for (size_t k = 0; k < ARRAY_LEN(parts); k++)
                hashmap_put_u64(&used, (uintptr_t)parts[k], table);
        }
    }
    sweep(&table->functions, &used);
    sweep(&table->names, &used);
    arena_free(&arena);
    hashmap_free(&table->trunks);
    arena_free(&table->site_arena);
    table->sites = (struct hashmap){.arena = &table->site_arena};
    processes_forget_ended(machine_processes(table->machine));
}

void stack_table_fade(struct stack_table *table, unsigned eighths) {
    vec_each (counted, &table->stacks) {
        counted->weight.period = counted->weight.period / 8 * eighths;
        counted->fadings++;
    }
}

void stack_table_sweep(struct stack_table *table) {
    size_t kept = 0;
    vec_each (counted, &table->stacks) {
        const struct stack *stack = counted->stack;
        size_t size = sizeof(*stack) + stack->count * sizeof(void *);
        if (!counted->weight.period || counted->fadings > MAX_FADINGS) {
            hashmap_remove(&table->places, stack, size);
            continue;
        }
        table->stacks.items[kept++] = *counted;
        hashmap_entry(&table->places, stack, size)->number = kept;
    }
    table->stacks.len = kept;
    forget_unused(table);
}

static uint32_t profile_frame_of(const struct function *function, struct profile *profile) {
    const char *name =
        function->module ? module_symbol_at(function->module, function->place).name : NULL;
    name = name ? name : function->name;
    return profile_frame(profile, name, strlen(name), function->kind);
}

static uint32_t profile_node_of(const struct stack *stack, struct hashmap *frame_ids,
                                struct profile *profile) {
    uint32_t node = profile_child(profile, PROFILE_ROOT,
                                  profile_thread(profile, stack->thread_name, stack->tid));
    if (stack->is_cut)
        node = profile_child(
            profile, node,
            profile_frame(profile, CUT_STACK_LABEL, strlen(CUT_STACK_LABEL), FRAME_LABEL));
    for (size_t i = stack->count; i-- > 0;) {
        const struct function *function = stack->frames[i];
        struct hashmap_entry *id = hashmap_entry(frame_ids, &function, sizeof(function));
        if (!id->number)
            id->number = 1 + profile_frame_of(function, profile);
        node = profile_child(profile, node, id->number - 1);
    }
    return node;
}

void stack_table_to_profile(const struct stack_table *table, uint32_t event, uint64_t unit,
                            struct profile *profile) {
    struct hashmap frame_ids = {0};
    vec_each (counted, &table->stacks)
        if (counted->stack->event == event)
            profile_add(profile, profile_node_of(counted->stack, &frame_ids, profile),
                        unit ? (counted->weight.period + unit / 2) / unit
                             : counted->weight.samples);
    hashmap_free(&frame_ids);
}
