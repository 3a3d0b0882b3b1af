#pragma once

/* Lets this thread, which empties a kernel buffer, run before those that fill it, where we are
 * allowed to. The processes that it starts do not inherit that. */
void favour_reader(void);
