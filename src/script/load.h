/* Puts an object's maps and programs into the kernel. */
#pragma once

#include "bpf/load.h"
#include "lower/object.h"
#include "script/machine.h"

struct kernel_object {
    const struct object *object;
    struct machine *machine;
    int *maps; /* descriptors by map number; -1 for one that is not needed */
    union {
        struct control *control;
        uint8_t *globals;
    };
    uint8_t *workspace;
    struct load_context loading;
    bool verbose;
    bool is_collected; /* a driven program is running, which is to see no event that came since */

    /* About the last program that was refused. */
    bool was_too_complex;
    struct span refused_at;
};

/* How a program is to be attached, which the kernel has to know when it loads it. */
struct program_type {
    enum bpf_prog_type type;
    int attach_type;
};

/* Missing from the headers of Linux 6.1. */
enum { ATTACH_UPROBE_MULTI = 48 };

bool kernel_object_create(struct kernel_object *k, const struct object *object,
                          struct machine *machine, struct error *err);
/* Accepts one that is all zero. */
void kernel_object_free(struct kernel_object *k);

/* The plain way to attach at a point. */
struct program_type plain_program_type(const struct point *point, unsigned uses);
/* Returns the program's descriptor, or -1. */
int load_program(struct kernel_object *k, const struct program *program, struct program_type type,
                 struct error *err);
bool kernel_allows_kfunc(struct machine *m, const struct point *point,
                         const struct btf_symbol *kfunc);

static inline uint64_t *global_word(const struct kernel_object *k, uint32_t offset) {
    return (uint64_t *)(k->globals + offset);
}
