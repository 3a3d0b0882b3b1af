/* The arguments and results of system calls, and the fields of tracepoints, as text. */
#pragma once

#include "model/event.h"
#include "trace/call.h"

/* "name: value, ...". As in perf, an argument that is 0 is left out unless 0 has a meaning. */
void decode_arguments(const struct call_table *table, const struct call *call, struct strbuf *out);
/* Such as "3" or "-1 ENOENT (No such file or directory)". */
void decode_result(const struct call *call, struct strbuf *out);
void decode_fields(const struct event_format *format, const struct event_data *data,
                   struct strbuf *out);
/* The fields of a syscalls:sys_enter_* event, as the arguments of its call. */
void decode_entry_fields(const struct call_table *table, const struct call_type *type,
                         const struct event_format *format, const struct event_data *data,
                         struct strbuf *out);
