/* The dispatch on kinds of node, and the operators. */
#include "lower/lowerer.h"

#include "lang/operators.h"

struct value lower_constant(struct lowerer *l, const struct node *node) {
    if (node->type->kind != TYPE_STRING)
        return scalar_value(node->type, ir_const(l->fn, (int64_t)node->number));
    if (node->kind == NODE_STRING && node->number >= l->settings->max_strlen &&
        !node->span.source->is_builtin)
        compile_error(l->compiler, node->span, "raise max_strlen",
                      "String is too long (over %lu bytes)", l->settings->max_strlen - 1);
    return (struct value){node->type, VALUE_TEXT, .text = node->text};
}

ir_ref lower_scalar(struct lowerer *l, const struct node *node) {
    return scalar_of(l, lower_node(l, node));
}

void lower_operands(struct lowerer *l, const struct node *node, struct value *values) {
    for (size_t i = 0; i < node->kids.len; i++) {
        values[i] = lower_node(l, kid(node, i));
        for (size_t later = i + 1; later < node->kids.len; later++)
            values[i] = hold(l, values[i], kid(node, later));
    }
}

/* BPF divides unsigned numbers only, before Linux 6.6. So the signs are taken off and put back. */
ir_ref divide(struct lowerer *l, enum ir_op op, ir_ref a, ir_ref b, bool is_signed) {
    struct ir_function *fn = l->fn;
    if (!is_signed)
        return ir_binary(fn, op, a, b);
    ir_ref a_sign = ir_binary_imm(fn, IR_SAR, a, 63), b_sign = ir_binary_imm(fn, IR_SAR, b, 63);
    a = ir_binary(fn, IR_SUB, ir_binary(fn, IR_XOR, a, a_sign), a_sign);
    b = ir_binary(fn, IR_SUB, ir_binary(fn, IR_XOR, b, b_sign), b_sign);
    ir_ref sign = op == IR_DIV ? ir_binary(fn, IR_XOR, a_sign, b_sign) : a_sign;
    return ir_binary(fn, IR_SUB, ir_binary(fn, IR_XOR, ir_binary(fn, op, a, b), sign), sign);
}

static ir_ref checked_divide(struct lowerer *l, enum ir_op op, ir_ref a, ir_ref b, bool is_signed) {
    if (compat_before(l->settings, 24) || (b->op == IR_CONST && b->imm))
        return divide(l, op, a, b, is_signed);
    size_t result = ir_variable_new(l->fn, divide(l, op, a, b, is_signed));
    struct ir_block *end = ir_when(l->fn, IR_EQ, b, 0);
    fault(l, "Divide or modulo by 0 detected. The result is 1.", NULL, NULL, NULL);
    ir_set(l->fn, result, ir_const(l->fn, 1));
    ir_begin(l->fn, end);
    return ir_variable_end(l->fn, result);
}

/* How far adding one moves a pointer. */
static int64_t stride_of(const struct lowerer *l, const struct type *pointer) {
    uint64_t size = compat_before(l->settings, 14) ? 1 : type_c_size(pointer->element);
    return (int64_t)MAX(size, 1);
}

ir_ref lower_arithmetic(struct lowerer *l, enum operator op, struct value left,
                        struct value right) {
    ir_ref a = scalar_of(l, left), b = scalar_of(l, right);
    bool left_points = left.type->kind == TYPE_POINTER,
         right_points = right.type->kind == TYPE_POINTER;
    if (op == OP_SUB && left_points && right_points)
        return divide(l, IR_DIV, ir_binary(l->fn, IR_SUB, a, b),
                      ir_const(l->fn, stride_of(l, left.type)), true);
    if ((op == OP_ADD || op == OP_SUB) && left_points && !right_points)
        b = ir_binary_imm(l->fn, IR_MUL, b, stride_of(l, left.type));
    if (op == OP_ADD && right_points && !left_points)
        a = ir_binary_imm(l->fn, IR_MUL, a, stride_of(l, right.type));
    if (op == OP_DIV || op == OP_MOD)
        return checked_divide(l, operator_instruction(op), a, b,
                              arithmetic_is_signed(left.type, right.type));
    return ir_binary(l->fn, operator_instruction(op), a, b);
}

void lower_branch(struct lowerer *l, const struct node *condition, struct ir_block *if_true,
                  struct ir_block *if_false) {
    condition = condition->is_constant ? condition : node_unwrap(condition);
    if (condition->is_constant) {
        ir_jump(l->fn, condition->number ? if_true : if_false);
    } else if (condition->kind == NODE_UNARY && condition->op == OP_NOT) {
        lower_branch(l, kid(condition, 0), if_false, if_true);
    } else if (condition->kind == NODE_BINARY && condition->op >= OP_AND) {
        struct ir_block *second = ir_block_new(l->fn);
        bool is_and = condition->op == OP_AND;
        lower_branch(l, kid(condition, 0), is_and ? second : if_true, is_and ? if_false : second);
        ir_begin(l->fn, second);
        lower_branch(l, kid(condition, 1), if_true, if_false);
    } else {
        ir_ref value = lower_scalar(l, condition);
        ir_branch(l->fn, IR_NE, value, ir_const(l->fn, 0), if_true, if_false);
    }
}

static ir_ref lower_logical(struct lowerer *l, const struct node *node) {
    struct ir_block *if_true = ir_block_new(l->fn), *if_false = ir_block_new(l->fn),
                    *end = ir_block_new(l->fn);
    lower_branch(l, node, if_true, if_false);
    size_t result = ir_variable_new(l->fn, ir_const(l->fn, 0));
    ir_begin(l->fn, if_true);
    ir_set(l->fn, result, ir_const(l->fn, 1));
    ir_jump(l->fn, end);
    ir_begin(l->fn, if_false);
    ir_set(l->fn, result, ir_const(l->fn, 0));
    ir_begin(l->fn, end);
    return ir_variable_end(l->fn, result);
}

