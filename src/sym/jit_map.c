#include "sym/jit_map.h"

#include "sym/procfs.h"
#include "sym/ranges.h"
#include "sys/file.h"

#include <stdio.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
enum { MAX_MAP_SIZE = 256 << 20, BLOCK_SIZE = 4 << 20, FEW_LINES = 256 };

struct jit_map {
    const char *path;
    int64_t owner; /* of the process, or -1 if that is not known */
    int own_tmp;   /* the /tmp of a process in a container, or -1 */
    pid_t own_pid;
    int fd;
    off_t parsed;
    size_t bad_lines;
    bool is_in_long_line; /* which is being passed over */
    bool lacks_last_line; /* a name was missed while that was still being written */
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
    if (map->bad_lines)
        notice("%s: left out %zu line%s not of the form START SIZE NAME", map->path, map->bad_lines,
               map->bad_lines == 1 ? "" : "s");
    if (map->lacks_last_line)
        notice("%s: left out the last line, which its process had not finished", map->path);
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

/* A blank line and code of no size are sound, and add nothing. */
static bool parse_line(const char *line, struct symtab *lines) {
    line += starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    if (!line[strspn(line, " \t")])
        return true;
    char *after_start, *after_size;
    uint64_t start = strtoull(line, &after_start, 16),
             size = strtoull(after_start, &after_size, 16);
    if (after_size == after_start || (*after_size != ' ' && *after_size != '\t'))
        return false;
    const char *name = after_size + 1 + strspn(after_size + 1, "\t");
    if (!*name || start + size < start)
        return false;
    if (size)
        vec_push(&lines->symbols,
                 (struct symbol){start, size, name, .rank = lines->symbols.len + 1});
    return true;
}

size_t jit_map_parse(struct symtab *table, char *text, size_t len, size_t *bad_lines) {
    struct symtab lines = {0};
    char *line = text;
    for (char *end; (end = memchr(line, '\n', text + len - line)); line = end + 1) {
        end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
        *bad_lines += !parse_line(line, &lines);
    }
    if (lines.symbols.len > FEW_LINES)
        merge_many(table, &lines);
    else
        vec_each (each, &lines.symbols)
            symtab_insert(table, each->start, each->size, each->name);
    symtab_free(&lines);
    return line - text;
}

/* A zombie has no memory, but neither has a first thread that ended before the others. */
static bool process_lives(const struct jit_map *map) {
    pid_t pid = (pid_t)strtol(strrchr(map->path, '-') + 1, NULL, 10);
    return proc_status_number(pid, "VmSize:") > 0 || proc_status_number(pid, "Threads:") > 1;
}

/* Returns how many bytes it is done with. `block` has room for one more. */
static size_t take_block(struct jit_map *map, char *block, size_t size, bool is_final) {
    const char *newline = memchr(block, '\n', size);
    if (map->is_in_long_line || (!newline && size == BLOCK_SIZE)) {
        map->bad_lines += !map->is_in_long_line;
        map->is_in_long_line = !newline;
        return newline ? (size_t)(newline + 1 - block) : size;
    }
    bool adds_newline = is_final && !newline;
    block[size] = '\n';
    return jit_map_parse(&map->table, block, size + adds_newline, &map->bad_lines) - adds_newline;
}

/* A last line without a newline may be half written, until the process has ended. That is asked
 * before the line is read, as it could be finished in between. */
static void read_new_lines(struct jit_map *map, off_t unread) {
    bool has_ended = !process_lives(map);
    size_t size = MIN(unread, BLOCK_SIZE);
    char *block = xmalloc(size + 1);
    size_t used = 1;
    for (ssize_t got; used && map->parsed < MAX_MAP_SIZE &&
                      (got = pread(map->fd, block, size, map->parsed)) > 0;) {
        bool is_final = has_ended && map->parsed + got == lseek(map->fd, 0, SEEK_END);
        used = take_block(map, block, got, is_final);
        map->parsed += (off_t)used;
    }
    map->lacks_last_line = !used;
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
    map->lacks_last_line &= !symtab_find(&map->table, address);
    return &map->table;
}
