/* The page /metrics. */
#pragma once

#include "serve/http.h"
#include "serve/serve.h"

/* Names the metrics of all scripts, once they are loaded, so that no two collide. */
void metrics_name(served_script_vec *scripts, struct arena *arena);
void metrics_write(const struct serve_options *options, const struct http_server *http,
                   uint64_t dropped_lines, struct strbuf *out);
