#pragma once

#include <stdbool.h>

/* The readable form of a C++ or Rust name, which the caller frees; NULL for any other name. */
char *demangle(const char *name, bool with_parameters);
/* Whether a pattern with `*` matches that form of a name, with or without its parameters. */
bool matches_demangled(const char *pattern, const char *name);
