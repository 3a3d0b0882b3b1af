#include "fanotify/filesystems.h"

#include "fanotify/access.h"
#include "sys/file.h"
#include "sys/privilege.h"

#include <sys/epoll.h>
#include <sys/mount.h>
#include <sys/vfs.h>

static bool has_paths(const struct file_scope *scope) {
    return scope->folders.len || scope->trees.len;
}

bool file_scope_holds(const struct file_scope *scope, const char *path) {
    vec_each (tree, &scope->trees)
        if (path_below(path, *tree))
            return true;
    vec_each (folder, &scope->folders) {
        const char *rest = path_below(path, *folder);
        if (rest && (!*rest || !strchr(rest + 1, '/')))
            return true;
    }
    return !has_paths(scope);
}

int file_id_at(int dir, const char *path, struct file_id *id) {
    int mount_id;
    id->length = sizeof(id->bytes);
    if (name_to_handle_at(dir, path, file_id_handle(id), &mount_id, AT_EMPTY_PATH) == 0)
        return mount_id;
    id->length = 0;
    return -1;
}

bool filesystems_are_everywhere(const struct filesystems *all) {
    return !all->scope->current_mount && !has_paths(all->scope);
}

bool filesystems_open(struct filesystems *all, const struct file_scope *scope, uint64_t types,
                      struct error *err) {
    *all = (struct filesystems){scope, types, -1, -1, -1, -1};
    /* The queues keep the kernel's limit: without it, a stopped reader would use up its memory. */
    int flags = FAN_CLASS_NOTIF | FAN_CLOEXEC | FAN_NONBLOCK;
    int file_flags = O_RDONLY | O_LARGEFILE | O_CLOEXEC | O_NONBLOCK;
    all->by_descriptor = fanotify_init(flags, file_flags);
    if (all->by_descriptor < 0 && errno == EPERM)
        return fail(err, 0, NULL,
                    "watching files needs CAP_SYS_ADMIN: run as root, outside any "
                    "container");
    if (all->by_descriptor < 0)
        return fail(err, errno, errno == EMFILE ? "see fs.fanotify.max_user_groups" : NULL,
                    "cannot use fanotify");
    if (!has_capability(CAP_DAC_READ_SEARCH))
        return fail(err, 0, NULL, "naming files needs CAP_DAC_READ_SEARCH: run as root");
    all->by_handle = fanotify_init(flags | FAN_REPORT_DFID_NAME_TARGET, file_flags);
    if (all->by_handle < 0)
        return fail(err, errno, errno == EINVAL ? "this needs Linux 5.17 or later" : NULL,
                    "cannot have fanotify report names");
    /* mountinfo is always readable; a change shows as a priority event. */
    all->mountinfo = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    all->changes = all->mountinfo < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);
    if (all->changes < 0 ||
        epoll_ctl(all->changes, EPOLL_CTL_ADD, all->mountinfo, &(struct epoll_event){EPOLLPRI}))
        return fail(err, errno, "is /proc mounted?", "cannot follow the list of mounts");
    return true;
}

void filesystems_close(struct filesystems *all) {
    close_if_open(all->by_handle);
    close_if_open(all->by_descriptor);
    close_if_open(all->changes);
    close_if_open(all->mountinfo);
    hashmap_free(&all->told);
    arena_free(&all->arena);
}

static bool is_news(struct filesystems *all, const struct mount *mount) {
    if (all->told.len > 4096) /* mounts come and go on a host of containers */
        hashmap_free(&all->told);
    const char *key = arena_printf(&all->arena, "%s %s", mount->type, mount->path);
    return !hashmap_entry(&all->told, key, strlen(key))->number++;
}

static bool add_mark(int group, uint64_t types, int root) {
    return fanotify_mark(group, FAN_MARK_ADD | FAN_MARK_FILESYSTEM, types | FAN_ONDIR, root, ".") ==
           0;
}

static bool watch_by_handle(struct filesystems *all, struct filesystem *filesystem, int root) {
    struct statfs status;
    if (fstatfs(root, &status) != 0)
        return false;
    /* The events of a cloned disk could not be told from those of its original. */
    errno = EEXIST;
    if (hashmap_find(&all->by_fsid, &status.f_fsid, sizeof(status.f_fsid)))
        return false;
    /* Whatever is shown, the folders' paths have to be kept true. */
    if (!add_mark(all->by_handle, all->types | FAN_RENAME | FAN_DELETE, root))
        return false;
    hashmap_entry(&all->by_fsid, &status.f_fsid, sizeof(status.f_fsid))->value = filesystem;
    vec_each (window, &filesystem->windows)
        memcpy(window->root.fsid, &status.f_fsid, sizeof(status.f_fsid));
    return true;
}

/* The kernel takes a mark on btrfs only through its top level, which is seldom mounted. We mount it
 * for a moment, read-only and attached nowhere. */
