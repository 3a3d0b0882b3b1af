/* Strings, buffers and bytes. */
#include "lower/builtins/builtins.h"

enum { CONCAT_SIZE = 1024 };

/* `str($1)` and `str($1 + 2)` are the parameter's text. Returns NULL for any other argument. */
static const char *parameter_as_text(struct checker *k, struct node *argument) {
    bool has_offset = argument->kind == NODE_BINARY && argument->op == OP_ADD;
    const struct node *parameter = has_offset ? kid(argument, 0) : argument;
    if (parameter->kind != NODE_PARAMETER)
        return NULL;
    const char *text = parameter_text(k, parameter);
    text = text ? text : "";
    if (!has_offset)
        return text;
    check_value(k, kid(argument, 1));
    require(k, kid(argument, 1), 'I', "An offset into a parameter");
    if (kid(argument, 1)->number > strlen(text))
        refuse(k, argument, NULL, "The offset %ld is beyond the end of %s",
               kid(argument, 1)->number, parameter->name);
    return text + kid(argument, 1)->number;
}

/* Some releases count the NUL in the length. */
static bool length_counts_nul(const struct settings *settings, const struct node *call) {
    return compat_since(settings, 23) && !kid(call, 0)->is_constant;
}

static const struct type *check_str(struct checker *k, struct node *call) {
    struct node *source = kid(call, 0), *length = kid(call, 1);
    const char *text = parameter_as_text(k, source);
    if (text)
        source->type = make_text(k, source, text, strlen(text));
    else if (!check_value(k, source))
        return NULL;
    const struct type *type = source->type;
    if (type->kind != TYPE_STRING && !(type->kind == TYPE_ARRAY && type_c_size(type->element) == 1))
        require(k, source, 'a', "Argument 1 of str()");
    if (length && length->is_constant && (int64_t)length->number < 0)
        refuse(k, length, NULL, "The length of str() cannot be negative");
    bool is_known = !length || length->is_constant;
    uint64_t most = length && is_known
                        ? length->number - (length->number && length_counts_nul(k->settings, call))
                        : UINT64_MAX;
    if (source->is_constant && type->kind == TYPE_STRING && is_known)
        return make_text(k, call, arena_copy(k->arena, source->text, MIN(most, source->number)),
                         MIN(most, source->number));
    enum trust trust = type->kind == TYPE_STRING ? type->trust : length ? TRUST_DATA : TRUST_NAME;
    if (!type_is_scalar(type) && type->size && !type->may_be_cut)
        most = MIN(most, type->size);
    /* It must not grow, or `$s = str($s)` would have no type. `index` says that it is as wide. */
    call->index =
        type->kind == TYPE_STRING && most && most == type->size && most <= k->settings->max_strlen;
    if (call->index)
        return type;
    return most < k->settings->max_strlen ? type_string(k->arena, most + 1, trust)
                                          : traced_string(k, trust);
}

static ir_ref at_most(struct lowerer *l, ir_ref n, uint32_t most) {
    if (n->op == IR_CONST)
        return ir_const(l->fn, (int64_t)MIN((uint64_t)n->imm, most));
    return ir_select(l->fn, IR_LT, n, ir_const(l->fn, most), n, ir_const(l->fn, most));
}

static struct value lower_str(struct lowerer *l, const struct node *call) {
    struct value operands[2];
    lower_operands(l, call, operands);
    struct value string = addressed_by(l, operands[0]);
    uint32_t most = call->type->size - !(call->type->may_be_cut || call->index);
    string.type = call->type;
    string.limit = ir_const(l->fn, most);
    if (call->kids.len > 1 && !kid(call, 1)->is_constant) {
        ir_ref length = scalar_of(l, operands[1]);
        if (length_counts_nul(l->settings, call))
            length = ir_binary(l->fn, IR_SUB, length,
                               ir_compare(l->fn, IR_NE, length, ir_const(l->fn, 0)));
        string.limit = at_most(l, length, most);
    }
    /* Our own memory may be what the result is about to be stored in. */
    return type_is_scalar(operands[0].type) || operands[0].kind == VALUE_FOREIGN
               ? string
               : local_value(call->type, place_of(l, string, call->type));
}

