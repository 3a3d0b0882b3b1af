#include "lang/parser.h"

#include "base/text.h"

#include <ctype.h>

static void parse_file(struct compiler *c, struct tree *tree, const struct source *source,
                       bool is_import);

/* Makes the token at or after `at` the next one. */
static void restart_at(struct parser *p, const char *at) {
    p->lexer.next = at;
    p->lexer.expansion = NULL;
    p->lexer.after_dot = false;
    p->token = lexer_next(&p->lexer);
}

/* Where the next token starts in the script. */
static const char *raw_text(const struct parser *p) {
    return p->lexer.source->text + p->token.span.start;
}

/* An attach point is raw text. It ends at a blank, `,` or `{`, or at a `/` before any `:`. */
const char *parser_point_end(struct parser *p, const char *at) {
    const struct source *source = p->lexer.source;
    for (bool quoted = false, has_parts = false; *at && *at != '\n'; at++) {
        /* A quote without a partner opens nothing, so that a typographic one after it is seen. */
        if (*at == '"')
            quoted = !quoted && at[1 + strcspn(at + 1, "\"\n")] == '"';
        has_parts |= *at == ':';
        if (quoted) {
            at += at[0] == '\\' && at[1] == '"';
            continue;
        }
        if (isspace((unsigned char)*at) || wide_blank_length(at) || *at == ',' || *at == '{' ||
            (*at == '/' && !has_parts))
            break;
        if (starts_with(at, "\xe2\x80") || typographic_name(at) || (*at & 0x80 && !has_parts)) {
            const char *hint;
            size_t size, start = at - source->text;
            const char *message = describe_stray(p->compiler->arena, at, &hint, &size);
            compile_error(p->compiler, (struct span){source, start, start + size}, hint, "%s",
                          message);
        }
    }
    return at;
}

/* probe = point {"," point} [","] ["/" expr "/"] block */
static void parse_probe(struct parser *p) {
    struct compiler *c = p->compiler;
    struct probe probe = {0};
    do {
        const char *start = raw_text(p), *end = parser_point_end(p, start);
        if (probe.points.len && (*start == '{' || *start == '/'))
            break;
        if (end == start || !(isalpha((unsigned char)*start) || strchr("_*$\"", *start)))
            parser_unexpected(p, "a probe");
        struct span span = {p->lexer.source, p->token.span.start,
                            p->token.span.start + (end - start)};
        if (end - start > MAX_TOKEN_SIZE)
            compile_error(c, span, NULL, TOKEN_TOO_LONG);
        if (++p->tree->point_count > MAX_POINT_TEXTS)
            compile_error(c, span, "use a wildcard", "The script names more than %d attach points",
                          MAX_POINT_TEXTS);
        vec_push_in(c->arena, &probe.points,
                    (struct point_text){arena_copy(c->arena, start, end - start), span});
        restart_at(p, end);
    } while (parser_accept(p, ","));
    if (parser_accept(p, "/")) {
        p->in_predicate = true;
        probe.predicate = parse_expression(p);
        p->in_predicate = false;
        parser_expect(p, "/");
    }
    probe.body = parse_block(p);
    vec_push_in(c->arena, &p->tree->probes, probe);
}

/* config = "config" "=" "{" {word "=" value [";"]} "}" */
static void parse_config(struct parser *p) {
    parser_expect(p, "=");
    parser_expect(p, "{");
    while (!parser_accept(p, "}")) {
        struct token name = parser_expect_kind(p, TOKEN_WORD, "the name of a setting");
        parser_expect(p, "=");
        if (p->token.kind != TOKEN_WORD && p->token.kind != TOKEN_STRING &&
            p->token.kind != TOKEN_INTEGER)
            parser_unexpected(p, "a number, a string or a word");
        struct token value = parser_advance(p);
        if (value.kind == TOKEN_INTEGER)
            value.text = arena_printf(p->compiler->arena, "%lu", value.number);
        name.span.end = value.span.end;
        struct error err;
        if (!settings_set(&p->compiler->settings, name.text, value.text, &err))
            compile_failure(p->compiler, name.span, &err);
        if (!parser_at(p, "}"))
            parser_expect(p, ";");
    }
}

