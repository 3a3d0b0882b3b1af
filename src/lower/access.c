/* Fields, elements, casts and the arguments of a probe. */
#include "lower/lowerer.h"

#include "arch/registers.h"

static ir_ref offset_by(struct lowerer *l, struct value whole, int64_t offset) {
    if (whole.space == SPACE_CONTEXT)
        return ir_const(l->fn, whole.scalar->imm + offset);
    return ir_binary_imm(l->fn, IR_ADD, whole.scalar, offset);
}

/* The context of a sampler or an iterator exists only as far as the verifier rewrites loads. */
static void check_within_context(struct lowerer *l, const struct type *type) {
    uint64_t size = l->program->variant->provider == PROVIDER_ITER
                        ? UINT16_MAX
                        : (uint64_t)arch_calls.pt_regs_size + 16;
    if (type_c_size(type) > size)
        compile_error(l->compiler, current_span(l), NULL,
                      "This is larger than the probe's context");
}

static struct value pointed_to(struct lowerer *l, struct value pointer, const struct type *type) {
    if (pointer.type->space != SPACE_CONTEXT)
        return foreign_value(l, type, scalar_of(l, pointer), pointer.type->space);
    check_within_context(l, type);
    return foreign_value(l, type, ir_const(l->fn, 0), SPACE_CONTEXT);
}

struct value lower_dereference(struct lowerer *l, const struct node *node) {
    return pointed_to(l, lower_node(l, kid(node, 0)), node->type);
}

static struct value bit_field(struct lowerer *l, struct value whole,
                              const struct ctype_member *member, const struct type *type) {
    struct ir_function *fn = l->fn;
    unsigned shift = member->bit_offset % 8, size = (shift + member->bit_size + 7) / 8;
    int64_t offset = (int64_t)(member->bit_offset / 8);
    ir_ref bits = ir_binary_imm(
        fn, IR_SHR, read_number(l, offset_by(l, whole, offset), whole.space, MIN(size, 8)), shift);
    if (size > 8) { /* only in a packed struct */
        ir_ref rest = read_number(l, offset_by(l, whole, offset + 8), whole.space, 1);
        bits = ir_binary(fn, IR_OR, bits, ir_binary_imm(fn, IR_SHL, rest, 64 - shift));
    }
    return scalar_value(type, ir_extend(fn, bits, member->bit_size, type->is_signed));
}

static struct value element_of(struct lowerer *l, struct value whole, size_t index) {
    struct ir_place place =
        ir_place_at(place_of(l, whole, whole.type), type_field_offset(whole.type, index));
    const struct type *type = whole.type->fields[index].type;
    return type_is_scalar(type) ? scalar_value(type, ir_load(l->fn, place, 8))
                                : local_value(type, place);
}

struct value lower_field(struct lowerer *l, const struct node *node) {
    if (!kid(node, 0)->type) /* `args` is not checked as a whole when only a field is wanted */
        return lower_argument(l, node->detail, node->type);
    struct value whole = lower_node(l, kid(node, 0));
    while (whole.type->kind == TYPE_POINTER)
        whole = pointed_to(l, whole, whole.type->element);
    if (type_has_fields(whole.type))
        return element_of(l, whole, node->index);
    const struct ctype_member *member = node->detail;
    if (whole.kind != VALUE_FOREIGN)
        whole = as_foreign(l, whole);
    if (member->bit_size && type_is_scalar(node->type))
        return bit_field(l, whole, member, node->type);
    return foreign_value(l, node->type, offset_by(l, whole, (int64_t)(member->bit_offset / 8)),
                         whole.space);
}

/* Gives `inside` if the index is within bounds, and otherwise warns and gives 0. */
static ir_ref if_in_bounds(struct lowerer *l, ir_ref index, uint32_t count, ir_ref inside) {
    if (!count || (index->op == IR_CONST && (uint64_t)index->imm < count))
        return inside;
    size_t result = ir_variable_new(l->fn, inside);
    struct ir_block *end = ir_when(l->fn, IR_GE, index, count);
    fault(l, "Array access out of bounds. The result is 0.", NULL, NULL, NULL);
    ir_set(l->fn, result, ir_const(l->fn, 0));
    ir_begin(l->fn, end);
    return ir_variable_end(l->fn, result);
}

static struct value character_of(struct lowerer *l, struct value string, ir_ref index) {
    struct ir_place place = string.kind == VALUE_TEXT
                                ? constant_place(l, string.text, string.type->size - 1)
                                : place_of(l, string, string.type);
    if (index->op == IR_CONST && (uint64_t)index->imm < string.type->size)
        place = ir_place_at(place, index->imm);
    else
        place = (struct ir_place){
            ir_index(l->fn, ir_address(l->fn, place), index, string.type->size - 1, 1)};
    ir_ref character = ir_extend(l->fn, ir_load(l->fn, place, 1), 8, true);
    return scalar_value(&type_int8, if_in_bounds(l, index, string.type->size, character));
}

