#include "lang/lexer.h"

#include "base/escape.h"
#include "base/text.h"

#include <ctype.h>

struct expansion {
    const struct expansion *outer;
    const struct cdecl_macro *macro;
    const char *resume; /* where the outer text goes on */
    struct span use;    /* every token of the replacement is said to be here */
};

static bool is_word_char(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static const char *word_end(const char *text) {
    while (is_word_char(*text))
        text++;
    return text;
}

const char *skip_blanks(const char *text) {
    for (const char *end;;) {
        if (isspace((unsigned char)*text))
            text++;
        else if (text[0] == '/' && text[1] == '/')
            text += strcspn(text, "\r\n");
        else if (text[0] == '/' && text[1] == '*' && (end = strstr(text + 2, "*/")))
            text = end + 2;
        else if (wide_blank_length(text))
            text += wide_blank_length(text);
        else
            return text;
    }
}

enum { LEFT_SINGLE_QUOTE = 0x2018, RIGHT_SINGLE_QUOTE };

const char *describe_stray(struct arena *arena, const char *text, const char **hint, size_t *size) {
    uint32_t code;
    *size = utf8_decode(text, strnlen(text, 4) + !*text, &code);
    *hint = NULL;
    if (!*size || !code) {
        *size = 1;
        *hint = "save the script as plain text in UTF-8";
        return arena_printf(arena, "invalid byte 0x%02x", (uint8_t)*text);
    }
    const char *what = typographic_name(text);
    if (code == LEFT_SINGLE_QUOTE || code == RIGHT_SINGLE_QUOTE) {
        *hint = "type a plain quote in its place: ' around a script in the shell, \" within one";
    } else if (what) {
        *hint = ends_with(what, "quote") ? "type a plain double quote (\") in its place"
                                         : "type a plain hyphen (-) in its place";
    } else if (code == '\'') {
        *hint = "strings take double quotes, and a character is written \"a\"[0]";
    } else if (code == '#') {
        *hint = "comments start with //, and #include and #define go outside the probes";
    }
    return arena_printf(arena, "%s %.*s (U+%04X)", what ? what : "invalid character", (int)*size,
                        text, code);
}

bool holds_typographic_quote(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++) {
        const char *name = typographic_name(text + i);
        if (name && ends_with(name, "quote"))
            return true;
    }
    return false;
}

/* Reads digits and the underscores between them. Sets *overflow rather than wrap. */
static uint64_t read_digits(const char **text, unsigned base, bool *overflow) {
    uint64_t value = 0;
    for (const char *at = *text;; *text = ++at) {
        at += strspn(at, "_");
        unsigned digit = isdigit((unsigned char)*at)    ? *at - '0'
                         : isxdigit((unsigned char)*at) ? (*at | 0x20) - 'a' + 10
                                                        : 16;
        if (digit >= base)
            return value;
        *overflow |= __builtin_mul_overflow(value, base, &value);
        *overflow |= __builtin_add_overflow(value, digit, &value);
    }
}

/* What a suffix multiplies by, or 0 if it is none. */
static uint64_t suffix_scale(const char *suffix) {
    static const struct {
        char name[4];
        uint64_t scale;
    } units[] = {{"ns", 1},          {"us", 1000},         {"ms", 1000000},      {"s", 1000000000},
                 {"m", 60000000000}, {"h", 3600000000000}, {"d", 86400000000000}};
    static const char ignored[][4] = {"", "u", "l", "ul", "lu", "ll", "ull", "llu"};
    for (size_t i = 0; i < ARRAY_LEN(units); i++)
        if (streq(suffix, units[i].name))
            return units[i].scale;
    for (size_t i = 0; i < ARRAY_LEN(ignored); i++)
        if (strcasecmp(suffix, ignored[i]) == 0)
            return 1;
    return 0;
}

