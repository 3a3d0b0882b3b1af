#include "out/flame/layout.h"

#include "base/escape.h"

static int compare_siblings(const void *a, const void *b, void *context) {
    const struct profile *profile = context;
    const struct profile_node *x = &profile->nodes.items[*(const uint32_t *)a];
    const struct profile_node *y = &profile->nodes.items[*(const uint32_t *)b];
    const struct profile_frame *f = &profile->frames.items[x->frame];
    const struct profile_frame *g = &profile->frames.items[y->frame];
    int order = strcmp(f->name, g->name);
    return order ? order : f->tid != g->tid ? COMPARE(f->tid, g->tid) : COMPARE(f->kind, g->kind);
}

struct subtree {
    uint64_t total, before;
    uint32_t size, first_child, child_count, position;
};

/* Lists every node's children side by side, in order, and fills in what each subtree adds up to. */
static uint32_t *list_children(const struct profile *profile, struct subtree *trees) {
    size_t count = profile->nodes.len;
    for (size_t i = count; i-- > 1;) {
        const struct profile_node *node = &profile->nodes.items[i];
        struct subtree *parent = &trees[node->parent];
        parent->total += trees[i].total += node->weight;
        parent->before += trees[i].before += node->before;
        parent->size += ++trees[i].size;
        parent->child_count++;
    }
    uint32_t *children = xcalloc(count, sizeof(*children));
    for (size_t i = 0, end = 0; i < count; i++)
        trees[i].first_child = end += trees[i].child_count;
    for (size_t i = 1; i < count; i++)
        children[--trees[profile->nodes.items[i].parent].first_child] = i;
    for (size_t i = 0; i < count; i++)
        qsort_r(children + trees[i].first_child, trees[i].child_count, sizeof(*children),
                compare_siblings, (void *)profile);
    return children;
}

flame_box_vec flame_layout(const struct profile *profile) {
    size_t count = profile->nodes.len;
    if (count < 2)
        return (flame_box_vec){0};
    struct subtree *trees = xcalloc(count, sizeof(*trees));
    uint32_t *children = list_children(profile, trees);
    flame_box_vec boxes = {xcalloc(count - 1, sizeof(struct flame_box)), count - 1, count - 1};
    for (size_t i = 0; i < count; i++) {
        struct flame_box parent = i ? boxes.items[trees[i].position] : (struct flame_box){0};
        uint32_t position = i ? trees[i].position + 1 : 0;
        uint64_t start = parent.start;
        for (size_t k = 0; k < trees[i].child_count; k++) {
            uint32_t node = children[trees[i].first_child + k];
            struct subtree *child = &trees[node];
            child->position = position;
            boxes.items[position] = (struct flame_box){node, i ? parent.depth + 1 : 0, start,
                                                       child->total, child->before};
            position += child->size;
            start += child->total;
        }
    }
    free(children);
    free(trees);
    return boxes;
}

static bool seems_escaped(const char *text) {
    for (; (text = strchr(text, '\\')); text++)
        if (text[1] && strchr("\\ntrx", text[1]))
            return true;
    return false;
}

void flame_name(struct strbuf *out, const struct profile_frame *frame) {
    size_t start = out->len;
    escape_controls(out, frame->name, frame->name_len);
    /* Only a label is sure to be raw bytes: other frames may come from a folded file. */
    if (frame->kind == FRAME_LABEL && seems_escaped(strbuf_text(out) + start)) {
        strbuf_truncate(out, start);
        escape_text(out, frame->name, frame->name_len);
    }
    if (frame->tid)
        strbuf_printf(out, "-%d", frame->tid);
}
