/* Copies the tree of a probe or macro for one use, and binds its names. */
#pragma once

#include "lang/script.h"

/* For a macro, `call` gives the arguments of its parameters; otherwise both are NULL. A variable
 * that is undefined is left unbound, as it may be in code that `comptime` drops. Adds the number
 * of new variables to *variable_count. */
struct node *instantiate(struct compiler *c, const struct node *body, const struct macro *macro,
                         const struct node *call, size_t *variable_count);
