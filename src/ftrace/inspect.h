/* The commands that only look at tracefs: show, list and stat. */
#pragma once

#include "ftrace/control.h"

struct show_options {
    const char *instance; /* "" for the top one */
    int cpu;              /* -1 for all */
    bool consume, snapshot;
};

bool ftrace_show(const struct show_options *options, struct error *err);

enum list_part {
    LIST_EVENTS = 1,
    LIST_SYSTEMS = 2,
    LIST_TRACERS = 4,
    LIST_OPTIONS = 8,
    LIST_FUNCTIONS = 16,
    LIST_CLOCKS = 32,
    LIST_INSTANCES = 64,
};

struct list_options {
    unsigned parts;
    const char *event_pattern, *function_pattern; /* regular expressions, or NULL */
    bool with_formats;
};

bool ftrace_list(const struct list_options *options, struct error *err);

/* Says what is on. It first undoes what runs that were killed with their guardians have left. */
bool ftrace_stat(const struct instance_choice *choice, bool with_options, struct error *err);
