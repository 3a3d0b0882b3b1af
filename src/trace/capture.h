/* Builds the BPF code that copies what a call's arguments stand for. */
#pragma once

#include "trace/records.h"

enum {
    CAPTURES_ROOM = 18 << 10, /* no capture starts past this; four whole paths end before it */
    LARGEST_RECORD = sizeof(struct call_record) + CAPTURES_ROOM + 2 * TEXT_ROOM + 64,
};

/* Where a program puts a record together. */
struct workspace {
    uint64_t registers[40];
    uint64_t list;          /* the address of the strings that are being copied */
    uint32_t used;          /* of the record's captures */
    uint32_t is_incomplete; /* some memory could not be read */
    uint32_t first_step, unused;
    struct call_plan plan __attribute__((aligned(8)));
    struct call_record record;
    char room[LARGEST_RECORD - sizeof(struct call_record)];
};

/* Takes the steps of a plan from `first` up to `end`. */
void capture_steps(struct kit *kit, struct ir_place work, struct ir_place plan, ir_ref first,
                   ir_ref end);
/* After an exec, takes the program and its arguments from what the kernel made of them. They are
 * numbered 0 and 1. */
void capture_exec(struct kit *kit, struct ir_place work, ir_ref binprm);
