/* `trowel serve`: runs scripts, and offers their maps and CPU profiles over HTTP. */
#pragma once

#include "out/script/prometheus.h"
#include "script/served.h"
#include "serve/access.h"

/* A script that has been checked. */
struct served_script {
    const char *name; /* the tool's, or the file's without its folder and .bt */
    struct source source;
    struct compilation *compilation;
    struct machine *machine;
    const struct run_options *options;

    /* The rest is the server's. */
    struct session *session;
    VEC(struct metric) metrics; /* by map; one that is not exported has no name */
};

typedef VEC(struct served_script) served_script_vec;

struct serve_options {
    struct access access;
    served_script_vec scripts;
    uint64_t most_series;
    pid_t pid;           /* the one process to profile, or 0; its end ends the server */
    struct child *child; /* held; or NULL */
};

/* Returns the exit status. */
int serve_run(struct serve_options *options, struct arena *arena, struct error *err);
