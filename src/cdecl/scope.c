#include "arch/constants.h"
#include "base/escape.h"
#include "base/text.h"
#include "cdecl/parser.h"

#include <stdio.h>
#include <sys/stat.h>

#define STRING(x) #x
/* Passes on a macro of the compiler that builds us. Where it has none, the name stays as it is. */
#define INHERIT(name)                                                                              \
    { #name, STRING(name) }

static const struct {
    char name[28], value[28];
} inherited[] = {
    INHERIT(__x86_64__),
    INHERIT(__aarch64__),
    INHERIT(__linux__),
    INHERIT(__LP64__),
    INHERIT(__STDC__),
    INHERIT(__SIZEOF_POINTER__),
    INHERIT(__SIZEOF_LONG__),
    INHERIT(__BYTE_ORDER__),
    INHERIT(__ORDER_LITTLE_ENDIAN__),
    INHERIT(__ORDER_BIG_ENDIAN__),
    INHERIT(__GNUC__),
    INHERIT(__STDC_VERSION__),
};

struct cdecl_place c_place_of(const struct c_token *token) {
    if (!token || !token->source)
        return (struct cdecl_place){.text = ""};
    const char *text = token->source->text, *at = text + token->offset;
    const char *newline = memrchr(text, '\n', token->offset), *line = newline ? newline + 1 : text;
    if (line == text && starts_with(line, "\xef\xbb\xbf") && token->offset >= 3)
        line += 3;
    return (struct cdecl_place){token->source->name,
                                (int)token->line,
                                (int)(at - line) + 1,
                                MAX((int)token->span, 1),
                                line,
                                (int)strcspn(line, "\r\n")};
}

/* Whatever was expected at such a character, or at a quote that one should have closed, it is the
 * cause. */
static void blame_typography(const struct c_token *at, struct error *err) {
    const char *text = at->text;
    if (c_is(at, "\"") || c_is(at, "'"))
        while (*text && *text != '\n' && !typographic_name(text))
            text++;
    const char *name = typographic_name(text);
    uint32_t code;
    int size = name ? (int)utf8_decode(text, strnlen(text, 4), &code) : 0;
    if (size)
        fail(err, 0,
             ends_with(name, "quote") ? "type a plain quote (\" or ') in its place"
                                      : "type a plain hyphen (-) in its place",
             "%s %.*s (U+%04X)", name, size, text, code);
}

bool c_fail(struct cdecl *scope, const struct c_token *at, const char *advice, const char *fmt,
            ...) {
    if (scope->failed)
        return false;
    va_list args;
    va_start(args, fmt);
    error_set(&scope->err->error, 0, advice, "%s", arena_vprintf(&scope->arena, fmt, args));
    va_end(args);
    if (at && at->kind == C_PUNCTUATION)
        blame_typography(at, &scope->err->error);
    scope->err->place = c_place_of(at);
    scope->failed = true;
    return false;
}

const char *c_suggest(struct cdecl *scope, enum btf_names kind, const char *name,
                      const char *otherwise) {
    struct error no_btf;
    if (!kernel_btf_open(scope->btf, &no_btf))
        return arena_printf(&scope->arena, "%s (%s)", otherwise, no_btf.what);
    struct suggestion suggestion = {name};
    cdecl_offer_names(scope, kind, &suggestion);
    const char *nearest = suggestion_advice(&suggestion, NULL);
    return nearest ? arena_printf(&scope->arena, "%s If not, %s", nearest, otherwise) : otherwise;
}

static void begin(struct cdecl *scope, struct cdecl_error *err) {
    scope->err = err;
    scope->failed = false;
}

struct c_source *c_new_source(struct cdecl *scope, const char *name, const char *text,
                              size_t length) {
    char *copy = arena_copy(&scope->arena, text, length);
    for (size_t i = 0; i < length; i++) /* some editors end lines with a carriage return alone */
        if (copy[i] == '\r' && copy[i + 1] != '\n')
            copy[i] = '\n';
    struct c_source *source = arena_new(&scope->arena, struct c_source);
    *source = (struct c_source){arena_strdup(&scope->arena, name), copy, length};
    return source;
}

static bool parse_tokens(struct cdecl *scope, c_token_vec *tokens) {
    if (tokens->len) {
        vec_push(tokens, c_end_after(&vec_last(tokens)));
        c_declarations(&(struct c_parser){scope, tokens->items});
    }
    vec_free(tokens);
    return !scope->failed;
}

bool cdecl_parse(struct cdecl *scope, const char *file, int first_line, const char *text,
                 size_t length, struct cdecl_error *err) {
    begin(scope, err);
    if (length > CDECL_MAX_TEXT - scope->bytes)
        return c_fail(scope, NULL, NULL, "the C declarations come to more than %d MB",
                      CDECL_MAX_TEXT >> 20);
    scope->bytes += length;
    c_token_vec tokens = {0};
    c_preprocess(scope, c_new_source(scope, file, text, length), first_line, &tokens, 0);
    return parse_tokens(scope, &tokens);
}

bool cdecl_include(struct cdecl *scope, const char *name, struct cdecl_error *err) {
    begin(scope, err);
    c_token_vec tokens = {0};
    c_include(scope, (struct c_include){arena_strdup(&scope->arena, name), NULL, true}, &tokens, 1);
    return parse_tokens(scope, &tokens);
}

const struct ctype *cdecl_parse_type(struct cdecl *scope, const char *text,
                                     struct cdecl_error *err) {
    /* The parser's look-ups may come through here, so its state is put back afterwards. */
    struct cdecl_error *outer_err = scope->err;
    bool outer_failed = scope->failed;
    begin(scope, err);
    struct c_lexer lexer = {scope, c_new_source(scope, "type", text, strlen(text)), .line = 1};
    c_token_vec tokens = {0};
    do
        vec_push(&tokens, c_lex(&lexer));
    while (vec_last(&tokens).kind != C_END);
    struct c_parser parser = {scope, tokens.items};
    const struct ctype *type = c_type_name(&parser);
    if (c_peek(&parser)->kind != C_END)
        c_expected(&parser, "the end of the type");
    vec_free(&tokens);
    type = scope->failed ? NULL : type;
    scope->err = outer_err;
    scope->failed = outer_failed;
    return type;
}

static void predefine(struct cdecl *scope) {
    struct strbuf text = {0};
    strbuf_puts(&text, "#define __KERNEL__ 1\n#define __LITTLE_ENDIAN_BITFIELD\n");
    if (kernel_btf_exists(scope->btf))
        strbuf_puts(&text, "#define BPFTRACE_HAVE_BTF 1\n");
    for (size_t i = 0; i < ARRAY_LEN(inherited); i++)
        if (!streq(inherited[i].name, inherited[i].value))
            strbuf_printf(&text, "#define %s %s\n", inherited[i].name, inherited[i].value);
    struct cdecl_error unused;
    cdecl_parse(scope, "built-in", 1, text.data, text.len, &unused);
    scope->err = NULL;
    strbuf_free(&text);
}

struct cdecl *cdecl_new(struct kernel_btf *btf) {
    struct cdecl *scope = xcalloc(1, sizeof(*scope));
    scope->btf = btf;
    scope->macros = scope->tags = scope->typedefs = scope->enumerators = scope->built_in_types =
        scope->files = (struct hashmap){.arena = &scope->arena};
    vec_push_in(&scope->arena, &scope->packs, 0);
    predefine(scope);
    return scope;
}

void cdecl_free(struct cdecl *scope) {
    if (scope)
        arena_free(&scope->arena);
    free(scope);
}

void cdecl_trust(struct cdecl *scope, uid_t author) {
    vec_push_in(&scope->arena, &scope->authors, author);
}

void cdecl_add_directory(struct cdecl *scope, const char *directory) {
    struct stat info;
    if (stat(directory, &info) == 0)
        cdecl_trust(scope, info.st_uid);
    vec_push_in(&scope->arena, &scope->directories, arena_strdup(&scope->arena, directory));
}

const struct ctype *cdecl_find_declared_tag(struct cdecl *scope, enum ctype_kind kind,
                                            const char *name) {
    const struct ctype *type = hashmap_get_str(&scope->tags, name);
    return type && type->kind == kind ? type : NULL;
}

const struct ctype *cdecl_find_tag(struct cdecl *scope, enum ctype_kind kind, const char *name) {
    const struct ctype *type = cdecl_find_declared_tag(scope, kind, name);
    return type ? type : kernel_btf_type(scope->btf, btf_names_of(kind), name);
}

static void load_tag(const struct ctype *type, struct ctype_body *body) {
    body->definition = cdecl_find_tag(body->source, type->kind, type->name);
}

const struct ctype *c_tag_reference(struct cdecl *scope, enum ctype_kind kind, const char *name) {
    if (cdecl_find_declared_tag(scope, kind, name))
        return cdecl_find_declared_tag(scope, kind, name);
    struct ctype *type = ctype_new(&scope->arena, kind, name);
    type->body->load = load_tag;
    type->body->source = scope;
    return type;
}

const struct ctype *cdecl_find_known_type(struct cdecl *scope, const char *name) {
    const struct ctype *type = hashmap_get_str(&scope->typedefs, name);
    if (!type)
        type = c_built_in_type(scope, name);
    struct cdecl_error unused;
    if (!type && (strchr(name, ' ') || streq(name, "unsigned") || streq(name, "signed")))
        type = cdecl_parse_type(scope, name, &unused);
    return type;
}

const struct ctype *cdecl_find_type(struct cdecl *scope, const char *name) {
    const struct ctype *type = cdecl_find_known_type(scope, name);
    return type ? type : kernel_btf_type(scope->btf, BTF_TYPEDEFS, name);
}

bool cdecl_find_declared_constant(const struct cdecl *scope, const char *name,
                                  struct cdecl_constant *out) {
    const struct cdecl_constant *own = hashmap_get_str(&scope->enumerators, name);
    *out = own ? *own : (struct cdecl_constant){0};
    return own != NULL;
}

bool cdecl_find_constant(struct cdecl *scope, const char *name, struct cdecl_constant *out) {
    if (cdecl_find_declared_constant(scope, name, out))
        return true;
    bool in_table = arch_constant(name, &out->value);
    if (!in_table || arch_constant_may_differ(name))
        out->enum_type = kernel_btf_enumerator(scope->btf, name, &out->value);
    return in_table || out->enum_type;
}

const struct cdecl_macro *cdecl_find_macro(const struct cdecl *scope, const char *name) {
    const struct c_macro *macro = hashmap_get_str(&scope->macros, name);
    return macro && !macro->hidden ? &macro->public : NULL;
}

static bool offer(void *near, const char *name) {
    suggestion_offer(near, name);
    return true;
}

static void offer_keys(struct suggestion *near, const struct hashmap *map) {
    hashmap_each (entry, map)
        suggestion_offer(near, entry->key);
}

void cdecl_offer_names(struct cdecl *scope, enum btf_names kind, struct suggestion *near) {
    hashmap_each (entry, &scope->tags)
        if (btf_names_of(((const struct ctype *)entry->value)->kind) == kind)
            suggestion_offer(near, entry->key);
    if (kind == BTF_TYPEDEFS) {
        offer_keys(near, &scope->typedefs);
        c_offer_built_in_types(scope, near);
    } else if (kind == BTF_ENUMERATORS) {
        offer_keys(near, &scope->macros);
        offer_keys(near, &scope->enumerators);
        for (size_t i = 0; arch_constant_name(i); i++)
            suggestion_offer(near, arch_constant_name(i));
    }
    kernel_btf_each_name(scope->btf, NULL, kind, offer, near);
}
