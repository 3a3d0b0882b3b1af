/* The script engine: compiles a script, runs it, and prints what it says. */
#pragma once

#include "out/script/html.h"
#include "script/compile.h"
#include "script/machine.h"
#include "sys/child.h"
#include "sys/output.h"

enum output_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED };

struct run_options {
    enum output_format format;
    bool buffers_fully;
    bool quiet, verbose, dry_run, stats;
    bool is_bundled;          /* one of our own tools, which has probes that seldom fire */
    struct child *child;      /* held; or NULL */
    struct script_page *page; /* if set, it takes the maps, and a copy of each warning */
};

enum { STATUS_BAD_SCRIPT = 1, STATUS_CANNOT_TRACE = 255 };

/* Runs what has been checked, and returns the exit status. */
int run_script(struct compilation *compilation, struct machine *machine,
               const struct run_options *options, struct output *out, struct error *err);
/* Writes out the compiler's messages, and forgets them. */
void flush_messages(struct compilation *compilation);
/* --info: what this kernel offers to scripts. */
void describe_kernel(struct machine *machine, struct output *out);