static const struct type *check_buf(struct checker *k, struct node *call) {
    const struct node *source = kid(call, 0), *length = kid(call, 1);
    bool is_array = source->type->kind == TYPE_ARRAY || source->type->kind == TYPE_STRING;
    if (!is_array)
        require(k, source, 'a', "Argument 1 of buf()");
    if (!length && (!is_array || !source->type->size))
        refuse(k, call, NULL, "buf() needs a length, unless it is given an array");
    if (length && length->is_constant && (int64_t)length->number < 0)
        refuse(k, length, NULL, "The length of buf() cannot be negative");
    uint64_t size = !length               ? type_c_size(source->type)
                    : length->is_constant ? length->number
                                          : k->settings->max_strlen;
    if (size > k->settings->max_strlen)
        warn(k, call, "raise max_strlen", "buf() keeps only the first %lu of these %lu bytes",
             k->settings->max_strlen, size);
    return type_copy(k->arena, &(struct type){TYPE_BUFFER, MIN(size, k->settings->max_strlen)});
}

/* A constant string with what follows a NUL in it, and with zeros up to `size`. */
static struct value all_bytes_of(struct lowerer *l, const struct node *text, uint32_t size) {
    char *bytes = arena_array(l->fn->arena, char, size + 1);
    memcpy(bytes, text->text, MIN(text->number, size));
    return local_value(text->type, constant_place(l, bytes, size + 1));
}

static struct value lower_buf(struct lowerer *l, const struct node *call) {
    struct value operands[2];
    lower_operands(l, call, operands);
    uint32_t size = call->type->size;
    struct value source =
        addressed_by(l, operands[0].kind == VALUE_TEXT && kid(call, 0)->is_constant
                            ? all_bytes_of(l, kid(call, 0), size)
                            : operands[0]);
    struct ir_place buffer = temporary(l, type_stored_size(call->type));
    ir_ref length =
        at_most(l, call->kids.len > 1 ? scalar_of(l, operands[1]) : ir_const(l->fn, size), size);
    zero_memory(l, buffer, type_stored_size(call->type));
    ir_store(l->fn, buffer, 8, length);
    if (size)
        read_memory(l, ir_address(l->fn, ir_place_at(buffer, 8)), length, size, source.scalar,
                    source.space, false);
    return local_value(call->type, buffer);
}

static const struct type *check_strncmp(struct checker *k, struct node *call) {
    const struct node *a = kid(call, 0), *b = kid(call, 1), *length = kid(call, 2);
    if ((int64_t)length->number < 0)
        refuse(k, length, NULL, "The length of strncmp() cannot be negative");
    return a->is_constant && b->is_constant
               ? make_constant(call, &type_uint64, strncmp(a->text, b->text, length->number) != 0)
               : &type_uint64;
}

static struct value lower_strncmp(struct lowerer *l, const struct node *call) {
    struct value operands[3];
    lower_operands(l, call, operands);
    ir_ref bits = difference(l, operands[0], operands[1], operands[0].type, kid(call, 2)->number);
    return scalar_value(call->type, ir_compare(l->fn, IR_NE, bits, ir_const(l->fn, 0)));
}

static bool is_string_like(const struct type *type) {
    return type->kind == TYPE_STRING ||
           (type->element && type->element->kind == TYPE_INTEGER && type->element->size == 1);
}

static const struct type *check_assert_str(struct checker *k, struct node *call) {
    if (!is_string_like(kid(call, 0)->type))
        refuse(k, kid(call, 0), NULL,
               "This must be a string, an array of int8 or a pointer to int8, not %s",
               name_of(k, kid(call, 0)->type));
    return &type_void;
}

static const struct type *check_strcap(struct checker *k, struct node *call) {
    const struct type *type = kid(call, 0)->type;
    check_assert_str(k, call);
    return make_literal(k, call, type->kind == TYPE_POINTER ? k->settings->max_strlen : type->size,
                        false);
}

