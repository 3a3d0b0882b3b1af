/* A synchronous watchpoint stops its target until the watch is set. However the run ends, and
 * whatever is lost, the target has to go on. */
#pragma once

#include "base/error.h"
#include "lower/object.h"

#include <sys/types.h>

struct pauses {
    struct control *control; /* NULL if the script never stops its target */
    int target;              /* a pidfd */
    pid_t guardian;
    uint64_t known_losses;
};

/* Call it before anything is attached. */
bool pauses_guard(struct pauses *pauses, struct control *control, pid_t target, struct error *err);
/* Ends one pause. The target goes on after the last. */
void pauses_end_one(struct pauses *pauses);
/* Ends the pauses whose records were lost. */
void pauses_end_lost(struct pauses *pauses);
/* Call it once the probes are detached. Accepts one that is all zero. */
void pauses_close(struct pauses *pauses);
