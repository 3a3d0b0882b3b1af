#include "analyze/annotation.h"

#include "arch/disassemble.h"
#include "arch/frames.h"
#include "sym/demangle.h"
#include "unwind/table.h"

enum { MAX_FUNCTION_SIZE = 4 << 20, TAB_WIDTH = 4 };

/* Samples by function */

static struct sampled_function function_around(struct machine *machine, const struct stack *stack) {
    struct module_symbol symbol = machine_symbol_at(machine, stack->module, stack->place);
    if (!symbol.name && !unwind_function_range(stack->module, stack->place, &symbol))
        symbol.start = stack->place;
    return (struct sampled_function){stack->frames[0], stack->module, symbol.mangled, symbol.start,
                                     symbol.size};
}

static int compare_functions(const void *a, const void *b) {
    const struct sampled_function *x = *(void *const *)a, *y = *(void *const *)b;
    int order = COMPARE(y->weight.period, x->weight.period);
    return order ? order : COMPARE(x->start, y->start);
}

static int compare_offsets(const void *a, const void *b) {
    const struct instruction_weight *x = a, *y = b;
    return COMPARE(x->offset, y->offset);
}

sampled_function_vec sampled_functions(struct machine *machine, const counted_stack_vec *stacks,
                                       const struct hotspot_query *query, struct arena *arena) {
    sampled_function_vec all = {0};
    struct hashmap by_start = {.arena = arena};
    vec_each (counted, stacks) {
        const struct stack *stack = counted->stack;
        if (!stack->module || stack->event != query->event ||
            !hotspot_filter_passes(&query->filter, stack, 0))
            continue;
        struct sampled_function found = function_around(machine, stack);
        uint64_t key[] = {(uintptr_t)found.module, found.start};
        struct hashmap_entry *entry = hashmap_entry(&by_start, key, sizeof(key));
        if (!entry->value)
            vec_push_in(arena, &all, entry->value = arena_copy(arena, &found, sizeof(found)));
        struct sampled_function *function = entry->value;
        weight_add(&function->weight, counted->weight);
        vec_push_in(arena, &function->instructions,
                    (struct instruction_weight){stack->place - found.start, counted->weight});
    }
    vec_each (function, &all)
        vec_sort(&(*function)->instructions, compare_offsets);
    vec_sort(&all, compare_functions);
    return all;
}

/* Code */

struct listing {
    struct annotator *annotator;
    const struct sampled_function *function;
    struct arena *arena;
    struct annotation *out;
    uint8_t *code;
    size_t size;
    struct elf_file *elf; /* for source lines and the names of targets; or NULL */
    uint64_t elf_address; /* of the function */
    struct source_frame source;
};

static bool explain_missing_file(const struct module *module, struct error *err) {
    if (module->kind == MODULE_JIT)
        return fail(err, 0, NULL, "its code was made at run time, and is not kept");
    if (module->kind == MODULE_VDSO)
        return fail(err, 0, "annotate it on the recorded kernel", "it is in another kernel's vDSO");
    return fail(err, 0, "--symfs names a folder with the files as they were",
                module->is_mismatched ? "%s has been rebuilt since it was recorded"
                                      : "%s is missing, or cannot be read as a program",
                module->id.path);
}

static bool read_user_code(struct listing *l, struct error *err) {
    struct module *module = l->function->module;
    if (!(l->elf = module_elf(module)))
        return explain_missing_file(module, err);
    if (!module_address(module, l->function->start, &l->elf_address) ||
        elf_read(l->elf, l->elf_address, l->code, l->size) != l->size)
        return fail(err, 0, NULL, "%s is damaged: the code is not in it", module->id.path);
    l->out->address = l->elf_address;
    return true;
}

/* The kernel patches itself as it boots, so what runs is truer than its file. */
static bool read_kernel_code(struct listing *l, struct error *err) {
    struct machine *machine = l->annotator->machine;
    l->out->address = l->function->start;
    l->elf = machine_kernel_image(machine, l->function->start, &l->elf_address);
    return machine_read_kernel(machine, l->function->start, l->code, l->size, err) ||
           (l->elf && elf_read(l->elf, l->elf_address, l->code, l->size) == l->size);
}

static bool read_code(struct listing *l, struct error *err) {
    const struct sampled_function *function = l->function;
    struct module *module = function->module;
    if (!function->size && module->kind != MODULE_KERNEL && !module_elf(module))
        return explain_missing_file(module, err);
    if (!function->size && module->kind == MODULE_KERNEL)
        return fail(err, 0, "name the recorded kernel's vmlinux with -k",
                    "the kernel's symbols do not cover it");
    if (!function->size)
        return fail(err, 0, "install its debug package",
                    "no symbol says where its function begins and ends");
    if (function->size > MAX_FUNCTION_SIZE)
        return fail(err, 0, NULL, "it is larger than %d MB", MAX_FUNCTION_SIZE >> 20);
    l->code = arena_alloc(l->arena, l->size = function->size);
    return module->kind == MODULE_KERNEL ? read_kernel_code(l, err) : read_user_code(l, err);
}

