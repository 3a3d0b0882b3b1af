/* `ftrace latency`: runs a latency tracer and prints the worst case that it saw. */
#pragma once

#include "base/error.h"
#include "ftrace/request.h"

/* The request has one instance, with one of the latency tracers. */
bool ftrace_latency(struct trace_request *request, struct error *err);
