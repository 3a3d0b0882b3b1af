#include "sym/zip.h"

#include "base/cursor.h"
#include "sys/file.h"

#include "base/arena.h"

enum {
    END_SIZE = 22,
    MAX_COMMENT = 65535,
    LOCAL_HEADER_SIZE = 30,
    ENTRY_MAGIC = 0x02014b50,
    MAX_DIRECTORY_SIZE = 128 << 20,
};

struct archive {
    int fd;
    uint64_t size;
    struct arena arena;
};

static struct cursor read_part(struct archive *zip, uint64_t offset, uint64_t size) {
    uint8_t *bytes = arena_alloc(&zip->arena, size + 1);
    ssize_t got = pread(zip->fd, bytes, size, (off_t)offset);
    return (struct cursor){bytes, MAX(got, 0)};
}

static bool read_directory(struct archive *zip, struct cursor *directory) {
    uint64_t tail_size = MIN(zip->size, END_SIZE + MAX_COMMENT);
    struct cursor tail = read_part(zip, zip->size - tail_size, tail_size);
    for (size_t end = tail.size; end >= END_SIZE; end--) {
        if (memcmp(tail.data + end - END_SIZE, "PK\5\6", 4) != 0)
            continue;
        cursor_seek(&tail, end - END_SIZE + 12);
        uint32_t size = cursor_u32(&tail), offset = cursor_u32(&tail);
        *directory = read_part(zip, offset, MIN(MIN(size, zip->size), MAX_DIRECTORY_SIZE));
        return true;
    }
    return false;
}

static bool find_member(struct archive *zip, const char *name, const char *member, uint64_t *offset,
                        uint64_t *size, struct error *err) {
    struct cursor directory;
    if (!read_directory(zip, &directory))
        return fail(err, 0, NULL, "%s is not a ZIP archive", name);
    while (cursor_u32(&directory) == ENTRY_MAGIC) {
        cursor_take(&directory, 6);
        uint16_t method = cursor_u16(&directory);
        cursor_take(&directory, 12);
        *size = cursor_u32(&directory);
        uint16_t name_size = cursor_u16(&directory), extra_size = cursor_u16(&directory);
        uint16_t comment_size = cursor_u16(&directory);
        cursor_take(&directory, 8);
        uint64_t header_offset = cursor_u32(&directory);
        const uint8_t *found = cursor_take(&directory, name_size);
        cursor_take(&directory, extra_size + comment_size);
        if (!found || name_size != strlen(member) || memcmp(found, member, name_size) != 0)
            continue;
        if (method != 0)
            return fail(err, 0, "only a stored member can be mapped; probe the unpacked file",
                        "%s is compressed in %s", member, name);
        struct cursor header = read_part(zip, header_offset, LOCAL_HEADER_SIZE);
        cursor_seek(&header, LOCAL_HEADER_SIZE - 4);
        *offset = header_offset + LOCAL_HEADER_SIZE + cursor_u16(&header);
        *offset += cursor_u16(&header);
        if (header.overrun || !*size || *offset + *size > zip->size)
            return fail(err, 0, NULL, "%s is empty or cut short in %s", member, name);
        return true;
    }
    return fail(err, 0, NULL, "%s has no member %s", name, member);
}

bool zip_find_member(const char *path, const char *name, const char *member, uint64_t *offset,
                     uint64_t *size, struct error *err) {
    struct archive zip = {.fd = open_regular_at(AT_FDCWD, path, O_RDONLY)};
    if (zip.fd < 0)
        return fail(err, errno, NULL, "cannot open %s", name);
    zip.size = lseek(zip.fd, 0, SEEK_END);
    bool ok = find_member(&zip, name, member, offset, size, err);
    arena_free(&zip.arena);
    close(zip.fd);
    return ok;
}
