/* What the files of this folder share about an ELF file. */
#pragma once

#include "sym/elf.h"
#include "sym/symtab.h"

#include <gelf.h>

struct elf_file {
    Elf *elf;
    int fd;      /* or -1 if the file is in `image` */
    char *image; /* owned */
    size_t image_size;
    uint64_t archive_offset;
    const char *path, *root;
    GElf_Ehdr header;
    VEC(GElf_Phdr) segments; /* the loaded ones */
    VEC(void *) unpacked;    /* the sections of elf_unpack_zstd */
    struct build_id build_id;
    struct arena arena;

    struct elf_file *debug, *mini_debug;
    bool sought_debug, sought_mini_debug;
    bool awaits_download; /* its debug file is not here, and no server has been asked yet */

    VEC(struct elf_symbol) functions;
    struct symtab by_address;
    bool listed_functions, listed_addresses;

    struct debug_info *debug_info; /* belongs to debug_info.c */
};

/* The first section of that name or, if `name` is NULL, of that type. */
Elf_Scn *elf_find_section(struct elf_file *elf, const char *name, uint32_t type, GElf_Shdr *header);
/* Unpacks a section in place if zstd has compressed it, which libelf before 0.189 cannot. */
void elf_unpack_zstd(struct elf_file *elf, Elf_Scn *section);
/* The separate debug file, or NULL. */
struct elf_file *elf_debug_file(struct elf_file *elf);
/* The file into which dwz has moved a part of the DWARF of `elf`, or NULL. The caller closes it. */
struct elf_file *elf_find_shared_debug_file(const struct elf_file *elf, const char *root,
                                            const char *name, const struct build_id *id);
/* The file inside .gnu_debugdata, or NULL. */
struct elf_file *elf_mini_debug_file(struct elf_file *elf);
/* The table behind elf_symbol_at. */
struct symtab *elf_symtab(struct elf_file *elf);
/* Reads the file's own symbols into memory now, in case it is overwritten before they are needed.
 */
void elf_keep_symbols(struct elf_file *elf);
void debug_info_close(struct debug_info *info);
