#include "base/escape.h"

size_t utf8_decode(const char *text, size_t len, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > len)
        return 0;
    *code &= 0x7f >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[size] || *code > 0x10ffff || surrogate ? 0 : size;
}

/* Characters that move the cursor, start a terminal command, or reorder or break a line. */
static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

struct dialect {
    const char *ascii[128]; /* the spelling of the characters that have their own */
    bool json;
};

static void escape(struct strbuf *out, const char *text, size_t len,
                   const struct dialect *dialect) {
    static const char hex[] = "0123456789abcdef";
    const char *end = text + len, *plain = text;
    while (text < end) {
        uint8_t first = *text;
        if (first >= 0x20 && first < 0x7f && !dialect->ascii[first]) {
            text++;
            continue;
        }
        uint32_t code;
        size_t size = utf8_decode(text, end - text, &code);
        if (size > 1 && !is_control(code)) {
            text += size;
            continue;
        }
        strbuf_add(out, plain, text - plain);
        if (size == 1 && dialect->ascii[first])
            strbuf_puts(out, dialect->ascii[first]);
        else if (dialect->json)
            strbuf_printf(out, "\\u%04x", size ? code : 0xdc00U + first);
        else
            strbuf_add(out, (char[]){'\\', 'x', hex[first >> 4], hex[first & 15]}, 4);
        text += dialect->json && size ? size : 1;
        plain = text;
    }
    strbuf_add(out, plain, text - plain);
}

#define NAMED_CONTROLS ['\n'] = "\\n", ['\t'] = "\\t", ['\r'] = "\\r"

void escape_controls(struct strbuf *out, const char *text, size_t len) {
    static const struct dialect dialect = {{NAMED_CONTROLS}};
    escape(out, text, len, &dialect);
}

/* Whether any of eight bytes is a control, a backslash or beyond ASCII. */
static bool needs_escape(const char *text) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, text, sizeof(word));
    return (word | (word - ones * ' ') | (word + ones) | ((word ^ ones * '\\') - ones)) &
           ones * 0x80;
}

/* Most names are plain ASCII, and reports print millions. */
static bool copy_if_plain(char *to, const char *text, size_t len) {
    bool plain = true;
    if (len < 8) {
        for (size_t i = 0; i < len; i++)
            plain &= (to[i] = text[i]) >= ' ' && text[i] <= '~' && text[i] != '\\';
        return plain;
    }
    for (size_t i = 0; i < len; i += 8) {
        size_t from = MIN(i, len - 8);
        plain &= !needs_escape(text + from);
        memcpy(to + from, text + from, 8);
    }
    return plain;
}

void escape_text(struct strbuf *out, const char *text, size_t len) {
    static const struct dialect dialect = {{NAMED_CONTROLS, ['\\'] = "\\\\"}};
    if (copy_if_plain(strbuf_reserve(out, len), text, len))
        strbuf_advance(out, len);
    else
        escape(out, text, len, &dialect);
}

void escape_lines(struct strbuf *out, const char *text, size_t len) {
    static const struct dialect dialect = {{['\n'] = "\n", ['\t'] = "\t", ['\r'] = "\\r"}};
    escape(out, text, len, &dialect);
}

void escape_json(struct strbuf *out, const char *text, size_t len) {
    static const struct dialect dialect = {{NAMED_CONTROLS, ['\\'] = "\\\\", ['"'] = "\\\""}, true};
    escape(out, text, len, &dialect);
}

void escape_xml(struct strbuf *out, const char *text, size_t len) {
    static const struct dialect dialect = {{NAMED_CONTROLS, ['&'] = "&amp;", ['<'] = "&lt;",
                                            ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"}};
    escape(out, text, len, &dialect);
}
