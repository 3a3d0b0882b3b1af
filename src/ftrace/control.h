/* The commands that act on tracing that is already there: from `ftrace start`, or set up by hand.
 */
#pragma once

#include "ftrace/recording.h"

enum control_action {
    CONTROL_STOP,
    CONTROL_RESTART,
    CONTROL_CLEAR,
    CONTROL_RESET,
    CONTROL_EXTRACT
};

struct instance_choice {
    string_vec names;
    bool all; /* all but the top one, and but those of runs in progress */
    bool top; /* implied when nothing else is chosen */
};

struct control_request {
    struct arena arena;
    enum control_action action;
    const char *owner;
    struct instance_choice choice;
    bool remove;                        /* for CONTROL_RESET */
    struct recording_options recording; /* for CONTROL_EXTRACT */
};

bool instances_choose(struct arena *arena, const struct instance_choice *choice, instance_vec *out,
                      struct error *err);
/* Refuses an instance that a run in progress holds. */
bool ftrace_control(struct control_request *request, struct error *err);
