/* The page /: what is running, with its charts. */
#pragma once

#include "serve/serve.h"

void overview_write(const served_script_vec *scripts, struct strbuf *out);