static bool watch_whole_btrfs(struct filesystems *all, struct filesystem *filesystem,
                              const char *source) {
    int context = fsopen("btrfs", FSOPEN_CLOEXEC), top = -1;
    if (context >= 0 && fsconfig(context, FSCONFIG_SET_STRING, "source", source, 0) == 0 &&
        fsconfig(context, FSCONFIG_SET_STRING, "subvolid", "5", 0) == 0 &&
        fsconfig(context, FSCONFIG_SET_FLAG, "ro", NULL, 0) == 0 &&
        fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        top = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    bool ok = top >= 0 && watch_by_handle(all, filesystem, top);
    close_if_open(top);
    close_if_open(context);
    return ok;
}

static bool watch(struct filesystems *all, struct filesystem *filesystem,
                  const struct mount *mount) {
    int root = mount_open(mount, O_PATH);
    bool ok = root >= 0 && (watch_by_handle(all, filesystem, root) ||
                            (errno == EXDEV && streq(mount->type, "btrfs") &&
                             watch_whole_btrfs(all, filesystem, mount->source)));
    if (!ok && root >= 0 && all->types & CONTENT_TYPES)
        ok = filesystem->by_descriptor =
            add_mark(all->by_descriptor, all->types & CONTENT_TYPES, root);
    close_if_open(root);
    int cause = errno;
    const char *path = *mount->path ? mount->path : "/";
    if (!ok && is_news(all, mount))
        notice("cannot watch %s (%s): %s", path, mount->type,
               cause == ESTALE    ? "it is hidden by another mount"
               : cause == ENOTDIR ? "only a file of it is mounted"
                                  : strerror(cause));
    if (filesystem->by_descriptor && all->types & NAME_TYPES && is_news(all, mount))
        notice("%s (%s) does not report creating, deleting or renaming", path, mount->type);
    return ok;
}

static bool is_wanted(const struct filesystems *all, const struct mount *mount,
                      const struct hashmap *named) {
    if (hashmap_get_u64(named, mount->id))
        return true;
    vec_each (tree, &all->scope->trees)
        if (path_below(mount->point, *tree))
            return !mount_is_virtual(mount);
    return filesystems_are_everywhere(all) && !mount_is_virtual(mount);
}

static void name_mounts_of(struct filesystems *all, const string_vec *paths,
                           struct hashmap *named) {
    vec_each (path, paths)
        hashmap_put_u64(named, mount_id_at(AT_FDCWD, **path ? *path : "/"), all);
}

static int compare_windows(const void *a, const void *b) {
    const struct mount *x = ((const struct window *)a)->mount,
                       *y = ((const struct window *)b)->mount;
    int order = x->is_foreign != y->is_foreign ? x->is_foreign - y->is_foreign
                                               : COMPARE(strlen(x->root), strlen(y->root));
    return order ? order : COMPARE(x, y);
}

static void add_filesystem(struct filesystems *all, const struct mount *wanted) {
    struct filesystem *filesystem = arena_new(&all->arena, struct filesystem);
    *filesystem = (struct filesystem){wanted->device, wanted->type};
    hashmap_put_u64(&all->by_device, wanted->device, filesystem);
    vec_each (mount, &all->mounts) {
        int root = mount->device == wanted->device ? mount_open(mount, O_PATH) : -1;
        if (root < 0)
            continue;
        struct window window = {mount};
        file_id_at(root, "", &window.root);
        close(root);
        vec_push_in(&all->arena, &filesystem->windows, window);
    }
    vec_sort(&filesystem->windows, compare_windows);
    all->watched +=
        watch(all, filesystem, filesystem->windows.len ? filesystem->windows.items->mount : wanted);
}

bool filesystems_scan(struct filesystems *all, bool if_changed) {
    struct arena arena = {0};
    mount_vec mounts = {0};
    uint64_t hash = mounts_read(&arena, filesystems_are_everywhere(all), &mounts);
    if (if_changed && hash == all->mounts_hash) {
        arena_free(&arena);
        return false;
    }
    arena_free(&all->arena);
    all->arena = arena;
    all->mounts = mounts;
    all->mounts_hash = hash;
    all->watched = 0;
    struct hashmap named = all->by_device = all->by_fsid = (struct hashmap){.arena = &all->arena};
    all->current_mount = all->scope->current_mount ? mount_id_at(AT_FDCWD, "") : -1;
    hashmap_put_u64(&named, all->current_mount, all);
    name_mounts_of(all, &all->scope->folders, &named);
    name_mounts_of(all, &all->scope->trees, &named);
    /* Numbers of devices and mounts are soon used again, so everything is marked anew. */
    vec_each (mount, &all->mounts)
        if (!hashmap_get_u64(&all->by_device, mount->device) && is_wanted(all, mount, &named))
            add_filesystem(all, mount);
    return true;
}

const struct filesystem *filesystem_of(const struct filesystems *all, const struct file_id *id) {
    return hashmap_get(&all->by_fsid, id->fsid, sizeof(id->fsid));
}

/* A handle does not tell which mount was used. One that the user asked about comes first. */
bool filesystem_show(const struct filesystems *all, const struct filesystem *filesystem,
                     const char *inner_path, struct strbuf *out) {
    size_t start = out->len;
    for (int choosy = 1; choosy >= 0; choosy--) {
        vec_each (window, &filesystem->windows) {
            const char *rest = path_below(inner_path, window->mount->root);
            if (!rest)
                continue;
            strbuf_puts(out, window->mount->path);
            strbuf_puts(out, rest);
            if (!choosy ||
                (all->scope->current_mount ? window->mount->id == all->current_mount
                                           : file_scope_holds(all->scope, out->data + start)))
                return true;
            strbuf_truncate(out, start);
        }
    }
    return false;
}
