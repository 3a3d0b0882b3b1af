#pragma once

#include "base/error.h"

/* Finds the bytes of an uncompressed member of the ZIP archive at `path`, known as `name`. */
bool zip_find_member(const char *path, const char *name, const char *member, uint64_t *offset,
                     uint64_t *size, struct error *err);
