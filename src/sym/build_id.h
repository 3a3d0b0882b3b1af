/* The hash by which a linker names one build of a file. */
#pragma once

#include "base/cursor.h"

enum { BUILD_ID_MAX = 64, BUILD_ID_TEXT = 2 * BUILD_ID_MAX + 1 };

struct build_id {
    uint8_t size; /* 0 if there is none */
    uint8_t bytes[BUILD_ID_MAX];
};

/* Writes lower-case hex into `text`, and returns that. */
const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT]);
/* Whether both exist and agree. A recording keeps 20 bytes, and may pad a shorter id with zeros. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

struct elf_note {
    uint32_t type;
    const char *owner;
    struct cursor body;
};

/* Consumes one ELF note; false at the end, or with `notes->overrun` set if it is damaged. */
bool note_next(struct cursor *notes, struct elf_note *note);
/* Looks through ELF notes for the build id. */
bool build_id_from_notes(struct cursor notes, struct build_id *id);
