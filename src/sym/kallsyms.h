/* One line of /proc/kallsyms or of a copy: "ADDRESS TYPE NAME", and for a module "\t[MODULE]". */
#pragma once

#include "base/util.h"

struct kallsyms_line {
    uint64_t address; /* 0 if the kernel hides it */
    char type;
    const char *name, *module; /* in the line; the module is empty in the kernel proper */
    size_t name_len, module_len;
};

/* `end` is where the newline is. False if it is no such line. */
static inline bool kallsyms_parse(const char *at, const char *end, struct kallsyms_line *out) {
    uint64_t address = 0;
    for (; at < end && *at != ' '; at++) /* strtoull is slower, and could run past the end */
        address = address << 4 | ((*at & 15) + 9 * (*at >> 6 & 1));
    if (end - at < 4 || at[2] != ' ')
        return false;
    const char *name = at + 3, *tab = memchr(name, '\t', end - name);
    *out = (struct kallsyms_line){address, at[1], name, end, (tab ? tab : end) - name};
    if (tab && end - tab > 3) {
        out->module = tab + 2;
        out->module_len = end - 1 - out->module;
    }
    return true;
}
