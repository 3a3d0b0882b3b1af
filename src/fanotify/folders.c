#include "fanotify/folders.h"

#include "fanotify/access.h"
#include "sys/file.h"

#include <sys/stat.h>

/* Events of different moments can make a folder seem to be inside itself. */
enum { MAX_DEPTH = 2048 };

struct folders folders_new(const struct filesystems *filesystems) {
    return (struct folders){filesystems, .generation = 1, .open_root = -1};
}

void folders_release(struct folders *folders) {
    close_if_open(folders->open_root);
    folders->open_root = -1;
    folders->open_mount = NULL;
}

void folders_clear(struct folders *folders) {
    folders_release(folders);
    arena_free(&folders->arena);
    *folders = folders_new(folders->filesystems);
}

static bool is_same_file(const struct file_id *a, const struct file_id *b) {
    return a->length == b->length && memcmp(a, b, file_id_size(a)) == 0;
}

struct folder *folders_get(struct folders *folders, const struct file_id *id) {
    if (folders->latest && is_same_file(folders->latest->id, id))
        return folders->latest;
    folders->by_id.arena = &folders->arena;
    struct hashmap_entry *entry = hashmap_entry(&folders->by_id, id, file_id_size(id));
    if (!entry->value) {
        struct folder *folder = arena_new(&folders->arena, struct folder);
        folder->id = (const struct file_id *)entry->key;
        entry->value = folder;
    }
    return folders->latest = entry->value;
}

static void set_place(struct folders *folders, struct folder *folder, struct folder *parent,
                      const char *name) {
    folder->state = FOLDER_PLACED;
    folder->parent = parent;
    folder->name = arena_strdup(&folders->arena, name);
}

/* Paths that were built on a folder's old one are no longer to be used. */
static void expire_paths(struct folders *folders, const struct folder *folder) {
    folders->generation += folder->generation == folders->generation;
}

void folder_place(struct folders *folders, struct folder *folder, struct folder *parent,
                  const char *name) {
    if (folder->state == FOLDER_PLACED && folder->parent == parent && streq(folder->name, name))
        return;
    set_place(folders, folder, parent, name);
    expire_paths(folders, folder);
}

void folder_doubt(struct folders *folders, struct folder *folder) {
    folder->state = FOLDER_DOUBTED;
    expire_paths(folders, folder);
}

static int open_through(struct folders *folders, const struct mount *mount,
                        const struct file_id *id) {
    if (folders->open_mount != mount) {
        folders_release(folders);
        folders->open_root = mount_open(mount, O_RDONLY);
        folders->open_mount = mount;
    }
    return open_by_handle_at(folders->open_root, file_id_handle(id), O_PATH | O_CLOEXEC);
}

/* Fails if the folder is outside the part of the file system that the mount shows. */
static bool place_open_folder(struct folders *folders, struct folder *folder,
                              const struct mount *mount, int fd) {
    struct file_id parent = {{folder->id->fsid[0], folder->id->fsid[1]}};
    int parent_mount = file_id_at(fd, "..", &parent);
    struct stat status;
    struct strbuf path = {0};
    bool ok = parent_mount >= 0 && descriptor_path(fd, &status, &path) && path.len > 1;
    const char *rest = ok ? path_below(path.data, mount->point) : NULL;
    if (ok && parent_mount == mount->id)
        set_place(folders, folder, folders_get(folders, &parent), path_base(path.data));
    else if ((ok = rest != NULL)) /* something is mounted over its parent */
        set_place(folders, folder, NULL, arena_printf(&folders->arena, "%s%s", mount->root, rest));
    if (ok)
        folder->device = status.st_dev;
    strbuf_free(&path);
    return ok;
}

static bool place_through(struct folders *folders, struct folder *folder,
                          const struct window *window) {
    bool is_root = is_same_file(&window->root, folder->id);
    int fd = open_through(folders, window->mount, folder->id);
    struct stat status;
    if (is_root)
        set_place(folders, folder, NULL, window->mount->root);
    if (is_root && fd >= 0 && fstat(fd, &status) == 0)
        folder->device = status.st_dev;
    bool ok = is_root || (fd >= 0 && place_open_folder(folders, folder, window->mount, fd));
    close_if_open(fd);
    return ok;
}

static void ask_kernel(struct folders *folders, struct folder *folder) {
    const struct filesystem *filesystem = filesystem_of(folders->filesystems, folder->id);
    for (size_t i = 0; filesystem && i < filesystem->windows.len; i++)
        if (place_through(folders, folder, &filesystem->windows.items[i]))
            return;
    folder->state = folder->state == FOLDER_DOUBTED ? FOLDER_PLACED : FOLDER_LOST;
}

static const char *inner_path(struct folders *folders, struct folder *folder, int depth) {
    if (folder->generation == folders->generation)
        return folder->inner_path;
    if (folder->state == FOLDER_UNPLACED || folder->state == FOLDER_DOUBTED)
        ask_kernel(folders, folder);
    folder->generation = folders->generation;
    folder->path = NULL;
    folder->inner_path = UNKNOWN_FOLDER;
    if (folder->state == FOLDER_LOST || depth == MAX_DEPTH)
        return folder->inner_path;
    if (!folder->parent)
        return folder->inner_path = folder->name;
    const char *above = inner_path(folders, folder->parent, depth + 1);
    if (!folder->device)
        folder->device = folder->parent->device;
    return folder->inner_path = arena_printf(&folders->arena, "%s/%s", above, folder->name);
}

const char *folder_path(struct folders *folders, struct folder *folder) {
    const char *inner = inner_path(folders, folder, 0);
    if (folder->path)
        return folder->path;
    const struct filesystem *filesystem = filesystem_of(folders->filesystems, folder->id);
    struct strbuf path = {0};
    if (starts_with(inner, UNKNOWN_FOLDER))
        strbuf_puts(&path, inner);
    else if (!filesystem || !filesystem_show(folders->filesystems, filesystem, inner, &path))
        strbuf_printf(&path, UNKNOWN_FOLDER "%s", inner);
    folder->path = strbuf_take_in(&folders->arena, &path);
    return folder->path;
}

/* The usual handles hold the inode number, which spares three calls and outlasts the file. */
static bool inode_in_handle(const char *type, const struct file_id *id, uint64_t *inode) {
    static const struct {
        char type[8];
        uint8_t length, offset, size;
    } layouts[] = {
        {"ext4", 8, 0, 4}, {"ext3", 8, 0, 4}, {"ext2", 8, 0, 4},   {"f2fs", 8, 0, 4},
        {"xfs", 8, 0, 4},  {"xfs", 12, 0, 8}, {"tmpfs", 12, 4, 8}, {"btrfs", 20, 0, 8},
    };
    for (size_t i = 0; i < ARRAY_LEN(layouts); i++) {
        if (layouts[i].length == id->length && streq(layouts[i].type, type)) {
            memcpy(inode, id->bytes + layouts[i].offset, layouts[i].size);
            return true;
        }
    }
    return false;
}

uint64_t folders_inode_of(struct folders *folders, const struct file_id *id) {
    const struct filesystem *filesystem = filesystem_of(folders->filesystems, id);
    uint64_t inode = 0;
    if (!filesystem || inode_in_handle(filesystem->type, id, &inode) || !filesystem->windows.len)
        return inode;
    int fd = open_through(folders, filesystem->windows.items->mount, id);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0)
        inode = status.st_ino;
    close_if_open(fd);
    return inode;
}
