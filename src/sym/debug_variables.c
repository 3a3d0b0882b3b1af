/* The variables at an address, and where each is kept there. */
#include "sym/debug_info_private.h"

#include "arch/frames.h"
#include "arch/registers.h"
#include "sym/debug_scopes.h"
#include "types/ctype.h"

struct frame {
    struct elf_file *elf;
    struct debug_info *info;
    uint64_t address;
    Dwarf_Die *function; /* the real one, whose frame it is; or NULL */
    bool is_entry;       /* of that function */
    variable_vec found;
};

static void set_register(struct variable *v, uint64_t number, bool in_memory, uint64_t offset) {
    bool is_saved = number < (uint64_t)arch_frames.count;
    v->where = !is_saved   ? VARIABLE_UNREACHABLE
               : in_memory ? VARIABLE_IN_MEMORY
                           : VARIABLE_IN_REGISTER;
    v->base = is_saved ? arch_frames.by_dwarf_number[number].pt_regs_offset : 0;
    v->value = (int64_t)offset;
}

static void set_number(struct variable *v, bool is_address, uint64_t number) {
    v->where = is_address ? VARIABLE_AT_ADDRESS : VARIABLE_CONSTANT;
    v->value = (int64_t)number;
}

static bool read_register_operation(const Dwarf_Op *op, struct variable *v) {
    if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
        set_register(v, op->atom - DW_OP_reg0, false, 0);
    else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        set_register(v, op->atom - DW_OP_breg0, true, op->number);
    else if (op->atom == DW_OP_regx || op->atom == DW_OP_bregx)
        set_register(v, op->number, op->atom == DW_OP_bregx, op->number2);
    else
        return false;
    return true;
}

static bool read_frame_address(Dwarf_CFI *table, uint64_t address, struct variable *v) {
    Dwarf_Frame *rules = NULL;
    Dwarf_Op *ops;
    size_t count;
    bool ok = table && dwarf_cfi_addrframe(table, address, &rules) == 0 &&
              dwarf_frame_cfa(rules, &ops, &count) == 0 && count == 1 &&
              read_register_operation(ops, v);
    free(rules);
    return ok;
}

static void read_frame_slot(const struct frame *f, uint64_t offset, struct variable *v) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count = 0;
    if (!f->function || !dwarf_attr(f->function, DW_AT_frame_base, &attribute) ||
        dwarf_getlocation_addr(&attribute, f->address, &ops, &count, 1) != 1 || count != 1)
        return;
    if (ops->atom == DW_OP_call_frame_cfa) {
        if (!f->info->eh_frame)
            f->info->eh_frame = dwarf_getcfi_elf(f->elf->elf);
        if (!read_frame_address(f->info->eh_frame, f->address, v))
            read_frame_address(dwarf_getcfi(f->info->dwarf), f->address, v);
    } else if (f->is_entry) { /* a register is the frame's base only after the prologue */
        v->where = VARIABLE_NOT_YET_SET;
        return;
    } else {
        read_register_operation(ops, v);
    }
    if (v->where != VARIABLE_UNREACHABLE) {
        v->where = VARIABLE_IN_MEMORY;
        v->value = (int64_t)(v->value + offset);
    }
}

