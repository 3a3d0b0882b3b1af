/* The compiler from end to end. */
#pragma once

#include "lower/lower.h"

enum dump_stage { DUMP_TREE = 1, DUMP_TYPES = 2, DUMP_IR = 4, DUMP_CODE = 8 };

/* Each step needs the one before it. A step that fails leaves its report in `messages`. */
struct compilation {
    struct compiler compiler;
    struct strbuf messages;
    unsigned dumps; /* the stages to describe in `dump` */
    struct strbuf dump;
    struct tree *tree;
    variant_vec variants;
    struct checked_script *script;
    struct object *object;
};

void compilation_start(struct compilation *c, struct arena *arena, struct host *host,
                       const struct compile_options *options);
bool compile_parse(struct compilation *c, const struct source *source);
bool compile_expand(struct compilation *c);
bool compile_check(struct compilation *c);
/* May be repeated with `roomy`, for a program that the verifier finds too complex. */
bool compile_lower(struct compilation *c, bool roomy);
/* What has been compiled lives in the arena, but refers to C types that go with this. */
void compilation_free(struct compilation *c);
