#include "fanotify/mounts.h"

#include "base/hashmap.h"
#include "base/text.h"
#include "sys/file.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/sysmacros.h>

/* Takes the next field of a line, in which the kernel writes blanks and backslashes in octal. */
static char *next_field(char **line) {
    char *field = *line ? strsep(line, " ") : NULL, *to = field;
    for (const char *from = field; from && *from; to++) {
        bool octal = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = octal ? (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0')) : *from;
        from += octal ? 4 : 1;
    }
    if (to)
        *to = '\0';
    return field;
}

/* ID PARENT MAJOR:MINOR ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS */
static bool parse_line(char *line, struct mount *mount) {
    unsigned major_number, minor_number;
    int start = 0;
    if (sscanf(line, "%d %*d %u:%u %n", &mount->id, &major_number, &minor_number, &start) != 3)
        return false;
    mount->device = makedev(major_number, minor_number);
    line += start;
    const char *root = next_field(&line), *point = next_field(&line);
    line = line ? strstr(line, " - ") : NULL;
    if (!line || !root || !point)
        return false;
    line += strlen(" - ");
    mount->root = streq(root, "/") ? "" : root;
    mount->point = streq(point, "/") ? "" : point;
    mount->type = next_field(&line);
    mount->source = next_field(&line);
    return mount->source != NULL;
}

static uint64_t read_namespace(struct arena *arena, const char *process, mount_vec *mounts) {
    struct strbuf file = {0};
    read_file_at(AT_FDCWD, arena_printf(arena, "/proc/%s/mountinfo", process), &file);
    char *text = arena_copy(arena, strbuf_text(&file), file.len);
    uint64_t hash = hash_bytes(text, file.len) ^ hash_bytes(process, strlen(process));
    strbuf_free(&file);
    for (char *line; (line = strsep(&text, "\n"));) {
        struct mount mount = {.is_foreign = !streq(process, "self")};
        if (!parse_line(line, &mount))
            continue;
        mount.path = mount.is_foreign ? arena_printf(arena, "/proc/%s/root%s", process, mount.point)
                                      : mount.point;
        vec_push_in(arena, mounts, mount);
    }
    return hash;
}

static bool is_in_new_namespace(struct hashmap *seen, const char *process) {
    char path[300], name[64];
    snprintf(path, sizeof(path), "/proc/%s/ns/mnt", process);
    ssize_t length = readlink(path, name, sizeof(name));
    return length > 0 && !hashmap_entry(seen, name, length)->number++;
}

uint64_t mounts_read(struct arena *arena, bool everywhere, mount_vec *mounts) {
    uint64_t hash = read_namespace(arena, "self", mounts), pid;
    DIR *processes = everywhere ? open_listing(AT_FDCWD, "/proc") : NULL;
    if (!processes)
        return hash;
    struct hashmap seen = {.arena = arena};
    is_in_new_namespace(&seen, "self");
    for (struct dirent *entry; (entry = readdir(processes));)
        if (parse_u64(entry->d_name, 10, &pid) && is_in_new_namespace(&seen, entry->d_name))
            hash += read_namespace(arena, entry->d_name, mounts);
    closedir(processes);
    return hash;
}

int mount_id_at(int dir, const char *path) {
    struct statx status;
    int flags = AT_EMPTY_PATH | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT;
    return statx(dir, path, flags, STATX_MNT_ID, &status) == 0 ? (int)status.stx_mnt_id : -1;
}

/* Whoever owns a namespace can put anything at that path, so it is checked before it is opened. */
int mount_open(const struct mount *mount, int flags) {
    int place = open_at(AT_FDCWD, *mount->path ? mount->path : "/", O_PATH);
    int id = place < 0 ? -1 : mount_id_at(place, ""), fd = -1;
    if (id == mount->id)
        fd = open_at(place, ".", flags | O_DIRECTORY);
    else if (id >= 0 || errno == ENOENT)
        errno = ESTALE;
    close_if_open(place);
    return fd;
}

bool mount_is_virtual(const struct mount *mount) {
    static const char types[][12] = {
        "autofs",    "binder",  "binfmt_misc", "bpf",        "cgroup",     "cgroup2",
        "configfs",  "debugfs", "devpts",      "devtmpfs",   "efivarfs",   "fusectl",
        "mqueue",    "nfsd",    "nsfs",        "proc",       "pstore",     "resctrl",
        "selinuxfs", "sysfs",   "tracefs",     "rpc_pipefs", "securityfs", "fuse.lxcfs",
    };
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        if (streq(mount->type, types[i]))
            return true;
    return false;
}

bool descriptor_path(int fd, struct stat *status, struct strbuf *path) {
    static const char deleted[] = " (deleted)";
    char link[32];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    strbuf_truncate(path, 0);
    ssize_t length = readlink(link, strbuf_reserve(path, PATH_MAX), PATH_MAX);
    strbuf_advance(path, MAX(length, 0));
    if (fstat(fd, status) != 0)
        *status = (struct stat){0};
    /* The kernel's remark is told from a name that ends so by looking the name up. */
    if (ends_with(path->data, deleted) && (!status->st_nlink || access(path->data, F_OK) != 0))
        strbuf_truncate(path, path->len - strlen(deleted));
    return length > 0;
}