/* Follows the expressions that come down to one register, slot, address or number. */
static void read_expression(const struct frame *f, Dwarf_Attribute *attribute, Dwarf_Op *ops,
                            size_t count, struct variable *v) {
    Dwarf_Attribute indexed;
    Dwarf_Addr address;
    bool is_value = count == 2 && ops[1].atom == DW_OP_stack_value;
    v->where = VARIABLE_UNREACHABLE;
    if (ops->atom == DW_OP_entry_value || ops->atom == DW_OP_GNU_entry_value ||
        ops->atom == DW_OP_GNU_parameter_ref) /* only the caller still knows */
        v->where = VARIABLE_OPTIMISED_OUT;
    else if (count != 1 && !is_value)
        return;
    else if (ops->atom >= DW_OP_lit0 && ops->atom <= DW_OP_lit31 && is_value)
        set_number(v, false, ops->atom - DW_OP_lit0);
    else if (ops->atom >= DW_OP_const1u && ops->atom <= DW_OP_consts && is_value)
        set_number(v, false, ops->number);
    else if (ops->atom == DW_OP_addr && !is_value)
        set_number(v, true, ops->number);
    else if (ops->atom == DW_OP_addrx && !is_value &&
             dwarf_getlocation_attr(attribute, ops, &indexed) == 0 &&
             dwarf_formaddr(&indexed, &address) == 0)
        set_number(v, true, address);
    else if (ops->atom == DW_OP_fbreg && !is_value)
        read_frame_slot(f, ops->number, v);
    else if (read_register_operation(ops, v) && is_value && v->where == VARIABLE_IN_MEMORY)
        v->where = v->value ? VARIABLE_UNREACHABLE : VARIABLE_IN_REGISTER;
}

/* GCC gives a range of no length to what holds only between two statements at one address. */
static bool find_expression(Dwarf_Attribute *attribute, uint64_t address, Dwarf_Op **ops,
                            size_t *count) {
    Dwarf_Addr base, start, end;
    if (dwarf_getlocation_addr(attribute, address, ops, count, 1) == 1)
        return *count;
    for (ptrdiff_t at = 0;
         (at = dwarf_getlocations(attribute, at, &base, &start, &end, ops, count)) > 0;)
        if (start == address && end == address)
            return *count;
    return false;
}

static void locate(const struct frame *f, Dwarf_Die *die, struct variable *v) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    Dwarf_Sword number;
    size_t count = 0;
    if (dwarf_attr_integrate(die, DW_AT_location, &attribute)) {
        if (find_expression(&attribute, f->address, &ops, &count))
            read_expression(f, &attribute, ops, count, v);
    } else if (dwarf_attr_integrate(die, DW_AT_const_value, &attribute)) {
        /* Only a signed form has a sign. */
        bool is_signed =
            attribute.form == DW_FORM_sdata || attribute.form == DW_FORM_implicit_const;
        v->where = VARIABLE_UNREACHABLE;
        if ((is_signed ? dwarf_formsdata(&attribute, &number)
                       : dwarf_formudata(&attribute, (Dwarf_Word *)&number)) == 0)
            set_number(v, false, number);
    }
    if (v->where == VARIABLE_AT_ADDRESS && !v->value) /* the linker has dropped it */
        v->where = VARIABLE_OPTIMISED_OUT;
    if (f->is_entry && v->where == VARIABLE_IN_MEMORY && v->kind != VARIABLE_GLOBAL &&
        (v->base == arch_calls.sp
             ? v->value < arch_calls.first_stack_argument
             : v->base == arch_frames.by_dwarf_number[arch_frames.fp].pt_regs_offset))
        v->where = VARIABLE_NOT_YET_SET;
}

static struct variable *find(const variable_vec *variables, const char *name) {
    vec_each (variable, variables)
        if (streq(variable->name, name))
            return variable;
    return NULL;
}

static void add_variable(struct frame *f, Dwarf_Die *die, bool is_global) {
    int tag = dwarf_tag(die);
    if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) ||
        dwarf_hasattr(die, DW_AT_declaration))
        return;
    struct variable v = {die_string(die, DW_AT_name)};
    if (!v.name || find(&f->found, v.name))
        return;
    v.type = die_type(f->info, die);
    v.kind = is_global                ? VARIABLE_GLOBAL
             : tag == DW_TAG_variable ? VARIABLE_LOCAL
                                      : VARIABLE_PARAMETER;
    locate(f, die, &v);
    vec_push_in(&f->info->arena, &f->found, v);
}

