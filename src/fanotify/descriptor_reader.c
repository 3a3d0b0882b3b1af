/* Reads events that come with an open descriptor, from file systems that have no handles. */
#include "fanotify/readers.h"
#include "sys/file.h"

/* A busy queue never runs dry, and the other one must have its turn. */
enum { MOST_AT_ONCE = 1024 };

static bool leads_to(const struct strbuf *path, const struct stat *file) {
    struct stat found;
    return lstat(path->data, &found) == 0 && found.st_ino == file->st_ino &&
           found.st_dev == file->st_dev;
}

/* For a mount of a namespace that we have not seen, or that has ended and left it detached. */
static void guess_path(const struct filesystems *all, pid_t pid, const char *link,
                       const struct stat *file, struct strbuf *out) {
    strbuf_puts(out, link);
    if (leads_to(out, file))
        return;
    vec_each (mount, &all->mounts) {
        const struct filesystem *filesystem = hashmap_get_u64(&all->by_device, mount->device);
        if (!filesystem || !filesystem->by_descriptor)
            continue;
        strbuf_truncate(out, 0);
        strbuf_printf(out, "%s%s", mount->path, link);
        if (leads_to(out, file))
            return;
    }
    strbuf_truncate(out, 0);
    strbuf_printf(out, "/proc/%d/root%s", pid, link);
    if (leads_to(out, file))
        return;
    strbuf_truncate(out, 0);
    strbuf_printf(out, UNKNOWN_FOLDER "%s", link);
}

/* The kernel gives the path as its own namespace has it; this gives it as we would reach it. */
static void true_path(const struct filesystems *all, const struct fanotify_event_metadata *event,
                      const char *link, const struct stat *file, struct strbuf *out) {
    int id = mount_id_at(event->fd, "");
    const struct mount *mount = NULL;
    for (size_t i = 0; !mount && i < all->mounts.len; i++)
        mount = all->mounts.items[i].id == id ? &all->mounts.items[i] : NULL;
    if (mount && !mount->is_foreign && file_scope_holds(all->scope, link)) {
        strbuf_puts(out, link);
        return;
    }
    const char *rest = mount ? path_below(link, mount->point) : NULL;
    const struct filesystem *filesystem =
        rest ? hashmap_get_u64(&all->by_device, mount->device) : NULL;
    char *inner = filesystem ? xasprintf("%s%s", mount->root, rest) : NULL;
    if (!inner || !filesystem_show(all, filesystem, inner, out))
        guess_path(all, event->pid, link, file, out);
    free(inner);
}

static void take_event(const struct filesystems *all, struct access_sink *sink,
                       const struct fanotify_event_metadata *event) {
    struct file_access access = {.types = event->mask & CONTENT_TYPES,
                                 .process = sink->admit(sink->context, event->pid)};
    if (!access.process)
        return;
    clock_gettime(CLOCK_REALTIME, &access.time);
    struct strbuf link = {0}, path = {0};
    struct stat file;
    if (descriptor_path(event->fd, &file, &link))
        true_path(all, event, link.data, &file, &path);
    access.path = path.data;
    access.device = file.st_dev;
    access.inode = file.st_ino;
    sink->take(sink->context, &access);
    strbuf_free(&link);
    strbuf_free(&path);
}

size_t read_descriptor_events(const struct filesystems *filesystems, struct access_sink *sink) {
    size_t count = 0;
    for (; count < MOST_AT_ONCE; count++) {
        /* One at a time: in a longer read, the kernel drops without a word what it cannot open. */
        struct fanotify_event_metadata event;
        ssize_t got = read(filesystems->by_descriptor, &event, sizeof(event));
        if (got < 0 && errno == EAGAIN)
            break;
        if (got != sizeof(event)) {
            sink->unreadable++;
        } else if (event.mask & FAN_Q_OVERFLOW) {
            sink->overflows++;
        } else {
            take_event(filesystems, sink, &event);
            close_if_open(event.fd);
        }
    }
    return count;
}
