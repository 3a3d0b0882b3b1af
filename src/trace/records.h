/* What the programs in the kernel and their reader agree on. */
#pragma once

#include "bpf/path_walk.h"

enum {
    CALL_ARGUMENTS = 6,
    CALL_NUMBERS = 1024,       /* any higher number is recorded as it is, without captures */
    OTHER_CALL = CALL_NUMBERS, /* the plan for those, and for all calls of 32-bit programs */
    TEXT_ROOM = 4096,          /* for a path, and for a command's arguments together */
};

/* A way to copy what an argument stands for. */
enum capture_kind {
    CAPTURE_NOTHING,
    CAPTURE_FILE,    /* a struct captured_file */
    CAPTURE_STRING,  /* with its NUL */
    CAPTURE_STRINGS, /* of a list that ends at NULL, one after another */
    /* The rest copy bytes, and differ in what says how many. */
    CAPTURE_FIXED,
    CAPTURE_BY_NEXT,    /* the next argument, in units */
    CAPTURE_BY_RESULT,  /* the call's result, or the next argument if that is less */
    CAPTURE_BY_POINTER, /* the int that the next argument points to */
    CAPTURE_INDIRECT,   /* the argument points to an address and an int, as msghdr and iovec do */
};

struct capture_step {
    uint8_t kind, argument;
    uint16_t unit, most; /* in bytes */
    uint16_t unused;
};

struct call_plan {
    bool is_wanted, is_exec;
    uint8_t entry_steps, all_steps; /* those for the entry come first */
    struct capture_step steps[CALL_ARGUMENTS];
};

enum capture_status { CAPTURED_WHOLE, CAPTURED_CUT, CAPTURED_NOTHING };

/* Each starts at a multiple of 8. */
struct capture {
    uint8_t kind, argument, status, unused;
    uint32_t size;
    char bytes[];
};

struct captured_file {
    uint64_t inode, file_system; /* its magic number, if the file is in no folder; otherwise 0 */
    uint64_t hash_link;          /* of its dentry; 0 once its name is gone */
    /* A struct path_walk follows. */
};

enum record_kind {
    RECORD_ENTRY,
    RECORD_EXIT,
    RECORD_EXEC, /* `result` is the id that the thread had before */
    RECORD_END,  /* of a thread; `result` is the state that it was in */
};

struct call_record {
    uint64_t time;
    int64_t result;
    int32_t tid;
    uint16_t number;
    uint8_t kind;
    bool is_32_bit;

    /* An exit ends here if it adds nothing to its entry. */
    int32_t pid;
    uint32_t lacks_entry; /* of an exit: none was recorded */
    char comm[16];
    uint64_t arguments[CALL_ARGUMENTS];
    /* The captures follow. */
};

#define SHORT_RECORD offsetof(struct call_record, pid)

/* A thread has one byte: a state, and perhaps THREAD_MARKED. */
enum thread_state {
    THREAD_OUTSIDE,    /* of any call whose entry was recorded */
    THREAD_ENTERED,    /* its exit need not repeat anything */
    THREAD_INCOMPLETE, /* an argument's page was not in memory: the kernel will have fetched it */
    THREAD_UNRECORDED, /* there was no room for the entry */
    THREAD_NEWBORN,    /* it will leave the call that its parent made */
    THREAD_HELD,       /* our command, until it execs */
    THREAD_STATES = 0x7f,
    THREAD_MARKED = 0x80, /* it is followed; or, if the whole system is, this process is not */
};
