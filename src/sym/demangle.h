#pragma once

#include <stdbool.h>

/* The readable form of a C++ or Rust name, which the caller frees; NULL for any other name. */
char *demangle(const char *name, bool with_parameters);