struct value lower_index(struct lowerer *l, const struct node *node) {
    struct value operands[2];
    lower_operands(l, node, operands);
    struct value whole = operands[0];
    if (type_has_fields(whole.type))
        return element_of(l, whole, node->index);
    ir_ref index = scalar_of(l, operands[1]);
    /* An array of char in a struct may hold any bytes, so it is indexed where it lies. */
    if (whole.type->kind == TYPE_STRING &&
        (whole.kind != VALUE_FOREIGN || kid(node, 0)->kind == NODE_CALL))
        return character_of(l, whole, index);
    uint32_t count = whole.type->kind == TYPE_POINTER ? 0 : whole.type->size;
    if (whole.type->kind == TYPE_POINTER)
        whole = (struct value){.scalar = scalar_of(l, whole),
                               .space = whole.type->space == SPACE_CONTEXT ? SPACE_KERNEL
                                                                           : whole.type->space};
    else
        whole = as_foreign(l, whole);
    ir_ref address =
        ir_binary(l->fn, IR_ADD, whole.scalar,
                  ir_binary_imm(l->fn, IR_MUL, index, (int64_t)type_c_size(node->type)));
    return foreign_value(l, node->type, if_in_bounds(l, index, count, address), whole.space);
}

struct value lower_cast(struct lowerer *l, const struct node *node) {
    const struct type *to = node->type;
    struct value value = lower_node(l, kid(node, 1));
    if (to->kind == TYPE_POINTER && !type_is_scalar(value.type))
        return scalar_value(to, as_foreign(l, value).scalar);
    if (type_is_scalar(to)) {
        ir_ref word = type_is_scalar(value.type)
                          ? scalar_of(l, value)
                          : ir_load(l->fn, place_of(l, value, value.type), 8);
        return scalar_value(to, convert_scalar(l, word, value.type, to));
    }
    if (type_is_scalar(value.type))
        return value_of_words(
            l, to, IR_ARGS(ir_extend(l->fn, scalar_of(l, value), 8 * type_c_size(to), false)));
    if (to->kind == TYPE_STRING && value.type->kind == TYPE_ARRAY) {
        value = as_foreign(l, value);
        value.type = type_string(l->fn->arena, value.type->size, TRUST_NAME);
    }
    bool is_bytes = to->kind == TYPE_ARRAY && value.type->kind == TYPE_STRING;
    return local_value(
        to, place_of(l, value, is_bytes ? type_string(l->fn->arena, to->size, TRUST_NAME) : to));
}

ir_ref convert_scalar(struct lowerer *l, ir_ref word, const struct type *from,
                      const struct type *to) {
    if (to->kind == TYPE_BOOL)
        return ir_compare(l->fn, IR_NE, word, ir_const(l->fn, 0));
    bool keeps_value = type_is_scalar(from) &&
                       (from->is_signed == to->is_signed ? from->size <= to->size
                                                         : to->is_signed && from->size < to->size);
    return keeps_value ? word : ir_extend(l->fn, word, 8 * to->size, to->is_signed);
}

static ir_ref context_address(struct lowerer *l, int64_t offset) {
    return ir_binary_imm(l->fn, IR_ADD, ir_number(l->fn, l->frame.context), offset);
}

/* The bits of an argument that lies in the context, which each kind of program reads its way. */
static ir_ref argument_bits(struct lowerer *l, int64_t offset, unsigned size) {
    enum provider provider = l->program->variant->provider;
    if (is_dispatcher(l->program))
        return syscall_argument(l, offset);
    if (provider_in(provider, IN_FUNCTION_HOOKS)) { /* a load would be refused for some types */
        zero_memory(l, word_buffer(l), 8);
        ir_call(l->fn, BPF_FUNC_get_func_arg,
                IR_ARGS(l->frame.context, ir_const(l->fn, offset / 8), word_buffer(l).base));
        return ir_load(l->fn, word_buffer(l), 8);
    }
    if ((provider == PROVIDER_TRACEPOINT && offset % size) ||
        (provider == PROVIDER_RAWTRACEPOINT && l->program->variant->uses & USES_VERIFIED))
        return read_number(l, context_address(l, offset), SPACE_KERNEL, size);
    if (provider != PROVIDER_TRACEPOINT)
        return read_number(l, ir_const(l->fn, offset), SPACE_CONTEXT, size);
    ir_ref field = ir_load(l->fn, (struct ir_place){l->frame.context, (int32_t)offset}, size);
    field->stable = true;
    return field;
}

