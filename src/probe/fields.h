/* What a probe records: its fields, with their names and types. */
#pragma once

#include "probe/spots.h"

struct probe_field {
    const char *name;  /* NULL lets the kernel call it argN */
    const char *fetch; /* such as "+8(%di)" */
    const char *type;  /* such as "s32", or NULL for the kernel's choice */
    bool is_constant;  /* and so `type` may be any that holds `constant` */
    int64_t constant;
    const struct usdt_argument *indexed; /* which the kernel cannot fetch, and records as 0 */
};

typedef VEC(struct probe_field) probe_field_vec;

enum field_result {
    FIELD_MADE,
    FIELD_ABSENT, /* at this spot; another copy of the code may have it */
    FIELD_WRONG,
};

/* Appends the fields for [NAME=]VALUE[:TYPE], $params or $vars; else fills *err. */
enum field_result probe_make_fields(struct probe_finder *finder,
                                    const struct probe_request *request, struct probe_spot *spot,
                                    const char *argument, probe_field_vec *fields,
                                    struct error *err);
/* The arguments that a probe records when the user names none. */
string_vec probe_usual_arguments(struct probe_finder *finder, const struct probe_request *request,
                                 struct probe_spot *spot);