static const struct type *check_strlen(struct checker *k, struct node *call) {
    const struct node *string = kid(call, 0);
    check_assert_str(k, call);
    return string->is_constant && string->text
               ? make_constant(call, &type_int64, strlen(string->text))
               : &type_int64;
}

/* Copies a string with its NUL, and gives its length. `room` counts the NUL. */
static ir_ref copy_string(struct lowerer *l, struct value string, ir_ref to, ir_ref room,
                          uint32_t most_room) {
    struct value source = addressed_by(l, string);
    uint32_t longest = string.type->kind == TYPE_POINTER || string.type->may_be_cut
                           ? l->settings->max_strlen - 1
                           : string.type->size;
    ir_ref limit = at_most(
        l,
        source.limit && string.type->kind == TYPE_STRING ? source.limit : ir_const(l->fn, longest),
        longest);
    ir_ref size = ir_binary_imm(l->fn, IR_ADD, limit, 1);
    size = ir_select(l->fn, IR_LT, size, room, size, room);
    ir_ref copied = read_memory(l, to, size, most_room, source.scalar, source.space, true);
    return ir_select(l->fn, IR_SGT, copied, ir_const(l->fn, 0),
                     ir_binary_imm(l->fn, IR_SUB, copied, 1), ir_const(l->fn, 0));
}

static struct value lower_strlen(struct lowerer *l, const struct node *call) {
    struct value string = lower_node(l, kid(call, 0));
    uint32_t room =
        (string.type->kind == TYPE_POINTER ? l->settings->max_strlen : string.type->size) + 1;
    return scalar_value(call->type,
                        copy_string(l, string, ir_address(l->fn, scratch_temporary(l, room)),
                                    ir_const(l->fn, room), room));
}

static const struct type *check_concat(struct checker *k, struct node *call) {
    return type_string(k->arena, CONCAT_SIZE,
                       MAX(kid(call, 0)->type->trust, kid(call, 1)->type->trust));
}

static struct value lower_concat(struct lowerer *l, const struct node *call) {
    struct ir_function *fn = l->fn;
    struct value parts[2];
    lower_operands(l, call, parts);
    struct ir_place result =
        scratch_temporary(l, 2 * CONCAT_SIZE); /* the verifier assumes the worst */
    zero_memory(l, result, CONCAT_SIZE);
    ir_ref start = ir_address(fn, result), size = ir_const(fn, CONCAT_SIZE);
    ir_ref length = copy_string(l, parts[0], start, size, CONCAT_SIZE);
    copy_string(l, parts[1], ir_index(fn, start, length, CONCAT_SIZE - 1, 1),
                ir_binary(fn, IR_SUB, size, length), CONCAT_SIZE);
    return local_value(call->type, result);
}

/* Writes a value's bytes as C lays them out, up to `end`. */
static void pack(struct lowerer *l, const struct type *type, struct ir_place from,
                 struct ir_place to, uint64_t offset, uint64_t end) {
    for (size_t i = 0; type_has_fields(type) && i < type->size; i++) {
        const struct type *field = type->fields[i].type;
        offset = align_up(offset, type_c_align(field));
        pack(l, field, ir_place_at(from, type_field_offset(type, i)), to, offset, end);
        offset += type_c_size(field);
    }
    int64_t size =
        type_has_fields(type) || offset >= end ? 0 : (int64_t)MIN(type_c_size(type), end - offset);
    if (size)
        read_memory(l, ir_address(l->fn, ir_place_at(to, offset)), ir_const(l->fn, size), size,
                    ir_address(l->fn, from), SPACE_KERNEL, false);
}

static const struct type *check_memcmp(struct checker *k, struct node *call) {
    if (kid(call, 2)->number > MAX_VALUE_SIZE)
        refuse(k, kid(call, 2), NULL, "memcmp() compares from 0 to %d bytes", MAX_VALUE_SIZE);
    return &type_int64;
}