static ir_ref lower_binary(struct lowerer *l, const struct node *node) {
    if (node->op >= OP_AND)
        return lower_logical(l, node);
    struct value operands[2] = {no_value(), no_value()};
    lower_operands(l, node, operands);
    if (node->op < OP_LT)
        return lower_arithmetic(l, node->op, operands[0], operands[1]);
    const struct type *joined = node->detail;
    enum ir_cond cond = operator_condition(node->op, joined->is_signed);
    if (!type_is_scalar(joined)) {
        ir_ref bits = difference(l, operands[0], operands[1], joined, UINT64_MAX);
        return ir_compare(l->fn, cond, bits, ir_const(l->fn, 0));
    }
    ir_ref left = scalar_of(l, operands[0]);
    return ir_compare(l->fn, cond, left, scalar_of(l, operands[1]));
}

static struct value lower_unary(struct lowerer *l, const struct node *node) {
    if (node->op == OP_DEREFERENCE)
        return lower_dereference(l, node);
    if (node->op == OP_ADDRESS)
        return lower_address_of(l, node);
    ir_ref operand = lower_scalar(l, kid(node, 0)), zero = ir_const(l->fn, 0);
    if (node->op == OP_NOT)
        return scalar_value(node->type, ir_compare(l->fn, IR_EQ, operand, zero));
    return scalar_value(node->type, node->op == OP_NEGATE
                                        ? ir_binary(l->fn, IR_SUB, zero, operand)
                                        : ir_binary_imm(l->fn, IR_XOR, operand, -1));
}

void lower_into(struct lowerer *l, const struct node *node, const struct type *type,
                struct ir_place to) {
    if (node->kind != NODE_TUPLE && node->kind != NODE_RECORD) {
        store_value(l, lower_node(l, node), type, to);
        return;
    }
    for (size_t i = 0; i < node->kids.len; i++) {
        const struct node *element = kid(node, i);
        size_t field = node->kind == NODE_RECORD ? (size_t)type_find_field(type, element->name) : i;
        lower_into(l, node->kind == NODE_RECORD ? kid(element, 0) : element,
                   type->fields[field].type, ir_place_at(to, type_field_offset(type, field)));
    }
}

static struct value lower_compound(struct lowerer *l, const struct node *node) {
    struct ir_place place = temporary(l, type_stored_size(node->type));
    lower_into(l, node, node->type, place);
    return local_value(node->type, place);
}

static struct value lower_by_kind(struct lowerer *l, const struct node *node) {
    if (node->is_constant)
        return lower_constant(l, node);
    if (node->expansion)
        return lower_node(l, node->expansion);
    // clang-format off
    switch (node->kind) {
    case NODE_VARIABLE: return lower_variable(l, node);
    case NODE_MAP:      return map_read(l, lower_key(l, node->map, kid(node, 0)), node->type);
    case NODE_CALL:     return node->builtin->lower(l, node);
    case NODE_UNARY:    return lower_unary(l, node);
    case NODE_BINARY:   return scalar_value(node->type, lower_binary(l, node));
    case NODE_STEP:     return lower_step(l, node);
    case NODE_CAST:     return lower_cast(l, node);
    case NODE_FIELD:    return lower_field(l, node);
    case NODE_INDEX:    return lower_index(l, node);
    case NODE_TUPLE:
    case NODE_RECORD:   return lower_compound(l, node);
    case NODE_BLOCK:    return lower_block(l, node);
    case NODE_IF:       return lower_if(l, node);
    case NODE_ASSIGN:   lower_assign(l, node); break;
    case NODE_LET:      lower_let(l, node); break;
    case NODE_WHILE:
    case NODE_UNROLL:
    case NODE_FOR:      lower_loop(l, node); break;
    default:            lower_jump(l, node); break;
    }
    // clang-format on
    return no_value();
}

/* Whoever raises the limit on probes or programs gets room to match. */
static void check_total_size(struct lowerer *l, const struct node *node) {
    enum { USUAL_PROBES = 1024, MOST_MEGABYTES = 160, MOST_NODES = 2000000 };
    struct compiler *c = l->compiler;
    uint64_t probes = MAX(l->settings->max_probes, l->settings->max_bpf_progs);
    uint64_t shares = MAX(MIN(probes, UINT32_MAX) / USUAL_PROBES, 1);
    const char *hint = "use `for` in place of unroll, or split the script";
    if ((c->arena->total + c->transient.total) >> 20 >= shares * MOST_MEGABYTES)
        compile_error(c, node->span, hint, "The script is too large: compiling takes over %lu MB",
                      shares * MOST_MEGABYTES);
    if (++l->assembly->node_count > shares * MOST_NODES)
        compile_error(c, node->span, hint, "The script is too large: more than %lu nodes, unrolled",
                      shares * MOST_NODES);
}

struct value lower_node(struct lowerer *l, const struct node *node) {
    /* The kernel takes a million instructions at most, and this bounds our memory too. */
    enum { MAX_STEPS = 400000 };
    if (++l->size + l->fn->value_count > MAX_STEPS)
        compile_error(l->compiler, node->span, "use `for` in place of unroll, or split the probe",
                      "This probe is too large for the kernel");
    check_total_size(l, node);
    const void *outer = l->fn->origin;
    l->fn->origin = &node->span;
    struct value value = lower_by_kind(l, node);
    l->fn->origin = outer;
    return value;
}