/* import = "import" string ";" */
static void parse_import(struct parser *p) {
    struct compiler *c = p->compiler;
    struct token name = parser_expect_kind(p, TOKEN_STRING, "the name of a file");
    if (!parser_at(p, ";"))
        parser_unexpected(p, "';'");
    source_vec files = {0};
    struct error err;
    if (!c->host->import(c->host, p->lexer.source, name.text, &files, &err))
        compile_failure(c, name.span, &err);
    vec_each (file, &files) {
        if (++p->tree->import_count > MAX_IMPORTS)
            compile_error(c, name.span, NULL, "The script imports more than %d files", MAX_IMPORTS);
        if (file->text)
            parse_file(c, p->tree, file, true);
        else
            include_c_header(c, name.span, file->name);
    }
    parser_advance(p);
}

/* map_declaration = "let" map "=" word "(" integer ")" [";"] */
static void parse_map_declaration(struct parser *p) {
    struct token name = parser_advance(p);
    struct map_declaration declaration = {name.text, .span = name.span};
    parser_expect(p, "=");
    declaration.kind = parser_expect_kind(p, TOKEN_WORD, "a kind of map").text;
    parser_expect(p, "(");
    declaration.size = parser_expect_kind(p, TOKEN_INTEGER, "a size").number;
    parser_expect(p, ")");
    declaration.span.end = p->last_end;
    parser_accept(p, ";");
    vec_push_in(p->compiler->arena, &p->tree->map_declarations, declaration);
}

static struct node *parse_macro_parameter(struct parser *p) {
    enum token_kind kind = p->token.kind;
    if (kind != TOKEN_VARIABLE && kind != TOKEN_MAP && kind != TOKEN_WORD)
        parser_unexpected(p, "a parameter");
    struct node *node = parser_start(p, kind == TOKEN_VARIABLE ? NODE_VARIABLE
                                        : kind == TOKEN_MAP    ? NODE_MAP
                                                               : NODE_CALL);
    node->name = parser_advance(p).text;
    return node;
}

static struct node *parse_typed_parameter(struct parser *p) {
    struct node *node = parser_start(p, NODE_LET);
    node_add(p->compiler, node, parse_variable(p));
    parser_expect(p, ":");
    return parser_finish(p, node_add(p->compiler, node, parse_type(p)));
}

static node_vec parse_parameters(struct parser *p,
                                 struct node *(*parse_parameter)(struct parser *)) {
    node_vec parameters = {0};
    parser_expect(p, "(");
    while (!parser_accept(p, ")")) {
        if (parameters.len)
            parser_expect(p, ",");
        struct node *parameter = parse_parameter(p);
        if (parameters.len == MAX_PARAMETERS)
            compile_error(p->compiler, parameter->span, NULL, "There are more than %d parameters",
                          MAX_PARAMETERS);
        vec_each (earlier, &parameters)
            if (parameter->name && streq((*earlier)->name, parameter->name))
                compile_error(p->compiler, parameter->span, NULL, "Two parameters are called %s",
                              parameter->name);
        vec_push_in(p->compiler->arena, &parameters, parameter);
    }
    return parameters;
}

/* macro = "macro" word "(" [parameter {"," parameter}] ")" block */
static struct macro *parse_macro(struct parser *p) {
    struct macro *macro = arena_new(p->compiler->arena, struct macro);
    macro->span = p->token.span;
    macro->name = parser_advance(p).text;
    macro->parameters = parse_parameters(p, parse_macro_parameter);
    p->macro = macro;
    macro->body = parse_block(p);
    p->macro = NULL;
    return macro;
}

/* Whether every call that fits `later` would be taken by `earlier`. */
static bool always_captures(const struct macro *earlier, const struct macro *later) {
    bool captures = earlier->parameters.len == later->parameters.len;
    for (size_t i = 0; captures && i < later->parameters.len; i++) {
        enum node_kind kind = earlier->parameters.items[i]->kind;
        captures = kind == NODE_CALL || kind == later->parameters.items[i]->kind;
    }
    return captures;
}