/* Inner blocks come first, as their names hide those outside. */
static void add_block(struct frame *f, Dwarf_Die *block, int depth) {
    die_each_child (child, block)
        if (dwarf_tag(child) == DW_TAG_lexical_block && depth < MAX_DIE_DEPTH &&
            dwarf_haspc(child, f->address) > 0)
            add_block(f, child, depth + 1);
    die_each_child (child, block)
        add_variable(f, child, false);
    /* A copy leaves out what it has no use for. */
    Dwarf_Attribute attribute;
    Dwarf_Die original;
    if (dwarf_formref_die(dwarf_attr(block, DW_AT_abstract_origin, &attribute), &original))
        die_each_child (child, &original)
            add_variable(f, child, false);
}

/* `name` is NULL for all. */
static void add_globals(struct frame *f, Dwarf_Die *parent, const char *name, int depth) {
    die_each_child (child, parent) {
        int tag = dwarf_tag(child);
        const char *own = tag == DW_TAG_variable ? die_string(child, DW_AT_name) : NULL;
        if (own && (!name || streq(own, name)))
            add_variable(f, child, true);
        else if (tag == DW_TAG_namespace && depth < MAX_DIE_DEPTH)
            add_globals(f, child, name, depth + 1);
    }
}

static void take_place_of(struct variable *v, const struct parameter *parameter) {
    if (parameter->where == PARAMETER_IN_REGISTER) {
        v->where = VARIABLE_IN_REGISTER;
        v->base = parameter->offset;
        v->value = 0;
    } else if (parameter->where == PARAMETER_ON_STACK) {
        v->where = VARIABLE_IN_MEMORY;
        v->base = arch_calls.sp;
        v->value = parameter->offset;
    }
}

/* Unoptimised code describes only the slots that its prologue copies the parameters to. */
static void place_arriving_parameters(struct frame *f) {
    const struct parameter *parameters;
    size_t count = 0;
    elf_parameters(f->elf, f->address, &parameters, &count, &(struct error){0});
    for (size_t i = 0; i < count; i++) {
        struct variable *v = find(&f->found, parameters[i].name);
        if (v && v->kind == VARIABLE_PARAMETER && v->where == VARIABLE_NOT_YET_SET)
            take_place_of(v, &parameters[i]);
    }
}

variable_vec elf_variables(struct elf_file *elf, const struct code_place *place) {
    struct frame f = {elf, debug_info_of(elf), place->address};
    Dwarf_Die scopes[MAX_DIE_DEPTH], unit;
    if (!place->scope)
        return f.found;
    if (debug_info_functions_at(f.info, place->address, scopes)) {
        f.function = scopes;
        f.is_entry = die_entry(scopes) == place->address;
    }
    add_block(&f, place->scope, 0);
    if (f.is_entry && !place->is_inlined)
        place_arriving_parameters(&f);
    if (dwarf_diecu(place->scope, &unit, NULL, NULL))
        add_globals(&f, &unit, NULL, 0);
    return f.found;
}

bool elf_find_global(struct elf_file *elf, const char *name, struct variable *out) {
    struct frame f = {elf, debug_info_of(elf)};
    for (size_t i = 0; f.info && i < f.info->units.len && !f.found.len; i++)
        add_globals(&f, &f.info->units.items[i], name, 0);
    if (f.found.len)
        *out = f.found.items[0];
    return f.found.len;
}

const struct ctype *elf_result_type(struct elf_file *elf, const struct code_place *place) {
    return place->scope ? die_type(debug_info_of(elf), place->scope) : NULL;
}

variable_vec prototype_variables(struct arena *arena, const struct ctype *function) {
    variable_vec variables = {0};
    struct convention next = convention_start(arch_frames.machine, function->target);
    size_t count;
    for (const struct ctype_member *member = ctype_members(function, &count); count--; member++) {
        struct parameter parameter = {member->name, member->type};
        struct variable v = {member->name, member->type, .where = VARIABLE_UNREACHABLE};
        place_by_convention(&next, &parameter);
        take_place_of(&v, &parameter);
        if (v.name[0])
            vec_push_in(arena, &variables, v);
    }
    return variables;
}