const char *parse_integer_literal(const char *text, uint64_t *value) {
    bool hex = text[0] == '0' && (text[1] | 0x20) == 'x' && isxdigit((unsigned char)text[2]);
    unsigned base = hex ? 16 : text[0] == '0' ? 8 : 10;
    bool overflow = false;
    const char *at = text + 2 * hex;
    *value = read_digits(&at, base, &overflow);
    if (!hex && (*at | 0x20) == 'e' && isdigit((unsigned char)at[1])) {
        at++;
        for (uint64_t n = read_digits(&at, 10, &overflow); n && *value && !overflow; n--)
            overflow |= __builtin_mul_overflow(*value, 10, value);
    }
    uint64_t scale = suffix_scale(at);
    if (!scale || !isdigit((unsigned char)*text))
        return "invalid integer";
    return overflow || __builtin_mul_overflow(*value, scale, value)
               ? "integer does not fit in 64 bits"
               : NULL;
}

static void set_error(struct token *token, const char *message, const char *hint) {
    token->kind = TOKEN_ERROR;
    token->text = message;
    token->hint = hint;
}

/* Reads what follows a backslash. Returns the byte, or -1. */
static int read_escape(const char **text) {
    static const char letters[] = "ntr\"\\", meanings[] = "\n\t\r\"\\";
    const char *at = *text, *letter = *at ? strchr(letters, *at) : NULL;
    if (letter) {
        ++*text;
        return meanings[letter - letters];
    }
    bool hex = *at == 'x';
    size_t count = MIN(strspn(at + hex, hex ? "0123456789abcdefABCDEF" : "01234567"), hex ? 2 : 3);
    char digits[4] = {0};
    memcpy(digits, at + hex, count);
    *text += hex + count;
    long value = strtol(digits, NULL, hex ? 16 : 8);
    return count && value <= 255 ? (int)value : -1;
}

static const char *read_string(struct arena *arena, const char *at, struct token *token) {
    const char *end = ++at;
    while (*end && *end != '"' && *end != '\n')
        end += end[0] == '\\' && end[1] && end[1] != '\n' ? 2 : 1;
    if (*end != '"') {
        set_error(token, "unterminated string",
                  holds_typographic_quote(at, end - at)
                      ? "it holds a typographic quote: type a plain double quote (\") in its place"
                      : "a string ends with \" on the same line");
        return end;
    }
    char *content = arena_alloc(arena, end - at + 1);
    *token = (struct token){TOKEN_STRING, .text = content};
    while (at < end) {
        int byte = *at++ == '\\' ? read_escape(&at) : (uint8_t)at[-1];
        if (byte < 0) {
            set_error(token, "invalid escape sequence in a string",
                      "the escapes are \\n \\t \\r \\\" \\\\, octal up to \\377, and \\xHH");
            break;
        }
        content[token->number++] = (char)byte;
    }
    return end + 1;
}

static const char *read_number(struct lexer *lexer, const char *at, struct token *token) {
    const char *end = lexer->after_dot ? at + strspn(at, "0123456789") : word_end(at);
    *token =
        (struct token){TOKEN_INTEGER, .text = arena_copy(lexer->compiler->arena, at, end - at)};
    const char *complaint = parse_integer_literal(token->text, &token->number);
    if (complaint)
        set_error(token, arena_printf(lexer->compiler->arena, "%s: %.40s", complaint, token->text),
                  NULL);
    else if (!lexer->after_dot && end[0] == '.' && isdigit((unsigned char)end[1]))
        set_error(token, "there are no floating-point numbers",
                  "scale the value, and use integers");
    return end;
}

static const char *read_dollar(const char *at, struct token *token) {
    char *end = (char *)word_end(at + 1);
    token->kind = TOKEN_VARIABLE;
    if (at[1] == '#') {
        token->kind = TOKEN_PARAMETER_COUNT;
        return at + 2;
    }
    if (isdigit((unsigned char)at[1])) {
        token->kind = TOKEN_PARAMETER;
        token->number = strtoull(at + 1, &end, 10);
        if (!token->number)
            set_error(token, "$0 is not a valid parameter", "parameters count from $1");
    } else if (end == at + 1) {
        set_error(token, "a variable needs a name after $", NULL);
    }
    return end;
}