static void add_macro(struct parser *p, struct macro *macro) {
    struct macro *last = hashmap_get_str(&p->tree->macros, macro->name);
    if (!last)
        hashmap_put_str(&p->tree->macros, macro->name, macro);
    for (int count = 1; last && last != macro; last = last->next) {
        if (++count > MAX_OVERLOADS)
            compile_error(p->compiler, macro->span, NULL, "More than %d macros are called %s",
                          MAX_OVERLOADS, macro->name);
        if (always_captures(last, macro))
            compile_error(
                p->compiler, macro->span,
                "the first definition that fits a call is used, so put the specific ones first",
                "Redefinition of macro: %s", macro->name);
        if (!last->next)
            last->next = macro;
    }
}

/* function = "fn" word "(" [variable ":" type {"," ...}] ")" ":" type block */
static void parse_function(struct parser *p) {
    struct function function = {.span = p->token.span};
    function.name = parser_advance(p).text;
    function.parameters = parse_parameters(p, parse_typed_parameter);
    parser_expect(p, ":");
    function.result = parse_type(p);
    function.body = parse_block(p);
    vec_push_in(p->compiler->arena, &p->tree->functions, function);
}

/* Reads C for as long as there is any. Returns whether there was. */
static bool parse_c_items(struct parser *p) {
    const char *start = raw_text(p), *end = start;
    for (const char *next; (next = c_item_end(skip_blanks(end))) != skip_blanks(end);)
        end = next;
    if (end == start)
        return false;
    parse_c_section(p, start, end);
    restart_at(p, end);
    return true;
}

/* Takes a word as a keyword only if the right kind of token follows. */
static bool accept_keyword(struct parser *p, const char *word, enum token_kind follower) {
    return parser_at(p, word) && parser_peek(p).kind == follower && parser_accept(p, word);
}

static void parse_item(struct parser *p, bool is_import) {
    struct span span = p->token.span;
    if (parse_c_items(p) || parser_accept(p, ";"))
        return;
    if (accept_keyword(p, "config", TOKEN_SYMBOL)) {
        if (is_import || p->tree->has_config)
            compile_error(p->compiler, span, NULL,
                          is_import ? "An imported file cannot have a config block"
                                    : "A script has only one config block");
        p->tree->has_config = true;
        parse_config(p);
    } else if (accept_keyword(p, "import", TOKEN_STRING)) {
        parse_import(p);
    } else if (accept_keyword(p, "let", TOKEN_MAP)) {
        parse_map_declaration(p);
    } else if (accept_keyword(p, "macro", TOKEN_WORD)) {
        add_macro(p, parse_macro(p));
    } else if (accept_keyword(p, "fn", TOKEN_WORD)) {
        parse_function(p);
    } else {
        parse_probe(p);
    }
}

static void parse_file(struct compiler *c, struct tree *tree, const struct source *source,
                       bool is_import) {
    struct parser p = {c, tree, {c, source}};
    const char *start = source->text + wide_blank_length(source->text);
    restart_at(&p, starts_with(start, "#!") ? start + strcspn(start, "\r\n") : start);
    while (p.token.kind != TOKEN_END)
        parse_item(&p, is_import);
}

struct tree *parse_script(struct compiler *c, const struct source *source) {
    struct tree *tree = arena_new(c->arena, struct tree);
    tree->macros.arena = c->arena;
    cdecl_trust(c->cdecl, source->author);
    vec_each (directory, &c->options->include_directories)
        cdecl_add_directory(c->cdecl, *directory);
    vec_each (header, &c->options->includes)
        include_c_header(c, (struct span){0}, *header);
    parse_file(c, tree, source, false);
    struct error err;
    if (!settings_finish(&c->settings, c->options->environment, &err))
        compile_failure(c, (struct span){0}, &err);
    return tree;
}

struct macro *parse_builtin_macro(struct compiler *c, const char *text) {
    struct source *source = arena_new(c->arena, struct source);
    *source = (struct source){"builtin", text, strlen(text), .is_builtin = true};
    struct parser p = {c, arena_new(c->arena, struct tree), {c, source}};
    restart_at(&p, text);
    return parse_macro(&p);
}
