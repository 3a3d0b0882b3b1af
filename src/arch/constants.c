#include "arch/constants.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The C library gives some of the values as enumerators. */
#include <dirent.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum group { OTHER, SYSCALL, ERRNO, SIGNAL, MAY_DIFFER };

/* The names lie end to end and the rows hold offsets, as pointers would need relocating. */
static const struct names {
#define CONSTANT(name, group, value) char is_##name[sizeof(#name)];
#include "constants.inc"
#undef CONSTANT
} names = {
#define CONSTANT(name, group, value) #name,
#include "constants.inc" // NOLINT(readability-duplicate-include)
#undef CONSTANT
};

/* Sorted by name. */
static const struct row {
    int64_t value;
    uint32_t name;
    enum group group;
} rows[] = {
#define CONSTANT(name, group, value) {value, offsetof(struct names, is_##name), group},
#include "constants.inc" // NOLINT(readability-duplicate-include)
#undef CONSTANT
};

static const char *name_of(const struct row *row) {
    return (const char *)&names + row->name;
}

static int compare_with_row(const void *name, const void *row) {
    return strcmp(name, name_of(row));
}

static const struct row *find(const char *name) {
    return bsearch(name, rows, ARRAY_LEN(rows), sizeof(*rows), compare_with_row);
}

bool arch_constant(const char *name, int64_t *value) {
    const struct row *row = find(name);
    if (!row)
        return false;
    if (streq(name, "PAGE_SIZE"))
        *value = getpagesize();
    else if (streq(name, "PAGE_SHIFT"))
        *value = __builtin_ctz(getpagesize());
    else
        *value = row->value;
    return true;
}

bool arch_constant_may_differ(const char *name) {
    const struct row *row = find(name);
    return row && row->group == MAY_DIFFER;
}

const char *arch_constant_name(size_t index) {
    return index < ARRAY_LEN(rows) ? name_of(&rows[index]) : NULL;
}

static const char *name_in(enum group group, int64_t value) {
    for (const struct row *row = rows; row < rows + ARRAY_LEN(rows); row++)
        if (row->value == value && row->group == group)
            return name_of(row);
    return NULL;
}

const char *syscall_name(int64_t number) {
    const char *name = name_in(SYSCALL, number);
    return name ? name + strlen("__NR_") : NULL;
}

int syscall_number(const char *name) {
    static const char in_tracepoints[][2][20] = {
        {"newstat", "stat"},           {"newfstat", "fstat"},
        {"newlstat", "lstat"},         {"newuname", "uname"},
        {"sendfile64", "sendfile"},    {"umount", "umount2"},
        {"fadvise64_64", "fadvise64"}, {"arm64_personality", "personality"},
    };
    for (size_t i = 0; i < ARRAY_LEN(in_tracepoints); i++)
        if (streq(name, in_tracepoints[i][0]))
            name = in_tracepoints[i][1];
    char full[64];
    snprintf(full, sizeof(full), "__NR_%s", name);
    const struct row *row = find(full);
    return row && row->group == SYSCALL ? (int)row->value : -1;
}

int syscall_limit(void) {
    int64_t highest = 0;
    for (const struct row *row = rows; row < rows + ARRAY_LEN(rows); row++)
        if (row->group == SYSCALL)
            highest = MAX(highest, row->value);
    return (int)highest + 1;
}

const char *errno_name(int64_t number) {
    return name_in(ERRNO, number);
}

const char *signal_name(int64_t number) {
    return name_in(SIGNAL, number);
}

int signal_number(const char *name) {
    char full[32];
    snprintf(full, sizeof(full), "%s%s", strncasecmp(name, "SIG", 3) ? "SIG" : "", name);
    for (char *c = full; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    const struct row *row = find(full);
    return row && signal_name(row->value) && !strchr(full, '_') ? (int)row->value : -1;
}
