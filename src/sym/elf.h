/* One program or library. Each part is read when it is first needed, and is read rather than
 * mapped, so that a file that shrinks under us is no crash. Addresses are the file's own virtual
 * ones. Whatever is returned lives as long as the file. */
#pragma once

#include "base/error.h"
#include "sym/build_id.h"
#include "sym/user_file.h"

struct elf_file;

/* On failure these return NULL and fill *err. */
struct elf_file *elf_open(const char *path, struct error *err);
/* Opens what user_file_find found, which may be closed afterwards. */
struct elf_file *elf_open_user_file(const struct user_file *file, struct error *err);
/* Takes over `fd`. Debug files are sought beside `path`, also below `root` unless that is NULL. */
struct elf_file *elf_open_fd(int fd, const char *path, const char *root, struct error *err);
/* Takes over `image`, which came from malloc. */
struct elf_file *elf_open_image(void *image, size_t size, const char *name, struct error *err);
/* Accepts NULL. */
void elf_close(struct elf_file *elf);

const char *elf_path(const struct elf_file *elf);
const struct build_id *elf_build_id(const struct elf_file *elf);
/* Such as EM_X86_64. */
int elf_machine(const struct elf_file *elf);
bool elf_is_64_bit(const struct elf_file *elf);
/* Whether it is a library or a PIE, whose addresses differ at run time. */
bool elf_is_position_independent(const struct elf_file *elf);
/* Whether it lacks a .symtab of its own. */
bool elf_is_stripped(struct elf_file *elf);
/* Whether its table of sections is gone, as from a file that was cut short. */
bool elf_has_lost_sections(const struct elf_file *elf);
uint64_t elf_entry(const struct elf_file *elf);

/* Offsets are those that a uprobe takes: for a member of an archive, from the archive's start. */
bool elf_address_to_offset(const struct elf_file *elf, uint64_t address, uint64_t *offset);
bool elf_offset_to_address(const struct elf_file *elf, uint64_t offset, uint64_t *address);
/* Reads the bytes at an address, such as a function's code; returns how many there were. */
size_t elf_read(struct elf_file *elf, uint64_t address, void *out, size_t size);

struct elf_section {
    struct cursor bytes; /* uncompressed */
    uint64_t address;
};

/* False if the section is missing, empty or damaged. */
bool elf_section(struct elf_file *elf, const char *name, struct elf_section *out);

/* Symbols come from .symtab, or else a separate debug file or .gnu_debugdata, and from .dynsym. */

struct elf_symbol {
    const char *name; /* mangled, without a version */
    uint64_t address, size;
    bool is_function;
    bool is_ifunc; /* the address is that of the resolver, which only picks an implementation */
};

enum elf_symbol_kind { ELF_FUNCTION = 1, ELF_DATA = 2, ELF_ANY = 3 };

/* Finds one symbol, preferring a global one and the default version. It sorts nothing, and opens a
 * debug file only if the file's own tables lack the name. */
bool elf_find_symbol(struct elf_file *elf, const char *name, enum elf_symbol_kind kind,
                     struct elf_symbol *out);
/* Every function, by name and then address. A name has one entry for each address that it has. */
const struct elf_symbol *elf_functions(struct elf_file *elf, size_t *count);
/* The function, PLT stub or variable that holds an address, under its plainest name. */
bool elf_symbol_at(struct elf_file *elf, uint64_t address, struct elf_symbol *out);

/* Where separate debug files are sought besides /usr/lib/debug: DIR[:DIR]..., which is not copied.
 */
void elf_set_debug_folders(const char *folders);
/* Whether the servers in DEBUGINFOD_URLS are asked for debug files, as they are at first.
 * Once they may be again, elf_symbol_at asks for what it had to do without. */
void elf_allow_downloads(bool allowed);
