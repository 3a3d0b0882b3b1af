/* What each process maps and each thread is called, and so the name of an address in a process. */
#pragma once

#include "sym/mappings.h"
#include "sym/module_set.h"

struct processes;

enum processes_source {
    /* Running processes, read from /proc when first asked about or when an address is in no
     * mapping. Former mappings are kept, so an address can be named long after it was seen. */
    PROCESSES_ON_DEMAND,
    /* Running processes whose records are applied in step with their samples. */
    PROCESSES_IN_STEP,
    /* Those of a recording, likewise in step. /proc is never asked. */
    PROCESSES_RECORDED,
};

struct processes *processes_new(enum processes_source source);
/* Accepts NULL. */
void processes_free(struct processes *all);

/* The modules that they map. */
struct module_set *processes_modules(struct processes *all);

struct location {
    struct module *module; /* NULL if nothing is mapped there; its path is module->id.path */
    uint64_t place;        /* in the module: for a file, the offset */
    struct module_symbol symbol;
    uint64_t offset; /* from the start of the symbol */
};

/* Names an address. Every frame of a stack but the first is a return address, which belongs to the
 * call before it. The names live until processes_forget_ended. */
struct location processes_locate(struct processes *all, pid_t pid, uint64_t address,
                                 bool is_return_address);
/* The executable mapping that holds an address, or NULL. Valid until the next call. */
const struct mapping *processes_mapping(struct processes *all, pid_t pid, uint64_t address);
/* A process's present mappings, in order. */
const struct mapping *processes_mappings(struct processes *all, pid_t pid, size_t *count);
/* A thread's name, or NULL. Valid until the next record is applied. */
const char *processes_thread_name(struct processes *all, pid_t tid);

/* Reads a running process's mappings from /proc, and gets hold of its files. */
bool processes_load(struct processes *all, pid_t pid);
void processes_name_thread(struct processes *all, pid_t pid, pid_t tid, const char *name);
/* Calls `visit` for each thread that has a name. */
void processes_each_thread(struct processes *all,
                           void (*visit)(void *context, pid_t pid, pid_t tid, const char *name),
                           void *context);
/* Applies an MMAP, MMAP2, COMM, FORK or EXIT record, and ignores others. False if it is damaged. */
bool processes_apply(struct processes *all, const struct perf_event_header *record);
/* Has `catch_up` called before an address is given up as unmapped. */
void processes_on_miss(struct processes *all, void (*catch_up)(void *context), void *context);
/* Drops what had ended by the time of the previous call, and the modules that nothing else maps.
 * A command that runs for ever calls this now and then. */
void processes_forget_ended(struct processes *all);
/* Has the next processes_forget_ended spare a process. */
void processes_keep(struct processes *all, pid_t pid);
/* How many processes and threads are known. */
size_t processes_count(const struct processes *all);
/* About how many bytes they and their modules take. */
size_t processes_size(const struct processes *all);
/* For a recording: drops the threads whose EXIT has been applied. The modules stay. */
void processes_forget_exited(struct processes *all);
