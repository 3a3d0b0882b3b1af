/* Builds, loads and attaches the programs that trowel's own commands need, from the compiler's IR.
 * A failure sticks: later calls do nothing harmful, so a caller checks `ok` once. */
#pragma once

#include "base/hashmap.h"
#include "bpf/load.h"
#include "ir/build.h"
#include "sys/cpus.h"
#include "types/btf.h"

struct kit {
    bool ok;
    struct ir_function *fn; /* the one being built */
    int_vec maps;           /* descriptors by map number */
    int_vec programs;

    /* The rest is private. */
    const char *name;
    struct error *err;
    struct arena arena;
    struct kernel_btf *btf;
    struct hashmap structs; /* those that have been looked up there */
    struct load_context loading;
    int_vec links, counters;
    uint32_t pid_level, pid_namespace; /* ours; the level of the first one is 0 */
};

/* `name` is what tools that list BPF objects show. Close it even after a failure. */
bool kit_open(struct kit *kit, const char *name, struct error *err);
/* Frees what only building needs. */
void kit_done(struct kit *kit);
/* Accepts one that is all zero. */
void kit_close(struct kit *kit);

/* Returns the map's number. Its keys have 4 bytes, unless it is a ring. */
int kit_map(struct kit *kit, enum bpf_map_type type, uint32_t value_size, uint32_t entries);
/* Makes a map of one value that we see too, and returns it, or NULL. The caller unmaps it. */
void *kit_shared_map(struct kit *kit, size_t size, int *number);

/* Starts a program. Its parameter 0 is the context. */
void kit_begin(struct kit *kit);
/* Ends it, and attaches it to a raw tracepoint. */
void kit_attach(struct kit *kit, const char *tracepoint);
/* Ends it, and has it run before each sample of the probe with that tracepoint id, with the
 * registers as its context. If it returns 0 there is no sample. */
void kit_attach_to_probe(struct kit *kit, uint64_t id, ir_ref result);
/* As program_misses, for them all. */
uint64_t kit_misses(const struct kit *kit);

/* Returns from the program or the loop's body, with 0, if a condition holds. */
void kit_return_if(struct kit *kit, enum ir_cond cond, ir_ref a, int64_t b);
/* Room on the stack. */
struct ir_place kit_stack(struct kit *kit, size_t size);
/* Calls a helper on a map and a key. `value` is for an update, and otherwise NULL. */
ir_ref kit_on_map(struct kit *kit, enum bpf_func_id helper, int map, ir_ref key, ir_ref value);

/* Builds one round of a loop. It reaches only `state`, which is in a map, and the maps. */
typedef void kit_body(struct kit *kit, ir_ref round, struct ir_place state, const void *data);
void kit_loop(struct kit *kit, ir_ref count, struct ir_place state, kit_body *body,
              const void *data);
/* In a body: ends the loop if a condition holds. */
void kit_break_if(struct kit *kit, enum ir_cond cond, ir_ref a, int64_t b);

/* Members are written as "file.f_path.dentry": a struct, then the way to one of its parts. */

int32_t kit_offset(struct kit *kit, const char *member);
/* Reads a number of the kernel's; it is 0 if that fails. */
ir_ref kit_read(struct kit *kit, ir_ref address, unsigned size);
ir_ref kit_member(struct kit *kit, ir_ref pointer, const char *member);
/* Two members, in one read if they lie close together. */
void kit_members(struct kit *kit, ir_ref pointer, const char *const members[2], ir_ref values[2]);
/* An integer in the running task, without a helper to read it. Following a pointer this way would
 * have the verifier search all the kernel's types, for a third of a millisecond each time. */
ir_ref kit_current_member(struct kit *kit, const char *member);
/* The address of the task that is running, as a number. */
ir_ref kit_current(struct kit *kit);
/* The id of a task in our pid namespace, or 0 if it has none there. */
ir_ref kit_tid(struct kit *kit, ir_ref task);
ir_ref kit_pid(struct kit *kit, ir_ref task);
/* The same for the task that is running, and quicker. */
ir_ref kit_current_tid(struct kit *kit);
ir_ref kit_current_pid(struct kit *kit);

#define PLACE_OF(place, type, member) ir_place_at(place, offsetof(type, member))
#define LOAD_MEMBER(kit, place, type, member)                                                      \
    ir_load((kit)->fn, PLACE_OF(place, type, member), sizeof(((type *)0)->member))
#define STORE_MEMBER(kit, place, type, member, value)                                              \
    ir_store((kit)->fn, PLACE_OF(place, type, member), sizeof(((type *)0)->member), value)
