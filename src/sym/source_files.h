/* The text of the source files that debug information names. Start from {0}. */
#pragma once

#include "base/hashmap.h"
#include "sym/debug_info.h"

struct source_files {
    const char *symfs; /* a folder to look below first, or NULL */
    struct hashmap by_path;
    struct arena arena;
};

/* Appends the lines of a file that `elf` names, unless the owner of `elf` might not read it. */
bool source_file_read(struct arena *arena, struct elf_file *elf, const char *path,
                      string_vec *lines, struct error *err);
/* The line of a frame of `elf`, without its end; or NULL. Untrusted. Says once if the file is newer
 * than the program. */
const char *source_line(struct source_files *files, struct elf_file *elf,
                        const struct source_frame *frame);
void source_files_free(struct source_files *files);
