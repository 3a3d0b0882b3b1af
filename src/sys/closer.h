#pragma once

#include <stddef.h>

/* Closes descriptors without waiting for the kernel, which takes about 100 ms to let go of a
 * tracepoint or probe. A short-lived process that holds nothing else does the waiting. Whatever
 * the descriptors stand for must already be switched off. */
void close_in_background(const int *fds, size_t count);
/* For a helper process, which is to hold nothing but these. */
void close_all_but(const int *fds, size_t count, int also_kept);
