/* The readers of the two fanotify groups. Each call empties a queue, and counts its events. */
#pragma once

#include "fanotify/access.h"
#include "fanotify/folders.h"

struct handle_reader;

NEVER_NULL struct handle_reader *handle_reader_new(const struct filesystems *filesystems,
                                                   struct access_sink *sink);
/* Accepts NULL. */
void handle_reader_free(struct handle_reader *reader);
size_t handle_reader_read(struct handle_reader *reader);
/* Call when the mounts have changed. */
void handle_reader_forget(struct handle_reader *reader);

size_t read_descriptor_events(const struct filesystems *filesystems, struct access_sink *sink);
