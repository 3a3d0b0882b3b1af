#include "model/profile.h"

#include "base/error.h"
#include "base/strbuf.h"

static uint32_t intern(struct profile *profile, struct profile_frame frame) {
    struct strbuf key = {0};
    strbuf_add(&key, frame.name, frame.name_len);
    strbuf_putc(&key, '\0');
    strbuf_add(&key, &frame.tid, sizeof(frame.tid));
    strbuf_putc(&key, (char)frame.kind);
    struct hashmap_entry *entry = hashmap_entry(&profile->frame_ids, key.data, key.len);
    strbuf_free(&key);
    if (!entry->number) {
        frame.name = entry->key;
        vec_push(&profile->frames, frame);
        entry->number = profile->frames.len;
    }
    return entry->number - 1;
}

uint32_t profile_frame(struct profile *profile, const char *name, size_t len,
                       enum frame_kind kind) {
    return intern(profile, (struct profile_frame){name, len, kind});
}

uint32_t profile_thread(struct profile *profile, const char *name, int32_t tid) {
    return intern(profile, (struct profile_frame){name, strlen(name), FRAME_LABEL, tid});
}

uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t frame) {
    if (!profile->nodes.len) {
        vec_push(&profile->nodes, (struct profile_node){0});
        profile->node_ids.arena = &profile->arena;
    }
    uint32_t key[] = {parent, frame};
    struct hashmap_entry *entry = hashmap_entry(&profile->node_ids, key, sizeof(key));
    if (!entry->number) {
        entry->number = profile->nodes.len;
        vec_push(&profile->nodes, (struct profile_node){parent, frame});
    }
    return entry->number;
}

static struct profile_node *weighable(struct profile *profile, uint32_t node) {
    static const char label[] = "[no stack]";
    if (node == PROFILE_ROOT)
        node =
            profile_child(profile, node, profile_frame(profile, label, strlen(label), FRAME_LABEL));
    return &profile->nodes.items[node];
}

static uint64_t part_that_fits(struct profile *profile, uint64_t total, uint64_t weight) {
    if (weight <= UINT64_MAX - total)
        return weight;
    if (!profile->has_overflowed)
        notice("the counts add up to more than 64 bits hold, so the last ones were cut");
    profile->has_overflowed = true;
    return UINT64_MAX - total;
}

void profile_add(struct profile *profile, uint32_t node, uint64_t weight) {
    weight = part_that_fits(profile, profile->total, weight);
    weighable(profile, node)->weight += weight;
    profile->total += weight;
}

void profile_add_before(struct profile *profile, uint32_t node, uint64_t weight) {
    weight = part_that_fits(profile, profile->total_before, weight);
    weighable(profile, node)->before += weight;
    profile->total_before += weight;
    profile->is_differential = true;
}

/* Copies the tree of `other` below `root`, and returns our node for each of its nodes. */
static uint32_t *copy_tree(struct profile *profile, uint32_t root, const struct profile *other) {
    uint32_t *ours = xcalloc(other->nodes.len + 1, sizeof(*ours));
    ours[PROFILE_ROOT] = root;
    for (size_t i = 1; i < other->nodes.len; i++) {
        const struct profile_node *node = &other->nodes.items[i];
        ours[i] = profile_child(profile, ours[node->parent],
                                intern(profile, other->frames.items[node->frame]));
    }
    return ours;
}

void profile_compare(struct profile *profile, const struct profile *earlier) {
    uint32_t *ours = copy_tree(profile, PROFILE_ROOT, earlier);
    for (size_t i = 1; i < earlier->nodes.len; i++)
        profile_add_before(profile, ours[i], earlier->nodes.items[i].weight);
    free(ours);
}

static uint64_t scaled(uint64_t weight, double factor) {
    long double product = (long double)weight * factor + 0.5L;
    return product < (long double)UINT64_MAX ? (uint64_t)product : UINT64_MAX;
}

void profile_graft(struct profile *profile, const char *label, const struct profile *part,
                   double factor) {
    uint32_t frame = profile_frame(profile, label, strlen(label), FRAME_LABEL);
    uint32_t *ours = copy_tree(profile, profile_child(profile, PROFILE_ROOT, frame), part);
    for (size_t i = 1; i < part->nodes.len; i++) {
        profile_add(profile, ours[i], scaled(part->nodes.items[i].weight, factor));
        if (part->is_differential)
            profile_add_before(profile, ours[i], scaled(part->nodes.items[i].before, factor));
    }
    free(ours);
}

void profile_free(struct profile *profile) {
    vec_free(&profile->frames);
    vec_free(&profile->nodes);
    hashmap_free(&profile->frame_ids);
    arena_free(&profile->arena);
    *profile = (struct profile){0};
}
