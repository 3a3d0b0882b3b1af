#include "sym/jit_map.h"

#include "sym/procfs.h"
#include "sym/ranges.h"
#include "sys/file.h"

#include <stdio.h>
#include <sys/stat.h>

enum { MAX_MAP_SIZE = 256 << 20, BLOCK_SIZE = 4 << 20, FEW_LINES = 256 };

struct jit_map {
    const char *path;
    int64_t owner; /* of the process, or -1 if that is not known */
    int own_tmp;   /* the /tmp of a process in a container, or -1 */
    pid_t own_pid;
    int fd;
    off_t parsed;
    struct symtab table;
};

struct jit_map *jit_map_new(const char *path) {
    struct jit_map *map = xmalloc(sizeof(*map));
    *map = (struct jit_map){path, .owner = -1, .own_tmp = -1, .fd = -1};
    return map;
}

void jit_map_free(struct jit_map *map) {
    if (!map)
        return;
    close_if_open(map->own_tmp);
    close_if_open(map->fd);
    symtab_free(&map->table);
    free(map);
}

void jit_map_capture(struct jit_map *map, pid_t pid) {
    if (map->owner >= 0)
        return;
    map->owner = proc_status_number(pid, "Uid:");
    map->own_pid = (pid_t)proc_status_number(pid, "NSpid:");
    if (map->own_pid != pid || proc_has_other_root(pid))
        map->own_tmp = proc_open_path(pid, "/tmp");
}

/* Anyone can write to /tmp, so the file must be the process owner's, ours or root's. */
static int open_trusted(const struct jit_map *map, int dir, const char *path) {
    int fd = open_regular_at(dir, path, O_RDONLY | O_NOFOLLOW);
    struct stat info;
    if (fd >= 0 && fstat(fd, &info) == 0 &&
        (info.st_uid == map->owner || info.st_uid == 0 || info.st_uid == geteuid()))
        return fd;
    close_if_open(fd);
    return -1;
}

/* Inserting many lines one by one would take quadratic time. A symbol's rank is its line. */
static void merge_many(struct symtab *table, const struct symtab *lines) {
    vec_each (symbol, &table->symbols)
        symbol->rank = 0;
    vec_each (line, &lines->symbols)
        vec_push(&table->symbols,
                 (struct symbol){line->start, line->size, arena_strdup(&table->names, line->name),
                                 .rank = line->rank});
    vec_sort(&table->symbols, compare_starts);
    struct symbol *kept = table->symbols.items;
    vec_each (symbol, &table->symbols) {
        if (symbol->start - kept->start >= kept->size)
            *++kept = *symbol;
        else if (symbol->rank > kept->rank)
            *kept = *symbol;
    }
    table->symbols.len = kept + 1 - table->symbols.items;
}

size_t jit_map_parse(struct symtab *table, char *text, size_t len) {
    struct symtab lines = {0};
    char *line = text;
    for (char *end; (end = memchr(line, '\n', text + len - line)); line = end + 1) {
        end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
        char *after_start, *name;
        uint64_t start = strtoull(line, &after_start, 16), size = strtoull(after_start, &name, 16);
        if (after_start != line && name[0] == ' ' && name[1] && start + size > start)
            vec_push(&lines.symbols,
                     (struct symbol){start, size, name + 1, .rank = lines.symbols.len + 1});
    }
    if (lines.symbols.len > FEW_LINES)
        merge_many(table, &lines);
    else
        vec_each (each, &lines.symbols)
            symtab_insert(table, each->start, each->size, each->name);
    symtab_free(&lines);
    return line - text;
}

static void read_new_lines(struct jit_map *map, off_t unread) {
    size_t size = MIN(unread, BLOCK_SIZE);
    char *block = xmalloc(size);
    size_t used = 1;
    for (ssize_t got; used && map->parsed < MAX_MAP_SIZE &&
                      (got = pread(map->fd, block, size, map->parsed)) > 0;) {
        used = jit_map_parse(&map->table, block, got);
        map->parsed += (off_t)used;
    }
    if (map->parsed >= MAX_MAP_SIZE)
        notice("%s is read only as far as the limit of 256 MB", map->path);
    free(block);
}

struct symtab *jit_map_symbols(struct jit_map *map, uint64_t address) {
    if (symtab_find(&map->table, address))
        return &map->table;
    if (map->fd < 0 && map->own_tmp >= 0) {
        char name[32];
        snprintf(name, sizeof(name), "perf-%d.map", map->own_pid);
        map->fd = open_trusted(map, map->own_tmp, name);
    }
    if (map->fd < 0)
        map->fd = open_trusted(map, AT_FDCWD, map->path);
    off_t unread = map->fd < 0 ? 0 : lseek(map->fd, 0, SEEK_END) - map->parsed;
    if (unread > 0 && map->parsed < MAX_MAP_SIZE)
        read_new_lines(map, unread);
    return &map->table;
}
