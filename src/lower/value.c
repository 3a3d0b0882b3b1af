/* Values: reading them from traced memory, converting, storing and comparing them. */
#include "lower/lowerer.h"

/* The last byte of a string that max_strlen has cut, in place of its NUL. */
enum { CUT_MARK = 0xff, LONGEST_IMMEDIATE = 64 };

struct value foreign_value(struct lowerer *l, const struct type *type, ir_ref address,
                           enum address_space space) {
    if (!type_is_scalar(type))
        return (struct value){type, VALUE_FOREIGN, address, .space = space,
                              .limit = ir_const(l->fn, type->size)};
    ir_ref raw = read_number(l, address, space, type->size);
    if (type->kind == TYPE_BOOL)
        return scalar_value(type, ir_compare(l->fn, IR_NE, raw, ir_const(l->fn, 0)));
    return scalar_value(type, ir_extend(l->fn, raw, 8 * type->size, type->is_signed));
}

struct value as_foreign(struct lowerer *l, struct value value) {
    if (value.kind == VALUE_FOREIGN && value.space != SPACE_CONTEXT)
        return value;
    ir_ref address = ir_number(l->fn, ir_address(l->fn, place_of(l, value, value.type)));
    return (struct value){value.type, VALUE_FOREIGN, address, .space = SPACE_KERNEL,
                          .limit = ir_const(l->fn, value.type->size)};
}

struct value value_of_words(struct lowerer *l, const struct type *type, const ir_ref *words) {
    struct ir_place place = temporary(l, type_stored_size(type));
    for (size_t i = 0; words[i]; i++)
        ir_store(l->fn, ir_place_at(place, 8 * i), 8, words[i]);
    return local_value(type, place);
}

ir_ref scalar_of(struct lowerer *l, struct value value) {
    return value.kind == VALUE_LOCAL ? ir_load(l->fn, value.place, 8) : value.scalar;
}

/* Word number `index` of a constant or local value; zero past its end. */
static ir_ref word_of(struct lowerer *l, struct value value, uint64_t index) {
    if (value.kind == VALUE_LOCAL && 8 * index < type_stored_size(value.type))
        return ir_load(l->fn, ir_place_at(value.place, 8 * index), 8);
    int64_t word = 0;
    size_t length = value.kind == VALUE_TEXT ? strlen(value.text) : 0;
    if (8 * index < length)
        memcpy(&word, value.text + 8 * index, MIN(length - 8 * index, 8));
    return ir_const(l->fn, word);
}

static void store_text(struct lowerer *l, struct value value, const struct type *type,
                       struct ir_place to) {
    value.text = arena_copy(l->fn->arena, value.text, strnlen(value.text, type->size - 1));
    uint64_t size = align_up(strlen(value.text), 8);
    if (size > LONGEST_IMMEDIATE)
        copy_memory(l, to, constant_place(l, value.text, strlen(value.text)), size);
    for (uint64_t at = 0; size <= LONGEST_IMMEDIATE && at < size; at += 8)
        ir_store(l->fn, ir_place_at(to, at), 8, word_of(l, value, at / 8));
    zero_memory(l, ir_place_at(to, size), type_stored_size(type) - size);
}

/* The helper leaves room for a NUL, so a string that fills its capacity needs one more read. */
static void store_foreign_string(struct lowerer *l, struct value value, const struct type *type,
                                 struct ir_place to) {
    struct ir_function *fn = l->fn;
    uint32_t capacity = value.type->size;
    bool is_known = value.limit->op == IR_CONST;
    zero_memory(l, to, type_stored_size(type));
    ir_ref size =
        is_known ? ir_const(fn, value.limit->imm + 1) : ir_binary_imm(fn, IR_ADD, value.limit, 1);
    ir_ref length =
        read_memory(l, ir_address(fn, to), size, type->size, value.scalar, value.space, true);
    if (type->size < capacity || (is_known && value.limit->imm < capacity) ||
        (type->size > capacity && !value.type->may_be_cut))
        return;
    struct ir_place last = ir_place_at(to, capacity - 1);
    struct ir_block *end = ir_when(fn, IR_SGE, length, capacity);
    ir_jump_if(fn, IR_LT, value.limit, capacity, end);
    read_memory(l, ir_address(fn, last), ir_const(fn, 1), 1,
                ir_binary_imm(fn, IR_ADD, value.scalar, capacity - 1), value.space, false);
    if (value.type->may_be_cut) {
        ir_jump_if(fn, IR_EQ, ir_load(fn, last, 1), 0, end);
        ir_store(fn, last, 1, ir_const(fn, CUT_MARK));
    }
    ir_begin(fn, end);
}

static void store_foreign(struct lowerer *l, struct value value, struct ir_place to) {
    uint64_t stored = type_stored_size(value.type);
    uint64_t size = value.type->kind == TYPE_STRUCT || value.type->kind == TYPE_ARRAY
                        ? type_c_size(value.type)
                        : stored;
    for (uint64_t at = 0; value.space == SPACE_CONTEXT && at < size; at += 8)
        ir_store(l->fn, ir_place_at(to, at), 8,
                 read_number(l, ir_const(l->fn, value.scalar->imm + (int64_t)at), SPACE_CONTEXT,
                             MIN(size - at, 8)));
    if (value.space == SPACE_CONTEXT || !size)
        return;
    if (size < stored)
        zero_memory(l, ir_place_at(to, stored - 8), 8);
    read_memory(l, ir_address(l->fn, to), ir_const(l->fn, (int64_t)size), size, value.scalar,
                value.space, false);
}

