/* Where a function's parameters are at its first instruction. */
#include "sym/debug_info_private.h"

#include "arch/frames.h"
#include "arch/registers.h"
#include "types/ctype.h"

enum { VECTOR_ARGUMENT_REGISTERS = 8, LARGEST_IN_REGISTERS = 16 };

/* A large result is written through a pointer, which x86-64 passes as the first argument. */
struct convention convention_start(int machine, const struct ctype *result) {
    return (struct convention){machine == EM_X86_64 && ctype_size(result) > LARGEST_IN_REGISTERS};
}

void place_by_convention(struct convention *next, struct parameter *parameter) {
    uint64_t size = ctype_size(parameter->type);
    bool is_float = parameter->type->kind == CTYPE_FLOAT;
    next->is_lost |= size > 8 || ctype_is_record(parameter->type);
    parameter->where = PARAMETER_UNREADABLE;
    if (next->is_lost || (is_float && next->vectors++ < VECTOR_ARGUMENT_REGISTERS))
        return;
    if (!is_float && next->integers < arch_calls.argument_count) {
        parameter->where = PARAMETER_IN_REGISTER;
        parameter->offset = arch_calls.arguments[next->integers++];
    } else {
        parameter->where = PARAMETER_ON_STACK;
        parameter->offset = arch_calls.first_stack_argument + 8 * next->stack++;
    }
}

/* Unoptimised code names the slot that the prologue has yet to fill, which is of no use. Whatever
 * else DWARF says overrides the convention, which a compiler may ignore for a local function. */
static void place_by_dwarf(Dwarf_Die *die, uint64_t address, struct parameter *parameter) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count = 0;
    if (!dwarf_attr(die, DW_AT_location, &attribute) ||
        dwarf_getlocation_addr(&attribute, address, &ops, &count, 1) != 1 || count != 1)
        return;
    int number = ops->atom - DW_OP_reg0;
    if (number >= 0 && number < 32 && number < arch_frames.count) {
        parameter->where = PARAMETER_IN_REGISTER;
        parameter->offset = arch_frames.by_dwarf_number[number].pt_regs_offset;
    }
}

/* The copies that GCC makes, such as f.isra.0, take fewer parameters than their source says. */
static bool is_clone(struct elf_file *elf, uint64_t address) {
    struct elf_symbol symbol;
    return elf_symbol_at(elf, address, &symbol) &&
           (strstr(symbol.name, ".isra") || strstr(symbol.name, ".constprop") ||
            strstr(symbol.name, ".part"));
}

bool elf_parameters(struct elf_file *elf, uint64_t address, const struct parameter **parameters,
                    size_t *count, struct error *err) {
    struct debug_info *info = debug_info_of(elf);
    Dwarf_Die scopes[MAX_DIE_DEPTH];
    if (!info || !debug_info_functions_at(info, address, scopes))
        return fail(err, 0, NO_DWARF_ADVICE, "%s has no debug information%s", elf->path,
                    info ? " for that function" : "");
    struct convention next = convention_start(elf_machine(elf), die_type(info, scopes));
    next.is_lost = is_clone(elf, address);
    VEC(struct parameter) found = {0};
    die_each_child (child, scopes) {
        if (dwarf_tag(child) != DW_TAG_formal_parameter)
            continue;
        struct parameter parameter = {die_name(child), die_type(info, child)};
        place_by_convention(&next, &parameter);
        place_by_dwarf(child, address, &parameter);
        vec_push_in(&info->arena, &found, parameter);
    }
    *parameters = found.items;
    *count = found.len;
    return true;
}
