#include "unwind/expression.h"

#include "unwind/leb128.h"

#include <dwarf.h>

enum { MAX_DEPTH = 16, MAX_LENGTH = 256 };

static bool combine(uint8_t op, uint64_t a, uint64_t b, uint64_t *out) {
    // clang-format off
    switch (op) {
    case DW_OP_plus: *out = a + b; break;
    case DW_OP_minus: *out = a - b; break;
    case DW_OP_mul: *out = a * b; break;
    case DW_OP_and: *out = a & b; break;
    case DW_OP_or: *out = a | b; break;
    case DW_OP_xor: *out = a ^ b; break;
    case DW_OP_shl: *out = a << (b & 63); break;
    case DW_OP_shr: *out = a >> (b & 63); break;
    case DW_OP_eq: *out = a == b; break;
    case DW_OP_ne: *out = a != b; break;
    case DW_OP_ge: *out = (int64_t)a >= (int64_t)b; break;
    case DW_OP_gt: *out = (int64_t)a > (int64_t)b; break;
    case DW_OP_le: *out = (int64_t)a <= (int64_t)b; break;
    case DW_OP_lt: *out = (int64_t)a < (int64_t)b; break;
    default: return false;
    }
    // clang-format on
    return true;
}

static bool read_constant(uint8_t op, struct cursor *c, uint64_t *out) {
    // clang-format off
    switch (op) {
    case DW_OP_lit0 ... DW_OP_lit31: *out = op - DW_OP_lit0; break;
    case DW_OP_const1u: *out = cursor_u8(c); break;
    case DW_OP_const1s: *out = (cursor_u8(c) ^ UINT64_C(0x80)) - 0x80; break;
    case DW_OP_const2u: *out = cursor_u16(c); break;
    case DW_OP_const2s: *out = (int16_t)cursor_u16(c); break;
    case DW_OP_const4u: *out = cursor_u32(c); break;
    case DW_OP_const4s: *out = (int32_t)cursor_u32(c); break;
    case DW_OP_const8u: case DW_OP_const8s: *out = cursor_u64(c); break;
    case DW_OP_constu: *out = cursor_uleb(c); break;
    case DW_OP_consts: *out = cursor_sleb(c); break;
    default: return false;
    }
    // clang-format on
    return true;
}

bool expression_evaluate(const struct rule *rule, const struct unwind_registers *registers,
                         const struct stack_copy *stack, uint64_t cfa, uint64_t *out) {
    struct cursor c = {rule->expression, rule->expression_size};
    uint64_t values[MAX_DEPTH + 1] = {cfa}, *top = values;
    bool ok = c.size <= MAX_LENGTH;
    while (ok && cursor_left(&c)) {
        uint8_t op = cursor_u8(&c);
        if (read_constant(op, &c, top + 1)) {
            top++;
        } else if ((op >= DW_OP_breg0 && op <= DW_OP_breg31) || op == DW_OP_bregx) {
            uint64_t number = op == DW_OP_bregx ? cursor_uleb(&c) : (uint64_t)op - DW_OP_breg0;
            ok = register_read(registers, number, ++top);
            *top += cursor_sleb(&c);
        } else if (op == DW_OP_deref) {
            ok = stack_read(stack, *top, top);
        } else if (op == DW_OP_plus_uconst) {
            *top += cursor_uleb(&c);
        } else if (op == DW_OP_dup) {
            top[1] = *top;
            top++;
        } else if (op != DW_OP_nop) {
            ok = top > values && (op == DW_OP_drop || combine(op, top[-1], *top, top - 1));
            top -= ok;
        }
        ok = ok && !c.overrun && top < values + MAX_DEPTH;
    }
    *out = *top;
    return ok;
}
