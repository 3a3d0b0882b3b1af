/* A `trowel serve` on a free port of loopback. */
#pragma once

#include "harness/test.h"

struct server {
    struct job job;
    int port;
    char *url; /* ends in a slash */
};

struct server server_start(const char *const *arguments);
#define SERVE(...) server_start(ARGV(__VA_ARGS__))
/* The body; fails unless the status is 200. */
char *fetch(const struct server *server, const char *path);
/* Scrapes until a line is there. */
char *scrape_until(const struct server *server, const char *line);

/* The probes of the tests fire when a program of this name calls getpriority(WHICH, WHO). */
#define ON_CALL "tracepoint:syscalls:sys_enter_getpriority /comm == \"serve-caller\"/ "
/* Runs Perl, in which call(WHICH, WHO) does that. */
void make_calls(const char *perl);
/* The path of a program of Debian's prometheus. */
char *prometheus_program(const char *name);
