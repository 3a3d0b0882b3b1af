/* Finds the symbols and DWARF that were stripped from a file. */
#include "sym/elf_private.h"

#include "base/strbuf.h"
#include "base/text.h"
#include "sys/file.h"

#include <dlfcn.h>
#include <lzma.h>
#include <zlib.h>

#define SYSTEM_FOLDER "/usr/lib/debug"
enum { MAX_MINI_DEBUG_SIZE = 128 << 20 };

static const char *extra_folders = "";
static bool downloads_allowed = true;

void elf_set_debug_folders(const char *folders) {
    extra_folders = folders;
}

void elf_allow_downloads(bool allowed) {
    downloads_allowed = allowed;
}

static string_vec debug_folders(struct arena *arena, const char *root) {
    string_vec folders = split_text(arena, extra_folders, ":");
    if (root)
        vec_push_in(arena, &folders, arena_printf(arena, "%s" SYSTEM_FOLDER, root));
    vec_push_in(arena, &folders, SYSTEM_FOLDER);
    return folders;
}

static struct elf_file *keep_if(struct elf_file *file, bool wanted) {
    if (wanted)
        return file;
    elf_close(file);
    return NULL;
}

static struct elf_file *open_with_build_id(const char *path, const struct build_id *id) {
    struct error ignored;
    struct elf_file *file = elf_open(path, &ignored);
    return keep_if(file, file && build_id_equal(&file->build_id, id));
}

static struct elf_file *find_by_build_id(const struct build_id *id, const char *root) {
    struct arena arena = {0};
    string_vec folders = debug_folders(&arena, root);
    char hex[BUILD_ID_TEXT];
    build_id_text(id, hex);
    struct elf_file *found = NULL;
    for (size_t i = 0; id->size && i < folders.len && !found; i++)
        found = open_with_build_id(
            arena_printf(&arena, "%s/.build-id/%.2s/%s.debug", folders.items[i], hex, hex + 2), id);
    arena_free(&arena);
    return found;
}

static uint32_t checksum(int fd) {
    uint8_t block[64 * 1024];
    uint32_t sum = 0;
    ssize_t got;
    for (off_t at = 0; (got = pread(fd, block, sizeof(block), at)) > 0; at += got)
        sum = crc32(sum, block, got);
    return sum;
}

static struct elf_file *open_linked(struct elf_file *elf, const char *path, uint32_t sum) {
    struct error ignored;
    struct elf_file *file = elf_open(path, &ignored);
    if (!file || elf_is_stripped(file)) /* the link may bear the name of the binary itself */
        return keep_if(file, false);
    return keep_if(file,
                   build_id_equal(&file->build_id, &elf->build_id) || checksum(file->fd) == sum);
}

static struct elf_file *find_by_link(struct elf_file *elf) {
    struct elf_section link;
    if (!elf_section(elf, ".gnu_debuglink", &link))
        return NULL;
    const char *name = cursor_string(&link.bytes);
    cursor_seek(&link.bytes, align_up(link.bytes.pos, 4));
    uint32_t sum = cursor_u32(&link.bytes);
    if (link.bytes.overrun || strchr(name, '/'))
        return NULL;

    struct arena arena = {0};
    char *real = elf->root ? NULL : realpath(elf->path, NULL);
    const char *path = real ? real : elf->path, *root = elf->root ? elf->root : "";
    const char *home = arena_copy(&arena, path, path_base(path) - path);
    string_vec places = {0}, folders = debug_folders(&arena, elf->root);
    vec_push_in(&arena, &places, arena_printf(&arena, "%s%s%s", root, home, name));
    vec_push_in(&arena, &places, arena_printf(&arena, "%s%s.debug/%s", root, home, name));
    vec_each (folder, &folders) {
        vec_push_in(&arena, &places, arena_printf(&arena, "%s/%s%s", *folder, home, name));
        vec_push_in(&arena, &places, arena_printf(&arena, "%s/%s", *folder, name));
    }
    struct elf_file *found = NULL;
    for (size_t i = 0; i < places.len && !found; i++)
        found = open_linked(elf, places.items[i], sum);
    free(real);
    arena_free(&arena);
    return found;
}

struct elf_file *elf_find_shared_debug_file(const struct elf_file *elf, const char *root,
                                            const char *name, const struct build_id *id) {
    struct arena arena = {0};
    char home[PATH_MAX] = "";
    if (*name != '/' &&
        readlink(arena_printf(&arena, "/proc/self/fd/%d", elf->fd), home, sizeof(home) - 1) > 0)
        home[path_base(home) - home] = '\0';
    const char *path = arena_printf(&arena, "%s%s", home, name);
    struct elf_file *found = find_by_build_id(id, root);
    if (!found && root)
        found = open_with_build_id(arena_printf(&arena, "%s%s", root, path), id);
    if (!found)
        found = open_with_build_id(path, id);
    arena_free(&arena);
    return found;
}

/* libdebuginfod brings libcurl and TLS with it, so it is loaded only when there is a server. */
static struct elf_file *download(const struct build_id *id) {
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!id->size || !servers || !*servers)
        return NULL;
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (!library) {
        notice(
            "DEBUGINFOD_URLS is set, but libdebuginfod.so.1 is missing or this binary is static");
        downloads_allowed = false;
        return NULL;
    }
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const uint8_t *, int, char **) =
        dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return NULL;
    char *path = NULL;
    int fd = find(client, id->bytes, id->size, &path);
    struct elf_file *file = fd >= 0 ? open_with_build_id(path, id) : NULL;
    close_if_open(fd);
    free(path);
    end(client);
    return file;
}

struct elf_file *elf_debug_file(struct elf_file *elf) {
    if (!elf->sought_debug) {
        elf->sought_debug = true;
        elf->debug = find_by_build_id(&elf->build_id, elf->root);
        if (!elf->debug)
            elf->debug = find_by_link(elf);
        elf->awaits_download = !elf->debug;
    }
    if (elf->awaits_download && downloads_allowed) {
        elf->awaits_download = false;
        elf->debug = download(&elf->build_id);
        elf->listed_addresses &= !elf->debug;
    }
    return elf->debug;
}

static bool decompress_xz(struct cursor packed, struct strbuf *out) {
    lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_SIZE, 0);
    while (status == LZMA_OK && out->len < MAX_MINI_DEBUG_SIZE) {
        size_t room = 64 * 1024;
        stream.next_out = (uint8_t *)strbuf_reserve(out, room);
        stream.avail_out = room;
        status = lzma_code(&stream, LZMA_FINISH);
        strbuf_advance(out, room - stream.avail_out);
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

struct elf_file *elf_mini_debug_file(struct elf_file *elf) {
    struct elf_section packed;
    struct strbuf image = {0};
    if (!elf->sought_mini_debug && elf_section(elf, ".gnu_debugdata", &packed) &&
        decompress_xz(packed.bytes, &image)) {
        struct error ignored;
        size_t size = image.len;
        elf->mini_debug = elf_open_image(strbuf_take(&image), size, elf->path, &ignored);
    }
    elf->sought_mini_debug = true;
    strbuf_free(&image);
    return elf->mini_debug;
}
