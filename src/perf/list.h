/* Lists the events that can be counted and sampled here: `trowel list`. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Each word is a class such as "sw", or a glob. Returns the exit status. */
int list_events(const string_vec *words, bool only_names, struct error *err);
