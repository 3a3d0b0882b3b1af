/* An access as a line of text or of JSON, laid out as fatrace does. */
#pragma once

#include "base/strbuf.h"
#include "fanotify/processes.h"

struct access_layout {
    int timestamps; /* 1: the time of day; 2: seconds since 1970 */
    bool json, user, exe, parents;
};

struct access_printer {
    struct access_layout layout;
    struct file_processes *processes;
    /* What stands before and after the file. A batch has one time, and often one process. */
    struct strbuf head, tail;
    const struct file_process *process;
    struct timespec time;
};

void access_print(struct access_printer *printer, const struct file_access *access,
                  struct strbuf *out);
void access_printer_free(struct access_printer *printer);
/* Appends `"key":"text",`, or the bytes as `"key_raw":[...],`, or both. */
void json_name_field(struct strbuf *out, const char *key, const char *text);
