#include "sym/elf_private.h"

#include "sys/file.h"

#include <sys/stat.h>
#include <zstd.h>

enum {
    MAX_NOTES_SIZE = 4096,
    COMPRESSED_BY_ZSTD = 2,
    MAX_COMPRESSION = 1032, /* what zlib can reach, and libelf allows it */
};

static size_t read_at(struct elf_file *elf, uint64_t offset, void *out, size_t size) {
    if (!elf->image) {
        ssize_t got = pread(elf->fd, out, size, (off_t)offset);
        return MAX(got, 0);
    }
    if (offset >= elf->image_size)
        return 0;
    size = MIN(size, elf->image_size - offset);
    memcpy(out, elf->image + offset, size);
    return size;
}

static void read_build_id(struct elf_file *elf, uint64_t offset, uint64_t size) {
    uint8_t notes[MAX_NOTES_SIZE];
    if (!elf->build_id.size) {
        size = read_at(elf, offset, notes, MIN(size, sizeof(notes)));
        build_id_from_notes((struct cursor){notes, size}, &elf->build_id);
    }
}

static bool read_headers(struct elf_file *elf, struct error *err) {
    if (!elf->elf || elf_kind(elf->elf) != ELF_K_ELF || !gelf_getehdr(elf->elf, &elf->header)) {
        char start[SELFMAG] = {0};
        read_at(elf, 0, start, sizeof(start));
        if (memcmp(start, "#!", 2) == 0)
            return fail(err, 0, "name its interpreter instead", "%s is a script, not an ELF file",
                        elf->path);
        return fail(err, 0, NULL, "%s is %s ELF file", elf->path,
                    memcmp(start, ELFMAG, SELFMAG) == 0 ? "a damaged" : "not an");
    }
    for (int i = 0; i < elf->header.e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(elf->elf, i, &segment))
            return fail(err, 0, NULL, "%s is a damaged ELF file: %s", elf->path, elf_errmsg(-1));
        if (segment.p_type == PT_LOAD)
            vec_push_in(&elf->arena, &elf->segments, segment);
        else if (segment.p_type == PT_NOTE)
            read_build_id(elf, segment.p_offset, segment.p_filesz);
    }
    GElf_Shdr notes;
    if (!elf->build_id.size && elf_find_section(elf, ".note.gnu.build-id", 0, &notes))
        read_build_id(elf, notes.sh_offset, notes.sh_size);
    return true;
}

static struct elf_file *begin(struct elf_file source, const char *path, const char *root,
                              struct error *err) {
    struct elf_file *elf = xmalloc(sizeof(*elf));
    *elf = source;
    elf->path = arena_strdup(&elf->arena, path);
    elf->root = root ? arena_strdup(&elf->arena, root) : NULL;
    elf_version(EV_CURRENT);
    elf->elf =
        elf->image ? elf_memory(elf->image, elf->image_size) : elf_begin(elf->fd, ELF_C_READ, NULL);
    if (read_headers(elf, err))
        return elf;
    elf_close(elf);
    return NULL;
}

struct elf_file *elf_open_fd(int fd, const char *path, const char *root, struct error *err) {
    return begin((struct elf_file){.fd = fd}, path, root, err);
}

struct elf_file *elf_open_image(void *image, size_t size, const char *name, struct error *err) {
    return begin((struct elf_file){.fd = -1, .image = image, .image_size = size}, name, NULL, err);
}

struct elf_file *elf_open(const char *path, struct error *err) {
    return elf_open_user_file(&(struct user_file){.name = (char *)path, .path = (char *)path}, err);
}

static struct elf_file *open_member(int fd, const struct user_file *file, struct error *err) {
    char *image = xcalloc(1, file->member_size);
    ssize_t got = pread(fd, image, file->member_size, (off_t)file->member_offset);
    close(fd);
    struct elf_file *elf = elf_open_image(image, MAX(got, 0), file->name, err);
    if (elf)
        elf->archive_offset = file->member_offset;
    return elf;
}

struct elf_file *elf_open_user_file(const struct user_file *file, struct error *err) {
    int fd = open_regular_at(AT_FDCWD, file->path, O_RDONLY);
    if (fd < 0) {
        if (errno == EINVAL)
            fail(err, 0, NULL, "%s is not a regular file", file->name);
        else
            fail(err, errno, NULL, "cannot open %s", file->name);
        return NULL;
    }
    return file->member_size ? open_member(fd, file, err)
                             : elf_open_fd(fd, file->name, file->root, err);
}

