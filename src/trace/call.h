/* One system call, put together from its records. */
#pragma once

#include "trace/table.h"

enum call_outcome {
    CALL_RETURNED,
    CALL_NEVER_RETURNED, /* its thread ended */
    CALL_GOES_ON,        /* and will be shown again */
    CALL_STILL_BLOCKED,  /* when tracing ended */
};

struct call {
    const struct call_record *record; /* a whole one */
    const struct call_type *type;     /* NULL if it is not known */
    const struct capture *captures[CALL_ARGUMENTS];
    uint64_t start, end;
    int64_t result;
    enum call_outcome outcome;
    bool has_start;    /* otherwise it began before `start`, or its entry was lost */
    bool is_continued; /* it has been shown as CALL_GOES_ON */
};

/* Starts a call from a whole record and the captures that follow it. */
struct call call_from(const struct call_table *table, const struct call_record *record,
                      size_t size);
/* Takes from a later record what the call lacks. */
void call_add_captures(struct call *call, const struct call_record *record, size_t size);
/* Appends to a record, in `out`, the captures that an exec's record can stand in for. */
void call_keep_exec(const struct call_table *table, struct strbuf *out,
                    const struct call_record *exec, size_t size);
void capture_append(struct strbuf *out, const struct capture *head, const void *bytes);

static inline bool call_has_failed(const struct call *call) {
    return call->outcome == CALL_RETURNED && call->result < 0 && call->result >= -4095;
}

/* Such as "read", "syscall_999" or "syscall32_3". */
void call_put_name(const struct call_table *table, unsigned number, bool is_32_bit,
                   struct strbuf *out);
