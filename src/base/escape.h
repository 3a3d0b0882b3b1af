/* The one place that makes untrusted bytes safe to show. Valid, printable UTF-8 passes unchanged.
 */
#pragma once

#include "base/strbuf.h"

/* Decodes one character and returns its length, or 0 if the bytes are not valid UTF-8. */
size_t utf8_decode(const char *text, size_t len, uint32_t *code);

/* For a terminal: controls become \n, \t, \r or \xHH, and so does bad UTF-8. */
void escape_controls(struct strbuf *out, const char *text, size_t len);
/* The same, and a backslash is doubled, so that the bytes can be recovered. For names. */
void escape_text(struct strbuf *out, const char *text, size_t len);
/* Like escape_controls, but newlines and tabs pass. For text whose layout is its content. */
void escape_lines(struct strbuf *out, const char *text, size_t len);
/* The inside of a JSON string. A byte of bad UTF-8 becomes \udcHH, as Python's surrogateescape. */
void escape_json(struct strbuf *out, const char *text, size_t len);
/* Text or an attribute value in HTML or SVG. What XML cannot hold is shown as by escape_controls.
 */
void escape_xml(struct strbuf *out, const char *text, size_t len);
