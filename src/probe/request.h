/* A probe as the user writes it: in `perf probe`'s words, or as a point of the script language. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum probe_kind { PROBE_KERNEL, PROBE_USER, PROBE_STATIC };

/* What is not given is NULL or 0. */
struct probe_request {
    enum probe_kind kind;
    const char *text;          /* as typed, without the name and the arguments */
    const char *group, *event; /* the name that the user chose */
    const char *file;          /* a program, a library or a kernel module */
    const char *provider;      /* of a static probe */
    const char *function;      /* or a static probe's name; these three may be globs */
    const char *source;
    const char *line_pattern;
    bool has_line;
    int line, column; /* with a function, counted from its first line */
    uint64_t offset, address;
    bool is_return;
    bool is_point; /* written in the script language */
    bool is_cpp;   /* a wildcard is meant for demangled names */
    string_vec arguments;
};

#define STATIC_PREFIX "sdt_"

/* Reads [[GROUP:]EVENT=]PLACE [ARGUMENT...]. `file` is that of -x or -m, or NULL. */
bool probe_request_parse(struct arena *arena, const char *text, const char *file, bool is_module,
                         struct probe_request *out, struct error *err);

/* Whether text starts as a point that names a probe, such as "uprobe:" or "k:". */
bool is_probe_point(const char *text);
/* Reads POINT [ARGUMENT...]. */
bool probe_point_parse(struct arena *arena, const char *text, struct probe_request *out,
                       struct error *err);

/* Whether tracefs takes it as the name of a group, an event or a field. */
bool is_identifier(const char *name);
/* The nearest such name of at most `limit` bytes. */
const char *to_identifier(struct arena *arena, const char *name, size_t limit);
