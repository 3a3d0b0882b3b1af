#include "analyze/call_tree.h"

/* What is left of a walk along one stack. */
struct call_path {
    const struct counted_stack *counted;
    struct call_path *next;
    int32_t frame, step;
};

/* Above a stack that was cut stands one more frame, which says so. */
static int32_t height_of(const struct stack *stack) {
    return (int32_t)(stack->count + stack->is_cut);
}

static const struct function *function_at(const struct call_path *path) {
    static const struct function cut = {CUT_STACK_LABEL};
    const struct stack *stack = path->counted->stack;
    return path->frame < (int32_t)stack->count ? stack->frames[path->frame] : &cut;
}

static void add_path(struct call_node *node, struct call_path *path) {
    weight_add(&node->total, path->counted->weight);
    if (path->frame < 0 || path->frame == height_of(path->counted->stack)) {
        weight_add(&node->self, path->counted->weight);
    } else {
        path->next = node->onward;
        node->onward = path;
    }
}

struct call_node *hotspot_calls(const struct hotspot *row, enum call_direction direction,
                                struct arena *arena) {
    struct call_node *root = arena_new(arena, struct call_node);
    vec_each (at, &row->appearances) {
        bool from_top = direction == CALLS_FROM_TOP && at->frame == 0;
        struct call_path path = {at->counted, NULL,
                                 from_top ? height_of(at->counted->stack) - 1 : (int32_t)at->frame,
                                 direction == CALLERS ? 1 : -1};
        add_path(root, arena_copy(arena, &path, sizeof(path)));
    }
    return root;
}

static struct call_node *child_for(struct call_node *parent, const struct function *function,
                                   struct hashmap *known, struct arena *arena) {
    bool is_inlined = function->kind == FRAME_INLINED;
    const uintptr_t key[] = {(uintptr_t)function->name, is_inlined};
    struct hashmap_entry *entry = hashmap_entry(known, key, sizeof(key));
    if (!entry->value) {
        entry->value =
            arena_copy(arena, &(struct call_node){function->name, is_inlined}, sizeof(*parent));
        vec_push_in(arena, &parent->children, entry->value);
    }
    return entry->value;
}

static int compare_nodes(const void *a, const void *b) {
    const struct call_node *x = *(struct call_node *const *)a, *y = *(struct call_node *const *)b;
    int order = COMPARE(y->total.period, x->total.period);
    order = order ? order : strcmp(x->name, y->name);
    return order ? order : COMPARE(x->is_inlined, y->is_inlined);
}

void call_node_expand(struct call_node *node, struct arena *arena) {
    struct hashmap known = {0};
    for (struct call_path *path; (path = node->onward);) {
        struct call_node *child = child_for(node, function_at(path), &known, arena);
        node->onward = path->next;
        path->frame += path->step;
        add_path(child, path);
    }
    hashmap_free(&known);
    vec_sort(&node->children, compare_nodes);
}
