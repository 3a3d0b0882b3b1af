/* Text files that an editor has saved in an encoding that trowel does not read. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Fails, with the remedy, if the text of the file `name` starts as UTF-16 does. */
static inline bool check_encoding(const char *text, const char *name, struct error *err) {
    return !(starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff")) ||
           fail(err, 0, "convert it with `iconv -f UTF-16 -t UTF-8`", "%s is in UTF-16", name);
}
