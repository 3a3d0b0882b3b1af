/* From a cgroup's id to its path. */
#include "script/decode.h"

#include <fnmatch.h>
#include <fts.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>

/* The id is the inode number of the folder. Returns its path below `root`, or NULL. */
static const char *find_folder(struct arena *arena, char *root, uint64_t id) {
    const char *found = NULL;
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && !found && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_D && entry->fts_statp->st_ino == id)
            found = arena_strdup(arena, entry->fts_level ? entry->fts_path + strlen(root) : "/");
    if (walk)
        fts_close(walk);
    return found;
}

const char *cgroup_paths(struct arena *arena, uint64_t id, const char *filter) {
    const char *unified = "", *others = "";
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        bool is_unified = streq(mount->mnt_type, "cgroup2");
        const char *name = is_unified ? "unified" : path_base(mount->mnt_dir);
        if ((is_unified ? unified[0] : !streq(mount->mnt_type, "cgroup")) ||
            fnmatch(filter, name, 0) != 0)
            continue;
        const char *path = find_folder(arena, mount->mnt_dir, id),
                   **list = is_unified ? &unified : &others;
        if (path)
            *list = arena_printf(arena, "%s,%s:%s", *list, name, path);
    }
    if (mounts)
        endmntent(mounts);
    const char *all = arena_printf(arena, "%s%s", unified, others);
    return all + (all[0] == ',');
}
