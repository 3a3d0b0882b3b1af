#include "cdecl/scope.h"

#include <ctype.h>

static bool is_name_part(char c) {
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_';
}

bool c_is_one_of(const struct c_token *token, const char *words) {
    for (const char *word = words + 1; *word; word = strchr(word, ' ') + 1)
        if (strcspn(word, " ") == token->length && memcmp(word, token->text, token->length) == 0)
            return true;
    return false;
}

static size_t blank_at(const char *text) {
    return *text && strchr(" \t\r\f\v", *text) ? 1 : wide_blank_length(text);
}

size_t continuation_length(const char *text) {
    if (*text != '\\')
        return 0;
    size_t length = 1;
    while (blank_at(text + length))
        length += blank_at(text + length);
    return text[length] == '\n' ? length + 1 : 0;
}

static size_t line_comment_length(const char *text, size_t left) {
    size_t length = 0;
    while (length < left && text[length] != '\n')
        length += MAX(continuation_length(text + length), 1);
    return length;
}

static struct c_token token_here(const struct c_lexer *lexer, size_t length) {
    return (struct c_token){.text = lexer->source->text + lexer->offset,
                            .source = lexer->source,
                            .length = length,
                            .line = lexer->line,
                            .offset = lexer->offset,
                            .span = length};
}

/* The length of the blank, comment or line end here, or 0. */
static size_t gap_here(struct c_lexer *lexer) {
    const char *text = lexer->source->text + lexer->offset;
    size_t left = lexer->source->length - lexer->offset;
    if (*text == '\n') {
        lexer->within_line = false;
        return 1;
    }
    if (starts_with(text, "//"))
        return line_comment_length(text, left);
    if (!starts_with(text, "/*"))
        return MAX(blank_at(text), continuation_length(text));
    const char *end = memmem(text + 2, left - 2, "*/", 2);
    if (end)
        return end + 2 - text;
    struct c_token start = token_here(lexer, 2);
    c_fail(lexer->scope, &start, "end it with */", "this comment never ends");
    return left;
}

/* A quote without its partner is left as punctuation: #error and skipped lines may hold prose. */
static size_t quoted_length(const char *text) {
    for (size_t i = 1; text[i] && text[i] != '\n'; i++) {
        if (text[i] == text[0])
            return i + 1;
        i += text[i] == '\\' && text[i + 1] && text[i + 1] != '\n';
    }
    return 0;
}

static size_t punctuation_length(const char *text) {
    static const char pairs[][3] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++)
        if (starts_with(text, pairs[i]))
            return 2;
    size_t length = 1;
    while (length < 4 && (text[0] & 0x80) && (text[length] & 0xc0) == 0x80)
        length++;
    return length;
}

struct c_token c_lex(struct c_lexer *lexer) {
    size_t start = lexer->offset;
    for (size_t gap; (gap = gap_here(lexer));)
        while (gap--)
            lexer->line += lexer->source->text[lexer->offset++] == '\n';

    const char *text = lexer->source->text + lexer->offset;
    enum c_token_kind kind;
    size_t length = 0;
    if (lexer->offset == lexer->source->length || lexer->scope->failed) {
        kind = C_END;
    } else if (is_name_part(*text)) {
        kind = isdigit((unsigned char)*text) ? C_NUMBER : C_NAME;
        while (is_name_part(text[length]) || (kind == C_NUMBER && text[length] == '.'))
            length++;
    } else if ((*text == '"' || *text == '\'') && (length = quoted_length(text))) {
        kind = *text == '"' ? C_STRING : C_CHARACTER;
    } else {
        kind = C_PUNCTUATION;
        length = punctuation_length(text);
    }
    struct c_token token = token_here(lexer, length);
    token.kind = kind;
    token.starts_line = !lexer->within_line || kind == C_END;
    token.follows_space = lexer->offset > start;
    lexer->within_line = true;
    lexer->offset += length;
    return token;
}
