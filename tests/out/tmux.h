/* A terminal for tests: a private tmux server in the test's folder, which ends with the test. */
#pragma once

/* Runs a shell command in a new terminal, then prints "status N" there. */
void tmux_start(int columns, int rows, const char *command);
/* Sends keys, named as for `tmux send-keys` and quoted for the shell. */
void tmux_keys(const char *keys);
void tmux_resize(int columns, int rows);
/* Waits until the screen matches a pattern, and returns it. */
char *tmux_await(const char *pattern);
