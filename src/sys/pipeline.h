/* The processes that our output flows through. In `trowel files | grep x | tee log`, each line
 * would cause an event, and each event a line. */
#pragma once

#include "base/hashmap.h"

#include <sys/stat.h>

struct pipeline {
    struct stat output;
    struct hashmap verdicts; /* by pid */
    uint64_t expiry_ns;
};

void pipeline_open(struct pipeline *pipeline, int output);
void pipeline_close(struct pipeline *pipeline);
/* Call between batches: pids are used again, and processes change their input. */
void pipeline_expire(struct pipeline *pipeline);
/* Whether its standard input is our output, directly or through its siblings. */
bool pipeline_holds(struct pipeline *pipeline, pid_t pid, pid_t parent);
