#include "trace/waiting.h"

#include "sym/procfs.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <stdio.h>
#include <sys/uio.h>

/* Reads as far as the thread's memory goes. */
static ssize_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size) {
    struct iovec ours = {bytes, size},
                 theirs = {(void *)address, size}; // NOLINT(performance-no-int-to-ptr)
    return process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
}

static void add_capture(const struct call_record *record, struct capture_step step,
                        struct strbuf *out) {
    char bytes[TEXT_ROOM], link[64];
    uint64_t value = record->arguments[step.argument], wanted = step.most;
    if (step.kind == CAPTURE_BY_NEXT)
        wanted = (uint64_t)(uint32_t)record->arguments[step.argument + 1] * step.unit;
    ssize_t size = -1;
    if (step.kind == CAPTURE_FILE) {
        snprintf(link, sizeof(link), "/proc/%d/fd/%d", record->tid, (int)value);
        size = readlink(link, bytes, sizeof(bytes));
    } else if (step.kind == CAPTURE_STRING || step.kind == CAPTURE_FIXED ||
               step.kind == CAPTURE_BY_NEXT) {
        size = read_memory(record->tid, value, bytes, MIN(wanted, step.most));
    }
    if (size >= 0)
        capture_append(
            out, &(struct capture){CAPTURE_STRING, step.argument, wanted > step.most, .size = size},
            bytes);
}

/* The file says "NUMBER ARGUMENT... SP PC"; or -1 or "running" in place of the number. */
static bool read_registers(struct call_record *record, struct strbuf *text) {
    char path[64], *next;
    snprintf(path, sizeof(path), "/proc/%d/syscall", record->tid);
    if (!read_file_at(AT_FDCWD, path, text) || !text->len)
        return false;
    long number = strtol(text->data, &next, 10);
    if (next == text->data || number < 0 || number >= CALL_NUMBERS)
        return false;
    record->number = number;
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        record->arguments[i] = strtoull(next, &next, 16);
    return true;
}

bool waiting_call(const struct call_plan *plans, pid_t pid, pid_t tid, struct strbuf *out) {
    struct call_record record = {clock_ns(CLOCK_MONOTONIC), .tid = tid, .pid = pid};
    struct strbuf text = {0};
    bool found = read_registers(&record, &text) && plans[record.number].is_wanted &&
                 proc_read_name(tid, &text);
    if (found) {
        memcpy(record.comm, strbuf_text(&text), MIN(text.len, sizeof(record.comm)));
        strbuf_add(out, &record, sizeof(record));
        for (size_t i = 0; i < plans[record.number].entry_steps; i++)
            add_capture(&record, plans[record.number].steps[i], out);
    }
    strbuf_free(&text);
    return found;
}
