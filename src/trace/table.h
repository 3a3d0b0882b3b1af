/* What the arguments of each system call mean, as calls.txt and types.txt say. */
#pragma once

#include "trace/records.h"

enum value_form {
    /* Numbers. */
    FORM_SIGNED,
    FORM_UNSIGNED,
    FORM_HEX,
    FORM_OCTAL,
    FORM_FLAGS,
    FORM_ENUM,
    FORM_CODE,
    FORM_DESCRIPTOR,
    FORM_FOLDER, /* a descriptor, or AT_FDCWD */
    /* What an argument points to. */
    FORM_PATH,
    FORM_TEXT,
    FORM_TEXTS,
    FORM_DATA,
    FORM_VECTOR,
    FORM_ADDRESS,
    FORM_PAIR,
    FORM_SIGNALS,
    FORM_STATUS,
    FORM_STRUCT,
};

struct value_name {
    const char *name;
    uint32_t value, mask;
    int32_t after; /* what the argument before must be, or -1 */
};

/* An argument, or a member of a struct. */
struct part {
    const char *name;
    const struct value_type *type;
    uint16_t name_len;
    uint16_t offset, size;   /* of a member */
    bool is_filled, is_list; /* of an argument */
};

typedef VEC(struct part) part_vec;

struct value_type {
    const char *name;
    enum value_form form;
    uint16_t size; /* of a number, or the most that is copied */
    enum capture_kind capture, filled_capture;
    bool names_zero;
    VEC(struct value_name) names;
    part_vec members;
};

struct call_type {
    const char *name; /* NULL if no call has this number */
    part_vec arguments;
    bool returns_address, never_returns;
};

struct call_table {
    struct call_type calls[CALL_NUMBERS];
    const struct value_type *signals, *families;
    string_vec unknown_words; /* of the two files, which the tests want to be none */
    struct arena arena;
};

NEVER_NULL struct call_table *call_table_new(void);
void call_table_free(struct call_table *table);
/* Whether a path or other text is among what a call is given. */
bool call_type_takes_text(const struct call_type *call);
/* Fills in the steps that copy what a call's arguments stand for. */
void call_type_plan(const struct call_type *call, struct call_plan *plan);
