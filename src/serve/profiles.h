/* CPU profiles for /debug/pprof/profile. Each is taken by a process of its own, so that reading
 * symbols holds up nothing, and its memory is given back. */
#pragma once

#include "serve/http.h"

enum { MOST_PROFILES = 2, USUAL_PROFILE_SECONDS = 30, MOST_PROFILE_SECONDS = 300 };

struct profile_job {
    pid_t pid; /* 0 if it is free */
    struct evhttp_request *request;
    struct event *reader;
    struct strbuf result;
};

struct profiles {
    struct event_base *base;
    pid_t target; /* or 0 for the whole system */
    struct profile_job jobs[MOST_PROFILES];
};

/* Answers now or later. */
void profiles_start(struct profiles *profiles, struct evhttp_request *request);
/* Ends those that are being taken. Call it before the server is closed. */
void profiles_close(struct profiles *profiles);
