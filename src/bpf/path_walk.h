/* The path of an open file, found in the kernel while the file is certain to be there. */
#pragma once

#include "bpf/kit.h"

enum { PATH_NAME_ROOM = 256 };

/* It lives in a map, with room after it for the path and PATH_NAME_ROOM more. */
struct path_walk {
    uint64_t dentry, mount, root; /* how far the walk has come, and the root of that mount */
    uint32_t length;
    uint16_t is_complete;
    uint16_t has_met_root; /* of any mount, which a socket or a pipe has not */
    char names[];          /* from the file up to the root, each with its NUL */
};

/* Builds code that fills `walk` from the address of a struct file. Of a path of more than `room`
 * bytes it finds the end. Gives the file's dentry. */
ir_ref path_walk_build(struct kit *kit, struct ir_place walk, ir_ref file, uint32_t room);
/* Appends the path, and each name through `put`. One that is not complete begins with "...". */
void path_walk_text(const struct path_walk *walk,
                    void (*put)(struct strbuf *out, const char *name, size_t len),
                    struct strbuf *out);
