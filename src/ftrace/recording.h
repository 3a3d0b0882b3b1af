/* A trace.dat that is being written. It is a valid file from the start, and gets its pages at the
 * end: from us, or from the journal's guardian if we are killed. */
#pragma once

#include "ftrace/instance.h"
#include "ftrace/spool.h"

struct recording_options {
    const char *path;
    int64_t max_kb; /* for each CPU, keeping the newest; 0 for no limit */
    bool from_snapshot, quiet;
};

struct recording;

/* Describes the events that the instances will hold. They need not be set up yet. */
struct recording *recording_new(const struct recording_options *options,
                                const instance_vec *instances, struct error *err);
/* Creates the file, after renaming an earlier one to PATH.old, and puts it under the guardian. */
bool recording_create(struct recording *recording, struct journal *journal, struct error *err);
/* Its spools, for starting their threads. */
struct spool *recording_spools(struct recording *recording, size_t *count);
/* Becomes readable when no more can be written. */
int recording_failure_fd(const struct recording *recording);
/* Notes the kernel's names of tasks, of which it remembers only the last hundred or so. */
void recording_note_task_names(void *context);
/* With tracing off: completes the file if there is one, says what it holds and lacks, and frees the
 * recording. Accepts NULL. */
bool recording_finish(struct recording *recording, struct error *err);
