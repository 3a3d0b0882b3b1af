/* The call that a thread was blocked in before tracing began. */
#pragma once

#include "trace/call.h"

/* Makes an entry's record from /proc. False if the thread is in no call. */
bool waiting_call(const struct call_plan *plans, pid_t pid, pid_t tid, struct strbuf *out);
