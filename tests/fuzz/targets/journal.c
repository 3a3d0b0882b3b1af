/* The journal of changes to tracefs. Its steps are read and written again, and never carried out.
 */
#include "fuzz/fuzz.h"

#include "tracefs/undo.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    undo_step_vec steps = {0}, again = {0};
    struct strbuf text = {0};
    strbuf_puts(&text, JOURNAL_FIRST_LINE);
    const char *given = arena_copy(&arena, data, size);
    if (undo_is_readable(given, size))
        undo_parse(&arena, given, &steps);
    vec_each (step, &steps) {
        require(step->path[0] != '/' && !strstr(arena_printf(&arena, "/%s/", step->path), "/../"));
        undo_add_step(&text, step->verb, step->path, step->value);
    }
    undo_parse(&arena, text.data, &again);
    require(undo_is_readable(text.data, text.len) && again.len == steps.len);
    for (size_t i = 0; i < steps.len; i++)
        require(streq(steps.items[i].path, again.items[i].path) &&
                streq(steps.items[i].value, again.items[i].value));
    strbuf_free(&text);
    arena_free(&arena);
    return 0;
}
