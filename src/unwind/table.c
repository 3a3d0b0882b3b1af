#include "unwind/table.h"

#include "base/hashmap.h"

/* The dynamic loader's entry point has no description, and is about this long. */
enum { ENTRY_CODE_SIZE = 96 };

struct unwind_table {
    struct cfi eh_frame, debug_frame;
    bool sought_debug_frame, is_go;
    struct hashmap rows;
    struct arena arena;
};

static void free_table(struct unwind_table *table) {
    cfi_free(&table->eh_frame);
    cfi_free(&table->debug_frame);
    hashmap_free(&table->rows);
    arena_free(&table->arena);
    free(table);
}

static struct unwind_table *table_of(struct module *module) {
    struct elf_file *elf = module_elf(module);
    module = module->holder ? module->holder : module;
    if (module->unwind_table)
        return module->unwind_table;
    struct unwind_table *table = module->unwind_table = xcalloc(1, sizeof(*table));
    module->free_unwind_table = free_table;
    struct elf_section note;
    elf_section(elf, ".eh_frame", &table->eh_frame.frames);
    elf_section(elf, ".eh_frame_hdr", &table->eh_frame.header);
    table->is_go = elf_section(elf, ".note.go.buildid", &note);
    table->debug_frame.is_debug_frame = true;
    return table;
}

static const struct unwind_row *compact(struct arena *arena, const struct cfi_row *full) {
    size_t count = 0;
    for (size_t i = 0; i < MAX_DWARF_REGISTERS; i++)
        count += full->rules[i].kind != RULE_SAME;
    struct unwind_row *row = arena_alloc(arena, sizeof(*row) + count * sizeof(struct rule));
    row->kind =
        full->rules[full->return_register].kind == RULE_UNDEFINED ? ROW_OUTERMOST : ROW_RULES;
    row->is_signal_frame = full->is_signal_frame;
    row->return_register = full->return_register;
    row->cfa = full->cfa;
    for (size_t i = 0; i < MAX_DWARF_REGISTERS; i++)
        if (full->rules[i].kind != RULE_SAME)
            row->rules[row->rule_count++] = full->rules[i];
    return row;
}

static const struct unwind_row outermost = {ROW_OUTERMOST}, gap = {ROW_GAP},
                               frame_pointer = {ROW_FRAME_POINTER};

static const struct unwind_row *work_out(struct module *module, uint64_t place) {
    struct unwind_table *table = table_of(module);
    struct elf_file *elf = module_elf(module);
    struct cfi_row full;
    uint64_t address;
    if (!elf_offset_to_address(elf, place, &address))
        return &frame_pointer;
    if (cfi_find_row(&table->eh_frame, address, &full))
        return compact(&table->arena, &full);
    if (table->is_go) /* its frame pointers follow it from stack to stack, and its tables do not */
        return &frame_pointer;
    if (elf_entry(elf) && address - elf_entry(elf) < ENTRY_CODE_SIZE)
        return &outermost;
    if (!table->sought_debug_frame)
        elf_section(elf, ".debug_frame", &table->debug_frame.frames);
    table->sought_debug_frame = true;
    if (cfi_find_row(&table->debug_frame, address, &full))
        return compact(&table->arena, &full);
    return table->eh_frame.frames.bytes.size ? &gap : &frame_pointer;
}

const struct unwind_row *unwind_row_at(struct module *module, uint64_t place) {
    struct elf_file *elf = module_elf(module);
    if (!elf || elf_machine(elf) != arch_frames.machine)
        return &frame_pointer;
    struct hashmap_entry *entry = hashmap_entry(&table_of(module)->rows, &place, sizeof(place));
    if (!entry->value)
        entry->value = (void *)work_out(module, place);
    return entry->value;
}

bool unwind_function_range(struct module *module, uint64_t place, struct module_symbol *out) {
    uint64_t address, function;
    if (!module_address(module, place, &address) ||
        !cfi_find_function(&table_of(module)->eh_frame, address, &function, &out->size))
        return false;
    out->start = place - (address - function);
    return true;
}
