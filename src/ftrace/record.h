/* The commands that leave a trace in a file or in the kernel. */
#pragma once

#include "ftrace/recording.h"

/* Traces until the command or the duration ends, or a signal asks us to stop. */
bool ftrace_record(struct trace_request *request, const struct recording_options *options,
                   struct error *err);
/* Moves what these instances hold into a file. Their tracing pauses meanwhile. */
bool ftrace_extract(const instance_vec *instances, struct journal *journal,
                    const struct recording_options *options, struct error *err);
/* Starts tracing in one named instance and leaves it on. Waits for the command, if there is one. */
bool ftrace_start(struct trace_request *request, struct error *err);