static ir_ref operand_address(struct lowerer *l, const struct argument *argument) {
    ir_ref address = ir_const(l->fn, argument->offset);
    if (argument->base >= 0)
        address = ir_binary(l->fn, IR_ADD, context_word(l, argument->base), address);
    if (argument->index >= 0)
        address = ir_binary(
            l->fn, IR_ADD, address,
            ir_binary_imm(l->fn, IR_MUL, context_word(l, argument->index), argument->scale));
    return address;
}

static ir_ref scalar_argument(struct lowerer *l, const struct argument *argument) {
    if (argument->where == ARGUMENT_CONSTANT)
        return ir_const(l->fn, argument->offset);
    if (argument->where == ARGUMENT_MEMORY)
        return read_number(l, operand_address(l, argument), SPACE_USER, argument->size);
    ir_ref bits = argument_bits(l, argument->offset, MIN(argument->size, 8));
    if (argument->where == ARGUMENT_CONTEXT)
        return bits;
    ir_ref start = context_address(
        l, argument->where == ARGUMENT_REL_LOC ? argument->offset + argument->size : 0);
    return ir_binary(l->fn, IR_ADD, start, ir_extend(l->fn, bits, 16, false));
}

struct value lower_argument(struct lowerer *l, const struct argument *argument,
                            const struct type *type) {
    if (type_is_scalar(type)) {
        const struct type *declared =
            argument->resolved ? argument->resolved
                               : type_integer(l->fn->arena, argument->size, argument->is_signed);
        ir_ref bits =
            ir_extend(l->fn, scalar_argument(l, argument), 8 * declared->size, declared->is_signed);
        return scalar_value(type, type->kind == TYPE_BOOL ? convert_scalar(l, bits, declared, type)
                                                          : bits);
    }
    if (argument->where == ARGUMENT_MEMORY)
        return foreign_value(l, type, operand_address(l, argument), SPACE_USER);
    if (l->program->variant->provider == PROVIDER_TRACEPOINT &&
        l->program->kind == PROGRAM_ATTACHED)
        return foreign_value(l, type, context_address(l, argument->offset), SPACE_KERNEL);
    uint64_t size = type_c_size(type); /* a small struct, passed by value */
    struct ir_place place = temporary(l, size);
    for (uint64_t at = 0; at < size; at += 8)
        ir_store(l->fn, ir_place_at(place, at), 8,
                 ir_extend(l->fn, argument_bits(l, argument->offset + (int64_t)at, 8),
                           8 * MIN(size - at, 8), false));
    return local_value(type, place);
}

static ir_ref load_verified(struct lowerer *l, struct ir_place place, struct ir_block *if_null) {
    ir_ref pointer = ir_load(l->fn, place, 8);
    ir_jump_if(l->fn, IR_EQ, pointer, 0, if_null);
    return pointer;
}

/* Everywhere else a pointer is a plain number. This follows the expression again from a root that
 * the verifier knows, by direct loads. */
ir_ref lower_verified(struct lowerer *l, const struct node *node, struct ir_block *if_null) {
    node = node_unwrap(node);
    const struct variable *variable = node->kind == NODE_VARIABLE ? node->variable : NULL;
    const struct node *operand = kid(node, 0);
    if (variable && variable->sole_value && !variable->has_several_values)
        return lower_verified(l, variable->sole_value, if_null);
    if (node->kind == NODE_CAST || node_is_builtin(node, "kptr") ||
        (node->kind == NODE_UNARY && node->op == OP_DEREFERENCE && node->type->kind == TYPE_STRUCT))
        return lower_verified(l, vec_last(&node->kids), if_null);
    if (node_is_builtin(node, "curtask"))
        return ir_call_stable(l->fn, BPF_FUNC_get_current_task_btf);
    if (node_is_builtin(node, "retval") || node_is_builtin(node, "arg"))
        return load_verified(
            l,
            (struct ir_place){l->frame.context,
                              (int32_t)(node->name[0] == 'r' ? first_point(l)->result_offset
                                                             : 8 * (int64_t)node->index)},
            if_null);
    if (node->kind == NODE_FIELD && !operand->type)
        return load_verified(
            l,
            (struct ir_place){l->frame.context,
                              (int32_t)((const struct argument *)node->detail)->offset},
            if_null);
    if (node->kind != NODE_FIELD || !node->detail)
        compile_error(l->compiler, node->span,
                      "reach it through fields from args, retval, ctx or curtask",
                      "The kernel has to be able to trace this pointer back to the probe");
    ir_ref base = operand->type->space == SPACE_CONTEXT ? l->frame.context
                                                        : lower_verified(l, operand, if_null);
    struct ir_place member = {
        base, (int32_t)(((const struct ctype_member *)node->detail)->bit_offset / 8)};
    return node->type->kind == TYPE_POINTER ? load_verified(l, member, if_null)
                                            : ir_address(l->fn, member);
}
