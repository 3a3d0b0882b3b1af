/* From the typed tree to BPF programs and the maps that they need. */
#pragma once

#include "lower/object.h"

struct lower_options {
    bool roomy; /* keep every variable in scratch memory, which the verifier finds easiest */
    struct strbuf *ir_dump; /* or NULL */
};

struct object *lower_script(struct compiler *c, const struct checked_script *script,
                            struct lower_options options);

extern const struct builtin *const builtin_rows[];
