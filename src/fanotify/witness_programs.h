/* The witness's side in the kernel: its maps, which are keyed by pid, and its programs. */
#pragma once

#include "bpf/path_walk.h"

struct ended_process {
    uint32_t parent, uid, gid;
    char comm[16];
};

enum { EXE_ROOM = 512, EXE_SIZE = sizeof(struct path_walk) + EXE_ROOM + PATH_NAME_ROOM };

/* In `running`, the key whose value becomes 1 when the map is full. */
#define WITNESS_FULL_KEY UINT32_MAX

struct witness {
    struct kit kit;
    int running;     /* to the parent's pid */
    int ended;       /* to a struct ended_process */
    int exes, blank; /* to a struct path_walk, and an array of an empty one */
    bool confined, with_exe;
};

/* Once the maps are made. */
void witness_attach(struct witness *witness);