/* Lines */

static const char *without_tabs(struct arena *arena, const char *text) {
    struct strbuf plain = {0};
    for (; *text; text++)
        strbuf_repeat(&plain, *text == '\t' ? ' ' : *text,
                      *text == '\t' ? TAB_WIDTH - plain.len % TAB_WIDTH : 1);
    return strbuf_take_in(arena, &plain);
}

static bool same_text(const char *a, const char *b) {
    return a == b || (a && b && streq(a, b));
}

static void add_source(struct listing *l, uint64_t offset) {
    struct source_frame now = {0}, before = l->source;
    if (l->elf)
        elf_source_frames(l->elf, l->elf_address + offset, &now, 1);
    l->source = now;
    bool same_function = same_text(now.function, before.function);
    if (l->annotator->without_source ||
        (same_function && now.line == before.line && same_text(now.file, before.file)))
        return;
    if (!now.file || !now.line)
        return;
    uint64_t address = l->out->address + offset;
    if (now.function && !same_function)
        vec_push_in(l->arena, &l->out->lines,
                    (struct annotated_line){LINE_FUNCTION,
                                            arena_printf(l->arena, "%s():", now.function),
                                            .address = address});
    const char *text = source_line(&l->annotator->sources, l->elf, &now);
    text = text ? without_tabs(l->arena, text)
                : arena_printf(l->arena, "%s:%d", path_base(now.file), now.line);
    vec_push_in(l->arena, &l->out->lines,
                (struct annotated_line){LINE_SOURCE, text, now.file, now.line, address});
}

/* Returns " <name+0x10>", or "" for an address without a name. */
static const char *name_of_target(struct listing *l, uint64_t target) {
    struct module *module = l->function->module;
    struct module_symbol symbol = {0};
    struct elf_symbol found;
    char *readable = NULL;
    if (target - l->out->address < l->size) {
        symbol = (struct module_symbol){l->function->function->name, .start = l->out->address};
    } else if (module->kind == MODULE_KERNEL) {
        symbol = machine_symbol_at(l->annotator->machine, module, target);
    } else if (elf_symbol_at(l->elf, target, &found)) {
        readable = demangle(found.name, false);
        symbol = (struct module_symbol){readable ? readable : found.name, .start = found.address};
    }
    const char *name = !symbol.name
                           ? ""
                           : arena_printf(l->arena, target == symbol.start ? " <%s>" : " <%s+%#lx>",
                                          symbol.name, target - symbol.start);
    free(readable);
    return name;
}

static void add_instruction(struct listing *l, uint64_t offset, const struct instruction *decoded,
                            struct weight weight) {
    add_source(l, offset);
    struct annotated_line line = {LINE_INSTRUCTION, .file = l->source.file, l->source.line,
                                  l->out->address + offset, .weight = weight};
    const char *name = decoded->target ? name_of_target(l, decoded->target) : "";
    line.text =
        decoded->target && !decoded->is_branch
            ? arena_printf(l->arena, "%s        # %lx%s", decoded->text, decoded->target, name)
            : arena_printf(l->arena, "%s%s", decoded->text, name);
    if (decoded->is_branch && decoded->target - l->out->address < l->size)
        line.jump = decoded->target;
    vec_push_in(l->arena, &l->out->lines, line);
    l->out->unknown += decoded->is_unknown;
}

bool annotate(struct annotator *annotator, const struct sampled_function *function,
              struct arena *arena, struct annotation *out, struct error *err) {
    struct listing l = {annotator, function, arena, out};
    struct error why = {0};
    struct disassembler *disassembler = NULL;
    *out = (struct annotation){0};
    if (!read_code(&l, &why) ||
        !(disassembler = disassembler_open(l.elf ? elf_machine(l.elf) : arch_frames.machine,
                                           annotator->intel_syntax, &why)))
        return fail(err, why.cause, why.advice, "cannot annotate %s: %s", function->function->name,
                    why.what);
    const struct instruction_weight *sampled = function->instructions.items,
                                    *end = sampled + function->instructions.len;
    struct instruction decoded;
    for (size_t at = 0; at < l.size; at += decoded.size) {
        disassemble(disassembler, l.code + at, l.size - at, out->address + at, &decoded);
        struct weight weight = {0};
        for (; sampled < end && sampled->offset < at + decoded.size; sampled++)
            weight_add(&weight, sampled->weight);
        add_instruction(&l, at, &decoded, weight);
    }
    disassembler_close(disassembler);
    return true;
}
