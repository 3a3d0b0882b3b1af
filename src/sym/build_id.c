#include "sym/build_id.h"

#include <elf.h>

const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT]) {
    char *next = text;
    for (size_t i = 0; i < id->size; i++) {
        *next++ = "0123456789abcdef"[id->bytes[i] >> 4];
        *next++ = "0123456789abcdef"[id->bytes[i] & 15];
    }
    *next = '\0';
    return text;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b) {
    return a->size && b->size && memcmp(a->bytes, b->bytes, 20) == 0;
}

static struct cursor padded_part(struct cursor *c, uint32_t size) {
    struct cursor part = cursor_part(c, size);
    cursor_take(c, MIN(-size & 3, cursor_left(c)));
    return part;
}

bool note_next(struct cursor *notes, struct elf_note *note) {
    if (!cursor_left(notes))
        return false;
    uint32_t owner_size = cursor_u32(notes), body_size = cursor_u32(notes);
    note->type = cursor_u32(notes);
    struct cursor owner = padded_part(notes, owner_size);
    note->owner = cursor_string(&owner);
    note->body = padded_part(notes, body_size);
    return !notes->overrun;
}

bool build_id_from_notes(struct cursor notes, struct build_id *id) {
    for (struct elf_note note; note_next(&notes, &note);) {
        if (note.type == NT_GNU_BUILD_ID && streq(note.owner, "GNU") && note.body.size) {
            *id = (struct build_id){.size = MIN(note.body.size, BUILD_ID_MAX)};
            cursor_read(&note.body, id->bytes, id->size);
            return true;
        }
    }
    return false;
}
