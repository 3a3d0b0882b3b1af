#include "tracefs/print/expr.h"

#include "base/escape.h"

uint64_t expr_apply(enum expr_kind kind, uint64_t a, uint64_t b) {
    switch (kind) {
    case EXPR_ADD:
        return a + b;
    case EXPR_SUB:
        return a - b;
    case EXPR_MUL:
        return a * b;
    case EXPR_DIV:
        return b ? a / b : 0;
    case EXPR_MOD:
        return b ? a % b : 0;
    case EXPR_AND:
        return a & b;
    case EXPR_OR:
        return a | b;
    case EXPR_XOR:
        return a ^ b;
    case EXPR_SHL:
        return a << (b & 63);
    case EXPR_SHR:
        return a >> (b & 63);
    case EXPR_EQ:
        return a == b;
    case EXPR_NE:
        return a != b;
    case EXPR_LT:
        return a < b;
    case EXPR_LE:
        return a <= b;
    case EXPR_GT:
        return a > b;
    case EXPR_GE:
        return a >= b;
    case EXPR_BOTH:
        return a && b;
    case EXPR_EITHER:
        return a || b;
    case EXPR_NOT:
        return !b;
    default:
        return ~b;
    }
}

uint64_t expr_compute(const struct expr *expr, const struct event_data *data) {
    switch (expr->kind) {
    case EXPR_ELEMENT: {
        struct event_data array = event_bytes(data, expr->field);
        return event_number_at(&array, expr_number(expr->a, data) * expr->number, expr->number);
    }
    case EXPR_WIDEN:
        return sign_extend(expr_number(expr->a, data), expr->number);
    case EXPR_LENGTH:
        return event_bytes(data, expr->field).size;
    case EXPR_CHOICE:
        return expr_number(expr_number(expr->a, data) ? expr->b : expr->c, data);
    default:
        if (expr->kind < EXPR_ADD)
            return 0;
        return expr_apply(expr->kind, expr_number(expr->a, data), expr_number(expr->b, data));
    }
}

struct event_data expr_bytes(const struct expr *expr, const struct event_data *data) {
    if (expr->kind == EXPR_CHOICE)
        return expr_bytes(expr_number(expr->a, data) ? expr->b : expr->c, data);
    return event_bytes(data, expr->kind == EXPR_FIELD ? expr->field : NULL);
}

static void print_hex(uint64_t n, struct strbuf *out) {
    strbuf_add(out, "0x", 2);
    strbuf_hex(out, n);
}

static void print_flags(const struct expr *expr, uint64_t bits, struct strbuf *out) {
    size_t start = out->len;
    vec_each (flag, &expr->names) {
        /* A name without a valid value stands for "none". */
        if (bits ? (bits & flag->value) != flag->value || (int64_t)flag->value <= 0
                 : (int64_t)flag->value >= 0)
            continue;
        if (out->len > start)
            strbuf_puts(out, expr->text);
        strbuf_puts(out, flag->name);
        bits &= ~flag->value;
        if (!bits)
            return;
    }
    if (bits) {
        strbuf_puts(out, out->len > start ? expr->text : "");
        print_hex(bits, out);
    }
}

static void print_symbolic(const struct expr *expr, uint64_t value, struct strbuf *out) {
    vec_each (symbol, &expr->names) {
        if (symbol->value == value) {
            strbuf_puts(out, symbol->name);
            return;
        }
    }
    print_hex(value, out);
}

static void print_dump(const struct expr *expr, const struct event_data *data, struct strbuf *out) {
    struct event_data bytes = expr_bytes(expr->a, data);
    size_t count = MIN(expr_number(expr->b, data), bytes.size);
    for (size_t i = 0; i < count; i++)
        strbuf_printf(out, "%s%02x", i ? expr->text : "", bytes.bytes[i]);
}

static void print_array(const struct expr *expr, const struct event_data *data,
                        struct strbuf *out) {
    struct event_data bytes = expr_bytes(expr->a, data);
    size_t size = MAX(expr_number(expr->c, data), 1);
    size_t count = MIN(expr_number(expr->b, data), bytes.size / size);
    strbuf_putc(out, '{');
    for (size_t i = 0; i < count; i++) {
        strbuf_puts(out, i ? "," : "");
        print_hex(event_number_at(&bytes, i * size, size), out);
    }
    strbuf_putc(out, '}');
}

/* A kernel bitmap is an array of longs. */
static bool bit_is_set(const struct event_data *mask, unsigned long_size, size_t bit) {
    size_t bits = 8 * long_size;
    return event_number_at(mask, bit / bits * long_size, long_size) >> bit % bits & 1;
}

static void print_bitmask(const struct event_data *mask, unsigned long_size, struct strbuf *out) {
    for (size_t word = mask->size / 4; word-- > 0;) {
        uint32_t bits = 0;
        for (unsigned i = 0; i < 32; i++)
            bits |= (uint32_t)bit_is_set(mask, long_size, word * 32 + i) << i;
        strbuf_printf(out, "%08x%s", bits, word ? "," : "");
    }
}

static void print_cpumask(const struct event_data *mask, unsigned long_size, struct strbuf *out) {
    size_t start = out->len;
    for (size_t cpu = 0; cpu < 8 * mask->size; cpu++) {
        if (!bit_is_set(mask, long_size, cpu))
            continue;
        size_t first = cpu;
        while (bit_is_set(mask, long_size, cpu + 1))
            cpu++;
        strbuf_printf(out, "%s%zu", out->len > start ? "," : "", first);
        if (cpu > first)
            strbuf_printf(out, "-%zu", cpu);
    }
}

static void print_field(const struct event_field *field, const struct print_env *env,
                        const struct event_data *data, struct strbuf *out) {
    if (field->kind == FIELD_SCALAR && field->size == env->long_size) { /* a constant's address */
        uint64_t address = event_number_at(data, field->offset, field->size);
        const char *text = env->find_string(env->context, address);
        if (text)
            escape_controls(out, text, strlen(text));
        else
            strbuf_hex(out, address);
        return;
    }
    struct event_data text = event_string(data, field);
    /* A message, as from trace_marker, runs to the end of the record and brings its own newline. */
    if (field->size == 0 && text.size && text.bytes[text.size - 1] == '\n')
        text.size--;
    escape_text(out, (const char *)text.bytes, text.size);
}

void expr_print(const struct expr *expr, const struct print_env *env, const struct event_data *data,
                struct strbuf *out) {
    struct event_data mask;
    switch (expr->kind) {
    case EXPR_CONSTANT:
        strbuf_puts(out, expr->text ? expr->text : "");
        break;
    case EXPR_FIELD:
        print_field(expr->field, env, data, out);
        break;
    case EXPR_CHOICE:
        expr_print(expr_number(expr->a, data) ? expr->b : expr->c, env, data, out);
        break;
    case EXPR_FLAGS:
        print_flags(expr, expr_number(expr->a, data), out);
        break;
    case EXPR_SYMBOLIC:
        print_symbolic(expr, expr_number(expr->a, data), out);
        break;
    case EXPR_HEX:
        print_dump(expr, data, out);
        break;
    case EXPR_ARRAY:
        print_array(expr, data, out);
        break;
    case EXPR_BITMASK:
    case EXPR_CPUMASK:
        mask = event_bytes(data, expr->field);
        (expr->kind == EXPR_BITMASK ? print_bitmask : print_cpumask)(&mask, env->long_size, out);
        break;
    default:
        print_hex(expr_number(expr, data), out);
    }
}
