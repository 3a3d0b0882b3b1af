/* Operators, and the folding of constants. */
#include "lang/checker.h"

#include "ir/ir.h"
#include "lang/operators.h"

static const struct type *pointer_arithmetic_type(struct checker *k, const struct node *node,
                                                  const struct type *left,
                                                  const struct type *right) {
    const struct type *pointer = left->kind == TYPE_POINTER ? left : right;
    if (left->kind == right->kind && node->op == OP_SUB)
        return &type_int64;
    if (left->kind == right->kind ||
        (node->op != OP_ADD && (node->op != OP_SUB || pointer != left)))
        return NULL;
    if (pointer->space != SPACE_CONTEXT)
        return pointer;
    return type_pointer(k->arena, pointer->element, SPACE_KERNEL);
}

const struct type *arithmetic_type(struct checker *k, const struct node *node,
                                   const struct type *left, const struct type *right) {
    const struct type *pointer = NULL;
    if (type_is_scalar(left) && type_is_scalar(right) &&
        (left->kind == TYPE_POINTER || right->kind == TYPE_POINTER))
        pointer = pointer_arithmetic_type(k, node, left, right);
    if (pointer)
        return pointer;
    if (!(type_is_integral(left) || left->is_loose) ||
        !(type_is_integral(right) || right->is_loose))
        refuse(k, node, left->kind == TYPE_POINTER ? "cast the pointer to uint64" : NULL,
               "The %s operator cannot be used on %s and %s", operator_text(node->op),
               name_of(k, left), name_of(k, right));
    struct type result = {TYPE_INTEGER, 8, .space = left->space ? left->space : right->space};
    bool subtracts = node->op == OP_SUB;
    bool has_negatives = may_be_negative(left) || may_be_negative(right);
    result.is_signed = subtracts ? has_negatives || !compat_before(k->settings, 26)
                                 : arithmetic_is_signed(left, right);
    if (result.is_signed && !has_negatives && !subtracts)
        result.unsigned_size = 8;
    return type_copy(k->arena, &result);
}

static uint64_t divide(enum operator op, uint64_t a, uint64_t b, bool is_signed) {
    if (!is_signed)
        return op == OP_DIV ? a / b : a % b;
    if ((int64_t)b == -1) /* INT64_MIN / -1 would trap */
        return op == OP_DIV ? -a : 0;
    return op == OP_DIV ? (int64_t)a / (int64_t)b : (int64_t)a % (int64_t)b;
}

/* What literals fold to is a literal, of the narrowest type. */
static const struct type *fold_arithmetic(struct checker *k, struct node *node,
                                          const struct type *type) {
    const struct node *left = kid(node, 0), *right = kid(node, 1);
    bool divides = node->op == OP_DIV || node->op == OP_MOD;
    if (type->kind != TYPE_INTEGER || left->type->kind == TYPE_POINTER || !left->is_constant ||
        !right->is_constant)
        return type;
    if (divides && !right->number) /* it may never run, as in `if ($1) { 100 / $1 }` */
        return type;
    uint64_t value = divides
                         ? divide(node->op, left->number, right->number, type->is_signed)
                         : ir_evaluate(operator_instruction(node->op), left->number, right->number);
    bool are_literals = left->is_literal && right->is_literal;
    if (are_literals && node->op == OP_SUB && !left->type->is_signed &&
        !may_be_negative(right->type) && left->number >= right->number)
        return make_literal(k, node, value, false); /* such as a kernel address less an offset */
    if (!type->is_signed || !are_literals)
        return make_constant(node, type, value);
    return make_literal(k, node, value, (int64_t)value < 0 && !type->unsigned_size);
}

static bool can_compare(const struct type *type) {
    for (size_t i = 0; type_has_fields(type) && i < type->size; i++)
        if (type->fields[i].type->kind == TYPE_STRUCT ||
            (type_has_fields(type->fields[i].type) && !can_compare(type->fields[i].type)))
            return false;
    if (type->kind == TYPE_ARRAY)
        return type_is_integral(type->element) && type->size;
    return type->kind != TYPE_STRUCT;
}

/* Whether two values of types that join are equal; -1 unless both are constant throughout. */
static int constants_equal(const struct node *a, const struct node *b) {
    if (a->is_constant && b->is_constant)
        return a->type->kind == TYPE_STRING ? streq(a->text, b->text) : a->number == b->number;
    a = node_unwrap(a);
    b = node_unwrap(b);
    if (a->kind != b->kind || a->kind < NODE_TUPLE || a->kind > NODE_LABEL)
        return -1;
    int equal = 1;
    for (size_t i = 0; i < a->kids.len && equal >= 0; i++) {
        size_t other =
            a->kind == NODE_RECORD ? (size_t)type_find_field(b->type, kid(a, i)->name) : i;
        int part = constants_equal(kid(a, i), kid(b, other));
        equal = MIN(equal, part);
    }
    return equal;
}

