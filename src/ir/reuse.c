#include "ir/passes.h"

#include "base/hashmap.h"

/* Reusing a value from further back than this costs a spill, and saves less than it costs. */
enum { MAX_DISTANCE = 256, MAX_ARGS = 4 };

/* Everything that decides what a value computes. It is hashed as bytes, so it has no padding. */
struct signature {
    int64_t op, cond, size, offset, limit, imm;
    struct {
        int64_t op, imm, offset;
    } args[MAX_ARGS];
};

static bool is_reusable(const struct ir_value *value) {
    return (value->op >= IR_ADD && value->op <= IR_INDEX) || value->stable;
}

static struct signature signature_of(const struct ir_value *value) {
    struct signature s = {value->op,     value->cond,  value->size,
                          value->offset, value->limit, value->imm};
    for (size_t i = 0; i < value->args.len && i < MAX_ARGS; i++) {
        const struct ir_value *arg = value->args.items[i];
        if (value->op == IR_FETCH && i == 1) /* where the key was put does not matter */
            continue;
        s.args[i].op = arg->op;
        s.args[i].imm = ir_is_floating(arg) ? arg->imm : arg->id;
        s.args[i].offset = ir_is_floating(arg) ? arg->offset : 0;
    }
    return s;
}

/* Walks two blocks up the tree of dominators until they meet. Blocks are numbered in order. */
static uint32_t common_dominator(const uint32_t *dominators, uint32_t a, uint32_t b) {
    while (a != b) {
        if (a > b)
            a = dominators[a];
        else
            b = dominators[b];
    }
    return a;
}

static uint32_t find_dominator(const uint32_t *dominators, const struct ir_block *block) {
    uint32_t found = 0;
    for (size_t i = block->edges.len; i-- > 0;) { /* latest first, so that the walk only climbs */
        uint32_t from = block->edges.items[i].from->id;
        found = found ? common_dominator(dominators, found, from) : from;
    }
    return found;
}

static void reuse_value(struct hashmap *seen, const uint32_t *dominators, ir_ref value) {
    struct signature signature = signature_of(value);
    struct hashmap_entry *entry = hashmap_entry(seen, &signature, sizeof(signature));
    ir_ref earlier = entry->value;
    if (earlier && value->id - earlier->id <= MAX_DISTANCE &&
        common_dominator(dominators, earlier->block->id, value->block->id) == earlier->block->id)
        value->replacement = earlier;
    else
        entry->value = value;
}

void ir_reuse(struct ir_function *fn) {
    struct hashmap seen = {0};
    uint32_t *dominators = xcalloc(fn->blocks.len + 1, sizeof(*dominators));
    vec_each (block, &fn->blocks) {
        dominators[(*block)->id] = find_dominator(dominators, *block);
        vec_each (value, &(*block)->values) {
            ir_follow_replacements(*value);
            if (is_reusable(*value))
                reuse_value(&seen, dominators, *value);
            if ((*value)->op == IR_FETCH) /* the key's words were there only to be compared */
                (*value)->args.len = 2;
        }
    }
    free(dominators);
    hashmap_free(&seen);
}
