#pragma once

#include "base/util.h"

/* Writes every byte, waiting if `fd` is non-blocking. False with errno set if it cannot. */
bool write_all(int fd, const void *data, size_t size);
