/* A table whose keys hold stacks, as a profile. */
#include "out/script/views.h"

static const struct datum *parts_of(const struct datum *key, size_t *count) {
    *count = key->kind == DATUM_TUPLE ? key->size : 1;
    return key->kind == DATUM_TUPLE ? key->items : key;
}

bool table_is_profile(const struct table *table) {
    if (!table->has_keys || !table->rows.len || table->kind != TABLE_VALUES ||
        table->rows.items[0].value.kind > DATUM_UNSIGNED)
        return false;
    size_t count;
    const struct datum *parts = parts_of(&table->rows.items[0].key, &count);
    while (count && parts[count - 1].kind != DATUM_STACK)
        count--;
    return count > 0;
}

static uint32_t add_stack(struct profile *profile, uint32_t node, const struct datum *stack) {
    for (size_t i = stack->size; i-- > 0;) {
        const struct datum *frame = &stack->items[i];
        const char *name = frame->label ? frame->label : "[unknown]";
        enum frame_kind kind = streq(name, CUT_STACK_LABEL) ? FRAME_LABEL
                               : stack->is_kernel           ? FRAME_KERNEL
                                                            : FRAME_USER;
        node = profile_child(profile, node, profile_frame(profile, name, strlen(name), kind));
    }
    return node;
}

static uint32_t add_label(struct profile *profile, uint32_t node, const struct datum *part,
                          struct view_style style) {
    struct strbuf text = {0};
    style.raw_strings = true;
    write_datum(&text, part, &style);
    node = profile_child(profile, node,
                         profile_frame(profile, strbuf_text(&text), text.len, FRAME_LABEL));
    strbuf_free(&text);
    return node;
}

void table_to_profile(const struct table *table, struct profile *profile,
                      const struct view_style *style) {
    vec_each (row, &table->rows) {
        size_t count;
        const struct datum *parts = parts_of(&row->key, &count);
        uint32_t node = PROFILE_ROOT;
        for (size_t i = 0; i < count; i++)
            if (parts[i].kind != DATUM_STACK)
                node = add_label(profile, node, &parts[i], *style);
        for (int is_kernel = 0; is_kernel <= 1; is_kernel++)
            for (size_t i = 0; i < count; i++)
                if (parts[i].kind == DATUM_STACK && parts[i].is_kernel == is_kernel)
                    node = add_stack(profile, node, &parts[i]);
        bool is_negative = row->value.kind == DATUM_SIGNED && (int64_t)row->value.number < 0;
        profile_add(profile, node, is_negative ? 0 : row->value.number);
    }
}