static void store_local(struct lowerer *l, struct value value, const struct type *type,
                        struct ir_place to) {
    uint64_t from_size = type_stored_size(value.type), size = type_stored_size(type);
    copy_memory(l, to, value.place, MIN(from_size, size));
    zero_memory(l, ir_place_at(to, from_size), size - MIN(from_size, size));
    if (type->size >= value.type->size)
        return;
    bool is_buffer = type->kind == TYPE_BUFFER;
    for (uint64_t at = is_buffer ? 8 + type->size : type->size - 1; at < size; at++)
        ir_store(l->fn, ir_place_at(to, at), 1, ir_const(l->fn, 0));
}

static bool has_same_layout(const struct type *a, const struct type *b) {
    for (size_t i = 0; type_has_fields(a) && i < a->size; i++)
        if ((a->fields[i].name && !streq(a->fields[i].name, b->fields[i].name)) ||
            !has_same_layout(a->fields[i].type, b->fields[i].type))
            return false;
    return type_is_scalar(a) || (a->size <= b->size && type_stored_size(a) == type_stored_size(b));
}

static void store_fields(struct lowerer *l, struct value value, const struct type *type,
                         struct ir_place to) {
    for (size_t i = 0; i < type->size; i++) {
        size_t from = type->kind == TYPE_RECORD
                          ? (size_t)type_find_field(value.type, type->fields[i].name)
                          : i;
        struct value field =
            local_value(value.type->fields[from].type,
                        ir_place_at(value.place, type_field_offset(value.type, from)));
        store_value(l, field, type->fields[i].type, to);
        to = ir_place_at(to, type_stored_size(type->fields[i].type));
    }
}

void store_value(struct lowerer *l, struct value value, const struct type *type,
                 struct ir_place to) {
    if (type_is_scalar(type))
        ir_store(l->fn, to, 8, scalar_of(l, value));
    else if (value.kind == VALUE_TEXT)
        store_text(l, value, type, to);
    else if (value.kind == VALUE_FOREIGN && type->kind == TYPE_STRING)
        store_foreign_string(l, as_foreign(l, value), type, to);
    else if (value.kind == VALUE_FOREIGN && has_same_layout(value.type, type))
        store_foreign(l, value, to);
    else if (value.kind == VALUE_FOREIGN)
        store_value(l, local_value(value.type, place_of(l, value, value.type)), type, to);
    else if (type_has_fields(type) && !has_same_layout(value.type, type))
        store_fields(l, value, type, to);
    else
        store_local(l, value, type, to);
}

static struct ir_place copy_of(struct lowerer *l, struct value value, const struct type *type) {
    struct ir_place place = temporary(l, type_stored_size(type));
    if (value.kind == VALUE_FOREIGN && value.space == SPACE_CONTEXT)
        store_foreign(l, value, place);
    else
        store_value(l, value, type, place);
    return place;
}

struct ir_place place_of(struct lowerer *l, struct value value, const struct type *type) {
    return value.kind == VALUE_LOCAL && has_same_layout(value.type, type) ? value.place
                                                                          : copy_of(l, value, type);
}

struct value hold(struct lowerer *l, struct value value, const struct node *later) {
    if (!later || later->is_constant || later->kind == NODE_VARIABLE || value.kind == VALUE_TEXT ||
        value.kind == VALUE_NONE)
        return value;
    bool may_change = later->uses & (USES_ASSIGNMENT | USES_OUTPUT | USES_MAP_COMMAND);
    bool is_at_risk =
        value.kind == VALUE_SCALAR ? l->is_roomy && value.scalar->op != IR_CONST : may_change;
    return is_at_risk ? local_value(value.type, copy_of(l, value, value.type)) : value;
}

/* Of a foreign string, reads no more than a comparison can look at. */
static struct value comparable_string(struct lowerer *l, struct value string, struct value other,
                                      uint64_t most) {
    if (string.kind != VALUE_FOREIGN)
        return string;
    uint64_t needed =
        MIN(most, other.kind == VALUE_TEXT ? strlen(other.text) + 1 : other.type->size + 1);
    const struct type *type = needed < string.type->size - 1
                                  ? type_string(l->fn->arena, needed + 1, TRUST_NAME)
                                  : string.type;
    return local_value(type, place_of(l, string, type));
}

/* Both are padded with zeros, so they are compared a word at a time and without a branch. */
ir_ref difference(struct lowerer *l, struct value a, struct value b, const struct type *type,
                  uint64_t most) {
    if (type->kind == TYPE_STRING) {
        a = comparable_string(l, a, b, most);
        b = comparable_string(l, b, a, most);
        most = MIN(most, align_up(MIN(a.type->size, b.type->size) + 1, 8));
    } else {
        a = local_value(type, place_of(l, a, type));
        b = local_value(type, place_of(l, b, type));
        most = MIN(most, type_stored_size(type));
    }
    ir_ref bits = ir_const(l->fn, 0);
    for (uint64_t at = 0; at < most; at += 8) {
        ir_ref first = word_of(l, a, at / 8),
               differing = ir_binary(l->fn, IR_XOR, first, word_of(l, b, at / 8));
        bits = ir_binary(l->fn, IR_OR, bits,
                         ir_extend(l->fn, differing, 8 * MIN(most - at, 8), false));
    }
    return bits;
}