void elf_close(struct elf_file *elf) {
    if (!elf)
        return;
    debug_info_close(elf->debug_info);
    elf_close(elf->debug);
    elf_close(elf->mini_debug);
    elf_end(elf->elf);
    close_if_open(elf->fd);
    free(elf->image);
    vec_each (bytes, &elf->unpacked)
        free(*bytes);
    vec_free(&elf->unpacked);
    vec_free(&elf->functions);
    symtab_free(&elf->by_address);
    arena_free(&elf->arena);
    free(elf);
}

const char *elf_path(const struct elf_file *elf) {
    return elf->path;
}

const struct build_id *elf_build_id(const struct elf_file *elf) {
    return &elf->build_id;
}

int elf_machine(const struct elf_file *elf) {
    return elf->header.e_machine;
}

bool elf_is_64_bit(const struct elf_file *elf) {
    return elf->header.e_ident[EI_CLASS] == ELFCLASS64;
}

bool elf_is_position_independent(const struct elf_file *elf) {
    return elf->header.e_type == ET_DYN;
}

bool elf_is_stripped(struct elf_file *elf) {
    GElf_Shdr header;
    return !elf_find_section(elf, NULL, SHT_SYMTAB, &header);
}

bool elf_has_lost_sections(const struct elf_file *elf) {
    size_t count = 0;
    GElf_Shdr header;
    return elf->header.e_shnum && (elf_getshdrnum(elf->elf, &count) != 0 || !count ||
                                   !gelf_getshdr(elf_getscn(elf->elf, count - 1), &header));
}

uint64_t elf_entry(const struct elf_file *elf) {
    return elf->header.e_entry;
}

bool elf_address_to_offset(const struct elf_file *elf, uint64_t address, uint64_t *offset) {
    vec_each (segment, &elf->segments) {
        if (address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset + elf->archive_offset;
            return true;
        }
    }
    return false;
}

bool elf_offset_to_address(const struct elf_file *elf, uint64_t offset, uint64_t *address) {
    offset -= elf->archive_offset;
    vec_each (segment, &elf->segments) {
        if (offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

size_t elf_read(struct elf_file *elf, uint64_t address, void *out, size_t size) {
    uint64_t offset;
    if (!elf_address_to_offset(elf, address, &offset))
        return 0;
    return read_at(elf, offset - elf->archive_offset, out, size);
}

Elf_Scn *elf_find_section(struct elf_file *elf, const char *name, uint32_t type,
                          GElf_Shdr *header) {
    size_t names = 0;
    if (name && elf_getshdrstrndx(elf->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->elf, section));) {
        if (!gelf_getshdr(section, header))
            return NULL;
        const char *found = name ? elf_strptr(elf->elf, names, header->sh_name) : NULL;
        if (name ? found && streq(found, name) : header->sh_type == type)
            return section;
    }
    return NULL;
}

void elf_unpack_zstd(struct elf_file *elf, Elf_Scn *section) {
    GElf_Shdr header;
    GElf_Chdr packing;
    if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &packing) ||
        packing.ch_type != COMPRESSED_BY_ZSTD)
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    size_t start = gelf_fsize(elf->elf, ELF_T_CHDR, 1, EV_CURRENT), size = packing.ch_size;
    void *bytes = size / MAX_COMPRESSION <= data->d_size ? malloc(size) : NULL;
    if (!bytes ||
        ZSTD_decompress(bytes, size, (char *)data->d_buf + start, data->d_size - start) != size) {
        free(bytes);
        return;
    }
    vec_push(&elf->unpacked, bytes);
    data->d_buf = bytes;
    data->d_size = size;
    data->d_type = ELF_T_BYTE;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

bool elf_section(struct elf_file *elf, const char *name, struct elf_section *out) {
    GElf_Shdr header;
    Elf_Scn *section = elf_find_section(elf, name, 0, &header);
    if (!section)
        return false;
    elf_unpack_zstd(elf, section);
    if (!gelf_getshdr(section, &header) ||
        (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
        return false;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf || !data->d_size)
        return false;
    *out = (struct elf_section){{data->d_buf, data->d_size}, header.sh_addr};
    return true;
}