/* Words compare as bytes do once they are swapped. */
static struct value lower_memcmp(struct lowerer *l, const struct node *call) {
    struct ir_function *fn = l->fn;
    struct value operands[3];
    struct ir_place bytes[2];
    uint64_t size = kid(call, 2)->number;
    lower_operands(l, call, operands);
    for (int i = 0; i < 2; i++) {
        bytes[i] = temporary(l, size);
        zero_memory(l, bytes[i], align_up(size, 8));
        pack(l, operands[i].type, place_of(l, operands[i], operands[i].type), bytes[i], 0, size);
    }
    struct ir_block *end = ir_block_new(fn);
    size_t order = ir_variable_new(fn, ir_const(fn, 0));
    for (uint64_t at = 0; at < size; at += 8) {
        ir_ref a = ir_swap(fn, ir_load(fn, ir_place_at(bytes[0], at), 8), 8),
               b = ir_swap(fn, ir_load(fn, ir_place_at(bytes[1], at), 8), 8);
        struct ir_block *same = ir_when(fn, IR_NE, ir_binary(fn, IR_XOR, a, b), 0);
        ir_set(fn, order, ir_select(fn, IR_LT, a, b, ir_const(fn, -1), ir_const(fn, 1)));
        ir_jump(fn, end);
        ir_begin(fn, same);
    }
    ir_begin(fn, end);
    return scalar_value(call->type, ir_variable_end(fn, order));
}

static const struct type *check_bswap(struct checker *k, struct node *call) {
    const struct node *n = kid(call, 0);
    const struct type *type = type_integer(k->arena, n->type->size, false);
    return n->is_constant
               ? make_constant(call, type, __builtin_bswap64(n->number) >> (64 - 8 * type->size))
               : type;
}

static struct value lower_bswap(struct lowerer *l, const struct node *call) {
    return scalar_value(call->type,
                        ir_swap(l->fn, lower_scalar(l, kid(call, 0)), call->type->size));
}

static const struct type *check_space(struct checker *k, struct node *call) {
    struct type *type = type_copy(k->arena, kid(call, 0)->type);
    type->space = streq(call->name, "kptr") ? SPACE_KERNEL : SPACE_USER;
    return type;
}

static struct value lower_space(struct lowerer *l, const struct node *call) {
    return scalar_value(call->type, lower_scalar(l, kid(call, 0)));
}

/* One loop goes over both strings, so that the search needs a single callback. */
static const char strstr_macro[] =
    "strstr(text, part) {"
    "  assert_str(text); assert_str(part);"
    "  let $text = if comptime is_str(text) { text } else { str(text) };"
    "  let $part = if comptime is_str(part) { part } else { str(part) };"
    "  let $text_length = strlen($text); let $part_length = strlen($part);"
    "  let $start: int64 = 0; let $matched: int64 = 0;"
    "  for $round : 0..8388608 {"
    "    if $matched == $part_length || $start + $part_length > $text_length { break; }"
    "    if $text[$start + $matched] == $part[$matched] { $matched++; }"
    "    else { $start++; $matched = 0; }"
    "  }"
    "  $matched == $part_length ? $start : -1"
    "}";

// clang-format off
const struct builtin string_builtins[] = {
    {"str", "r|i", NULL, check_str, lower_str},
    {"buf", "v|i", NULL, check_buf, lower_buf},
    {"strncmp", "ssI", NULL, check_strncmp, lower_strncmp},
    {"strlen", "v", NULL, check_strlen, lower_strlen},
    {"strcap", "v", NULL, check_strcap},
    {"assert_str", "v", NULL, check_assert_str, lower_nothing},
    {"str_concat", "ss", NULL, check_concat, lower_concat},
    {"strstr", .macro = strstr_macro},
    {"strcontains", .macro = "strcontains(text, part) { strstr(text, part) >= 0 }"},
    {"memcmp", "vvI", NULL, check_memcmp, lower_memcmp},
    {"bswap", "i", NULL, check_bswap, lower_bswap},
    {"kptr", "a", NULL, check_space, lower_space},
    {"uptr", "a", NULL, check_space, lower_space},
    {0},
};
// clang-format on
