/* The processes whose calls our own output causes. Showing them would never end. */
#pragma once

#include "sys/cpus.h"
#include "sys/pipeline.h"

/* Appends ourselves and, unless `output` is a file, the terminal programs that we run under. */
void bystanders_list(int output, int_vec *pids);
/* Whether our output flows through a process. */
bool bystander_reads_output(struct pipeline *pipeline, pid_t pid);
