#include "ir/passes.h"

static bool has_effect(const struct ir_value *value) {
    return value->op >= IR_STORE && value->op != IR_FETCH && !value->stable;
}

/* Every use comes after its definition, so one walk from the end finds all that is needed. */
static void sweep_block(struct ir_block *block) {
    for (size_t i = block->values.len; i-- > 0;) {
        ir_ref value = block->values.items[i];
        value->live |= has_effect(value) && !value->replacement;
        for (size_t arg = 0; value->live && arg < value->args.len; arg++)
            value->args.items[arg]->live = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < block->values.len; i++)
        if (block->values.items[i]->live)
            block->values.items[kept++] = block->values.items[i];
    block->values.len = kept;
}

void ir_drop_dead(struct ir_function *fn) {
    for (size_t i = fn->blocks.len; i-- > 0;)
        sweep_block(fn->blocks.items[i]);
}