/* Leaves the type in which the two are compared in the node's `detail`. */
static const struct type *check_comparison(struct checker *k, struct node *node) {
    const struct node *left = kid(node, 0), *right = kid(node, 1);
    bool lossy = false, are_scalars = type_is_scalar(left->type) && type_is_scalar(right->type);
    const struct type *joined = type_join(k->arena, left->type, right->type, &lossy);
    if (are_scalars && (!joined || joined->kind == TYPE_POINTER))
        joined = &type_uint64;
    if (!joined)
        refuse(k, node,
               left->type->kind == TYPE_STRING || right->type->kind == TYPE_STRING
                   ? "str() reads the string at an address"
                   : NULL,
               "Type mismatch for '%s': comparing %s with %s", operator_text(node->op),
               name_of(k, left->type), name_of(k, right->type));
    if (!are_scalars && (node->op < OP_EQ || !can_compare(joined)))
        refuse(k, node, NULL, "The %s operator cannot be used on %s", operator_text(node->op),
               name_of(k, joined));
    node->detail = joined;
    int equal = constants_equal(left, right);
    if (equal < 0)
        return &type_bool;
    if (!are_scalars)
        return make_constant(node, &type_bool, equal == (node->op == OP_EQ));
    return make_constant(
        node, &type_bool,
        ir_holds(operator_condition(node->op, joined->is_signed), left->number, right->number));
}

static const struct type *check_logical(struct checker *k, struct node *node) {
    struct node *left = kid(node, 0), *right = kid(node, 1);
    bool is_known = check_condition(k, left) != NULL, decides = node->op == OP_OR;
    is_known &= check_condition(k, right) != NULL;
    if (left->is_constant && (left->number != 0) == decides)
        return make_constant(node, &type_bool, decides);
    if (left->is_constant && right->is_constant)
        return make_constant(node, &type_bool, right->number != 0);
    return is_known ? &type_bool : NULL;
}

const struct type *check_binary(struct checker *k, struct node *node) {
    if (node->op >= OP_AND)
        return check_logical(k, node);
    const struct type *left = check_value(k, kid(node, 0)), *right = check_value(k, kid(node, 1));
    if (!left || !right)
        return NULL;
    if (node->op >= OP_LT)
        return check_comparison(k, node);
    return fold_arithmetic(k, node, arithmetic_type(k, node, left, right));
}

static const struct type *check_address_of(struct checker *k, struct node *node) {
    struct node *operand = kid(node, 0);
    if (operand->kind == NODE_VARIABLE && operand->variable)
        operand->variable->is_addressed = true;
    else if (operand->kind != NODE_VARIABLE && operand->kind != NODE_MAP)
        refuse(k, node, NULL, "Only a variable or a map has an address");
    const struct type *type = check_value(k, operand);
    if (type && operand->kind == NODE_MAP && operand->map->value->kind == TYPE_AGGREGATE)
        refuse(k, node, NULL, "An aggregate has no address");
    if (operand->kind == NODE_MAP)
        operand->map->has_other_keys_than_tid = true;
    return type ? type_pointer(k->arena, type, SPACE_KERNEL) : NULL;
}

static const struct type *check_dereference(struct checker *k, struct node *node,
                                            const struct type *type) {
    if (node_is_builtin(kid(node, 0), "args"))
        return (node->expansion = kid(node, 0))->type;
    if (type->kind == TYPE_INTEGER)
        return &type_uint64;
    if (type->kind != TYPE_POINTER || type->element->kind == TYPE_VOID)
        refuse(k, node, "cast it to a pointer to what is there",
               "Cannot dereference a value of type %s", name_of(k, type));
    require_defined(k, node, type->element);
    return type_as_traced(k->arena, type->element);
}

const struct type *check_unary(struct checker *k, struct node *node) {
    struct node *operand = kid(node, 0);
    if (node->op == OP_ADDRESS)
        return check_address_of(k, node);
    const struct type *type =
        node->op == OP_NOT ? check_condition(k, operand) : check_value(k, operand);
    if (!type)
        return NULL;
    if (node->op == OP_DEREFERENCE)
        return check_dereference(k, node, type);
    if (node->op == OP_NOT)
        return operand->is_constant ? make_constant(node, &type_bool, !operand->number)
                                    : &type_bool;
    if (!type_is_integral(type))
        refuse(k, node, NULL, "The %s operator cannot be used on %s", operator_text(node->op),
               name_of(k, type));
    type = node->op == OP_COMPLEMENT && is_unsigned(type) ? &type_uint64 : &type_int64;
    uint64_t value = node->op == OP_NEGATE ? -operand->number : ~operand->number;
    if (!operand->is_constant)
        return type;
    return type->is_signed && operand->is_literal ? make_literal(k, node, value, (int64_t)value < 0)
                                                  : make_constant(node, type, value);
}
