/* The files that a command will map, worked out without running it. */
#pragma once

#include "sym/user_file.h"

/* Appends a program or its script's interpreter, and the libraries that the dynamic linker will
 * load for it. What cannot be found or read is left out. */
void user_files_needed(const char *command, user_file_vec *files);
