/* Finds the files that hold static probes. Each function appends only those that have some. */
#pragma once

#include "probe/spots.h"

/* Reads a file's sites into it. */
bool static_read_sites(struct probe_finder *finder, struct probed_file *file, struct error *err);
/* The files that a process maps; or any process, if `pid` is 0. */
bool static_files_mapped(struct probe_finder *finder, pid_t pid, probed_file_vec *files,
                         struct error *err);
/* Those in the build-id cache, and the libraries that nearly every program uses. */
void static_files_known(struct probe_finder *finder, probed_file_vec *files);
/* Fills *err for a file without probes, naming where those of its name have gone. */
void explain_no_static_probes(struct probe_finder *finder, const char *name, struct error *err);

bool find_static_spots(struct probe_finder *finder, const struct probe_request *request,
                       probe_spot_vec *spots, struct error *err);
