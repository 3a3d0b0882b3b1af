#include "codegen/regalloc.h"

/* Positions count values, two apiece: arguments are read at the even one, and the result is
 * written at the odd one. So a result may take the register of an argument that ends there. */
struct interval {
    const struct ir_value *value;
    uint32_t start, end, uses;
    uint32_t calls_before; /* how many calls precede the start, and the end */
    uint32_t calls_before_end;
};

struct allocator {
    struct interval *intervals; /* by the value's id */
    VEC(struct interval *) by_start;
    struct location *locations;
    struct interval *holders[10]; /* by register */
    uint32_t position, calls;
};

static void define(struct allocator *a, const struct ir_value *value, uint32_t position) {
    struct interval *interval = &a->intervals[value->id];
    if (interval->value)
        return;
    *interval = (struct interval){value, position, position, 0, a->calls, a->calls};
    vec_push(&a->by_start, interval);
}

static void use(struct allocator *a, const struct ir_value *value) {
    if (ir_is_floating(value))
        return;
    struct interval *interval = &a->intervals[value->id];
    interval->end = a->position;
    interval->calls_before_end = a->calls;
    interval->uses++;
}

/* A phi is written before each jump to its block. It starts at the first of them, and so shares
 * its place with nothing that those jumps still need. */
static void visit_edge(struct allocator *a, const struct ir_block *from,
                       const struct ir_block *to) {
    if (to->values.items[0]->op != IR_PHI)
        return;
    size_t edge = ir_edge_number(from, to);
    for (ir_ref *phi = to->values.items; (*phi)->op == IR_PHI; phi++) {
        define(a, *phi, a->position);
        use(a, (*phi)->args.items[edge]);
    }
}

static void visit_value(struct allocator *a, const struct ir_value *value) {
    if (value->op == IR_PHI)
        return;
    a->position += 2;
    vec_each (arg, &value->args)
        use(a, *arg);
    for (int i = 0; i < 2 && value->targets[i]; i++)
        visit_edge(a, value->block, value->targets[i]);
    a->calls += ir_is_call(value);
    define(a, value, a->position + 1);
}

static double benefit(const struct interval *interval) {
    return (double)interval->uses / (interval->end - interval->start + 1);
}

static void assign_register(struct allocator *a, struct interval *interval) {
    static const uint8_t order[] = {1, 2, 3, 6, 7, 8, 9};
    /* A parameter must not land on another one that has yet to be moved. */
    bool must_survive =
        interval->calls_before_end > interval->calls_before || interval->value->op == IR_PARAM;
    int chosen = -1;
    for (size_t i = must_survive ? 3 : 0; i < ARRAY_LEN(order); i++) {
        const struct interval *holder = a->holders[order[i]];
        if (!holder || holder->end < interval->start) {
            chosen = order[i];
            a->holders[chosen] = NULL;
            break;
        }
        if (benefit(holder) < benefit(chosen < 0 ? interval : a->holders[chosen]))
            chosen = order[i];
    }
    if (chosen < 0) {
        a->locations[interval->value->id].kind = ON_STACK;
        return;
    }
    if (a->holders[chosen])
        a->locations[a->holders[chosen]->value->id].kind = ON_STACK;
    a->holders[chosen] = interval;
    a->locations[interval->value->id] = (struct location){IN_REGISTER, (int16_t)chosen};
}

/* Returns the size of the frame, with the spills below what the function already uses. */
static uint32_t assign_slots(struct allocator *a, uint32_t frame_size) {
    enum { TOO_MANY = 65 };
    uint32_t busy_until[TOO_MANY] = {0}, slots = 0;
    vec_each (interval, &a->by_start) {
        struct location *location = &a->locations[(*interval)->value->id];
        if (location->kind != ON_STACK)
            continue;
        uint32_t slot = 0;
        while (slot < TOO_MANY - 1 && busy_until[slot] >= (*interval)->start)
            slot++;
        busy_until[slot] = (*interval)->end;
        slots = MAX(slots, slot + 1);
        location->where = (int16_t)(-(int)(frame_size + 8 * (slot + 1)));
    }
    return frame_size + 8 * slots;
}

struct allocation allocate_registers(struct arena *arena, const struct ir_function *fn) {
    struct allocator a = {
        .intervals = xcalloc(fn->value_count + 1, sizeof(struct interval)),
        .locations = arena_array(arena, struct location, fn->value_count + 1),
    };
    vec_each (block, &fn->blocks)
        vec_each (value, &(*block)->values)
            visit_value(&a, *value);
    vec_each (interval, &a.by_start)
        if ((*interval)->uses)
            assign_register(&a, *interval);
    struct allocation result = {a.locations, assign_slots(&a, fn->frame_size)};
    vec_free(&a.by_start);
    free(a.intervals);
    return result;
}
