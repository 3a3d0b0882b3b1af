#pragma once

#include "ir/ir.h"

/* Folds constants and identities, decides known branches, and drops unreachable blocks. */
void ir_fold(struct ir_function *fn);
/* Reuses an earlier equal computation, stable helper call or map look-up. Lengthens live ranges. */
void ir_reuse(struct ir_function *fn);
/* Drops the values that nothing with an effect depends on. */
void ir_drop_dead(struct ir_function *fn);

/* For the passes: points a value's arguments at their replacements. */
static inline void ir_follow_replacements(struct ir_value *value) {
    vec_each (arg, &value->args)
        while ((*arg)->replacement)
            *arg = (*arg)->replacement;
}
