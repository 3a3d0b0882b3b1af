/* `funccount`: how often kernel functions are called. */
#pragma once

#include "base/error.h"
#include "ftrace/request.h"

struct funccount_options {
    const char *pattern, *banner;
    uint64_t interval_ns; /* print and start again this often; or 0 */
    int64_t top;          /* print only this many; or 0 */
    bool with_times;
};

/* Of the request, the tasks, command and duration apply. */
bool ftrace_count_functions(struct trace_request *request, const struct funccount_options *options,
                            struct error *err);
