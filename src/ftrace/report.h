/* `ftrace report`: a recording as text. */
#pragma once

#include "out/ftrace/event_lines.h"
#include "sys/cpus.h"

/* The exit status when only a part of the file could be shown. */
enum { REPORT_DAMAGED = 2 };

struct report_filter {
    const char *text;
    bool excludes;
};

struct report_options {
    const char *path;
    enum {
        REPORT_EVENTS,
        REPORT_SUMMARY,
        REPORT_STATS,
        REPORT_CPUS,
        REPORT_FORMATS,
        REPORT_EVENT_NAMES,
        REPORT_FUNCTIONS,
        REPORT_UNAME,
    } what;
    struct event_lines_options lines;
    VEC(struct report_filter) filters;
    int_vec cpus;         /* empty for all */
    uint8_t hidden_flags; /* leaves out events with any of these, such as those in interrupts */
};

/* Returns the exit status. */
int ftrace_report(const struct report_options *options, struct error *err);
