/* --fmt: lays a script out afresh, changing nothing but the blanks between its tokens. */
#pragma once

#include "base/error.h"
#include "lang/source.h"

/* Appends the new text of a script that has parsed. Fails if it is too long, or if its brackets do
 * not pair up as they are written, which only a #define can bring about. */
bool reformat_script(const struct source *source, struct strbuf *out, struct error *err);