static const char *read_symbol(struct arena *arena, const char *at, struct token *token) {
    static const char longer[][4] = {
        "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++",
        "--",  "->",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", ".."};
    token->kind = TOKEN_SYMBOL;
    if (at[0] == '/' && at[1] == '*') {
        set_error(token, "unterminated comment", "end it with */");
        return at + 2;
    }
    for (size_t i = 0; i < ARRAY_LEN(longer); i++)
        if (at[0] == longer[i][0] && starts_with(at, longer[i]))
            return at + strlen(longer[i]);
    size_t size = 1;
    if (!*at || !strchr("+-*/%&|^~!<>=?:;,.()[]{}", *at)) {
        token->kind = TOKEN_ERROR;
        token->text = describe_stray(arena, at, &token->hint, &size);
    }
    return at + size;
}

static struct token read_token(struct lexer *lexer) {
    struct arena *arena = lexer->compiler->arena;
    const char *text = lexer->source->text, *at = lexer->next, *end = at;
    struct token token = {TOKEN_END};
    if (isdigit((unsigned char)*at)) {
        end = read_number(lexer, at, &token);
    } else if (is_word_char(*at) || *at == '@') {
        token.kind = *at == '@' ? TOKEN_MAP : TOKEN_WORD;
        end = word_end(at + 1);
    } else if (*at == '$') {
        end = read_dollar(at, &token);
    } else if (*at == '"') {
        end = read_string(arena, at, &token);
    } else if (at != text + lexer->source->size) {
        end = read_symbol(arena, at, &token);
    }
    if (end - at > MAX_TOKEN_SIZE)
        set_error(&token, TOKEN_TOO_LONG, NULL);
    if (!token.text)
        token.text = arena_copy(arena, at, end - at);
    token.span = lexer->expansion ? lexer->expansion->use
                                  : (struct span){lexer->source, at - text, end - text};
    lexer->next = end;
    return token;
}

/* Goes on in the replacement of a #define, if the word is one. */
static bool enter_define(struct lexer *lexer, struct token *word) {
    struct compiler *c = lexer->compiler;
    const struct cdecl_macro *macro = cdecl_find_macro(c->cdecl, word->text);
    if (!macro)
        return false;
    if (macro->function_like) {
        if (*skip_blanks(lexer->next) == '(')
            set_error(word,
                      arena_printf(c->arena,
                                   "the function-like #define %s cannot be used in a probe",
                                   macro->name),
                      "write it as `macro NAME(x) { ... }`");
        return false;
    }
    int depth = 0;
    for (const struct expansion *outer = lexer->expansion; outer; outer = outer->outer, depth++)
        if (outer->macro == macro)
            set_error(word,
                      arena_printf(c->arena, "Macro recursion: %s refers to itself", macro->name),
                      NULL);
    c->replaced_size += strlen(macro->text) + 1;
    if (depth >= CDECL_MAX_NESTING || ++c->node_count > MAX_NODES ||
        c->replaced_size > MAX_REPLACED_SIZE)
        set_error(word, "#define expands too far",
                  arena_printf(c->arena, "the limits are %d levels, and %d MB in all",
                               CDECL_MAX_NESTING, MAX_REPLACED_SIZE >> 20));
    if (word->kind == TOKEN_ERROR)
        return false;
    struct expansion *inner = arena_new(c->arena, struct expansion);
    *inner = (struct expansion){lexer->expansion, macro, lexer->next, word->span};
    lexer->expansion = inner;
    lexer->next = macro->text;
    return true;
}

struct token lexer_next(struct lexer *lexer) {
    for (;;) {
        lexer->next = skip_blanks(lexer->next);
        if (!*lexer->next && lexer->expansion) {
            lexer->next = lexer->expansion->resume;
            lexer->expansion = lexer->expansion->outer;
            continue;
        }
        struct token token = read_token(lexer);
        bool may_be_define =
            token.kind == TOKEN_WORD && !lexer->keeps_defines && !lexer->source->is_builtin;
        if (may_be_define && enter_define(lexer, &token))
            continue;
        lexer->after_dot =
            token.kind == TOKEN_SYMBOL && (streq(token.text, ".") || streq(token.text, "->"));
        return token;
    }
}
