#include "out/flame/flame.h"

#include "out/flame/layout.h"

static const char *folded_name(struct arena *arena, const struct profile_frame *frame) {
    static const char suffixes[][5] = {[FRAME_KERNEL] = "_[k]",
                                       [FRAME_JIT] = "_[j]",
                                       [FRAME_INLINED] = "_[i]",
                                       [FRAME_LABEL] = ""};
    struct strbuf name = {0};
    flame_name(&name, frame);
    strbuf_puts(&name, name.len ? suffixes[frame->kind] : "[unnamed]");
    for (char *at = name.data; (at = strchr(at, ';'));)
        *at = ':';
    /* "worker 7" at the end of a line would be read as a count. */
    char *space = strrchr(name.data, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
    const char *copy = arena_strdup(arena, name.data);
    strbuf_free(&name);
    return copy;
}

void flame_write_folded(const struct profile *profile, struct output *out) {
    struct arena arena = {0};
    const char **names = arena_array(&arena, const char *, profile->frames.len + 1);
    for (size_t i = 0; i < profile->frames.len; i++)
        names[i] = folded_name(&arena, &profile->frames.items[i]);
    size_t *ends = arena_array(&arena, size_t, profile->nodes.len + 1);
    struct strbuf stack = {0};
    flame_box_vec boxes = flame_layout(profile);
    vec_each (box, &boxes) {
        const struct profile_node *node = &profile->nodes.items[box->node];
        strbuf_truncate(&stack, ends[box->depth]);
        strbuf_puts(&stack, box->depth ? ";" : "");
        strbuf_puts(&stack, names[node->frame]);
        ends[box->depth + 1] = stack.len;
        if (!node->weight && !node->before)
            continue;
        strbuf_add(&out->buf, stack.data, stack.len);
        if (profile->is_differential)
            strbuf_printf(&out->buf, " %lu", node->before);
        strbuf_printf(&out->buf, " %lu\n", node->weight);
        output_commit(out);
    }
    vec_free(&boxes);
    strbuf_free(&stack);
    arena_free(&arena);
}

flame_writer *flame_writer_for(const char *path) {
    const char *dot = strrchr(path_base(path), '.');
    if (!dot)
        return NULL;
    if (!strcasecmp(dot, ".html") || !strcasecmp(dot, ".htm"))
        return flame_write_html;
    if (!strcasecmp(dot, ".svg"))
        return flame_write_svg;
    if (ends_with(path, ".pb.gz") || !strcasecmp(dot, ".pprof"))
        return flame_write_pprof;
    return !strcasecmp(dot, ".folded") ? flame_write_folded : NULL;
}
