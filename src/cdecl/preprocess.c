/* Directives and object-like macros. Function-like macros are recorded, but never expanded. */
#include "arch/constants.h"
#include "cdecl/parser.h"

struct conditional {
    struct c_token start;
    bool active, taken, in_else;
};

struct preprocessor {
    struct cdecl *scope;
    c_token_vec *out;
    int include_depth;
    struct conditional open[CDECL_MAX_NESTING];
    size_t open_count;
    c_token_vec line; /* the directive after its #, then a C_END */
};

static bool count_token(struct cdecl *scope, const struct c_token *at) {
    return ++scope->tokens <= CDECL_MAX_TOKENS ||
           c_fail(scope, at, NULL, "the C declarations come to more than %d tokens",
                  CDECL_MAX_TOKENS);
}

/* Appends a token or what it expands to, placed at `use`. */
static void expand(struct cdecl *scope, const struct c_token *token, const struct c_token *use,
                   c_token_vec *out, int depth) {
    if (!count_token(scope, use))
        return;
    struct c_macro *macro = c_macro_of(scope, token);
    if (!macro || macro->public.function_like || macro->expanding) {
        struct c_token placed = *use;
        placed.text = token->text;
        placed.length = token->length;
        placed.kind = token->kind;
        placed.pack = vec_last(&scope->packs);
        vec_push(out, placed);
    } else if (depth == CDECL_MAX_NESTING) {
        c_fail(scope, use, NULL, "macros are nested more than %d deep", CDECL_MAX_NESTING);
    } else {
        macro->expanding = true;
        for (size_t i = 0; i < macro->body.len && !scope->failed; i++)
            expand(scope, &macro->body.items[i], use, out, depth + 1);
        macro->expanding = false;
    }
}

static const char *joined(struct cdecl *scope, const struct c_token *first) {
    struct strbuf text = {0};
    for (const struct c_token *token = first; token->kind != C_END; token++) {
        if (token->follows_space && token != first)
            strbuf_putc(&text, ' ');
        strbuf_add(&text, token->text, token->length);
    }
    return strbuf_take_in(&scope->arena, &text);
}

static bool expect_name(struct cdecl *scope, const struct c_token *name) {
    return name->kind == C_NAME || c_fail(scope, name, NULL, "expected the name of a macro");
}

static void define(struct cdecl *scope, const struct c_token *name) {
    if (!expect_name(scope, name))
        return;
    const struct c_token *body = name + 1;
    struct c_macro *macro = arena_new(&scope->arena, struct c_macro);
    macro->public = (struct cdecl_macro){c_text(scope, name), joined(scope, body),
                                         c_is(body, "(") && !body->follows_space, c_place_of(name)};
    macro->hidden = name->source->is_header && streq(macro->public.name, macro->public.text);
    while (body[macro->body.len].kind != C_END)
        macro->body.len++;
    macro->body.items = arena_copy(&scope->arena, body, macro->body.len * sizeof(*body));
    hashmap_put_str(&scope->macros, macro->public.name, macro);
}

/* Once a system header is included, the built-in constants stand for its macros. */
static bool is_defined(struct cdecl *scope, const struct c_token *name) {
    int64_t value;
    return expect_name(scope, name) &&
           (c_macro_of(scope, name) ||
            (scope->system_header_seen && arch_constant(c_text(scope, name), &value)));
}

/* Appends the value of `defined X` or `defined(X)`, and returns its last token. */
static const struct c_token *take_defined(struct cdecl *scope, const struct c_token *word,
                                          c_token_vec *out) {
    bool parenthesised = c_is(word + 1, "(");
    const struct c_token *name = word + 1 + parenthesised;
    struct c_token value = *word;
    value.kind = C_NUMBER;
    value.text = is_defined(scope, name) ? "1" : "0";
    value.length = 1;
    vec_push(out, value);
    if (!scope->failed && parenthesised && !c_is(name + 1, ")"))
        c_fail(scope, name + 1, NULL, "expected ')'");
    return scope->failed ? word : name + parenthesised;
}

static bool evaluate(struct cdecl *scope, const struct c_token *directive) {
    const struct c_token *token = directive + 1;
    if (c_is_one_of(directive, " ifdef elifdef "))
        return is_defined(scope, token);
    if (c_is_one_of(directive, " ifndef elifndef "))
        return !is_defined(scope, token);
    c_token_vec tokens = {0};
    for (; token->kind != C_END && !scope->failed; token++) {
        if (c_is(token, "defined"))
            token = take_defined(scope, token, &tokens);
        else
            expand(scope, token, token, &tokens, 0);
    }
    vec_push(&tokens, *token);
    struct c_parser parser = {scope, tokens.items, .in_directive = true};
    bool value = c_expression(&parser).bits != 0;
    if (c_peek(&parser)->kind != C_END)
        c_expected(&parser, "the end of the line");
    vec_free(&tokens);
    return value;
}

static bool is_active(const struct preprocessor *pp) {
    return !pp->open_count || pp->open[pp->open_count - 1].active;
}

static void open_conditional(struct preprocessor *pp, const struct c_token *directive) {
    if (pp->open_count == ARRAY_LEN(pp->open)) {
        c_fail(pp->scope, directive, NULL, "#if is nested more than %d deep", CDECL_MAX_NESTING);
        return;
    }
    bool outer = is_active(pp), active = outer && evaluate(pp->scope, directive);
    pp->open[pp->open_count++] = (struct conditional){*directive, active, active || !outer};
}

static void continue_conditional(struct preprocessor *pp, const struct c_token *directive) {
    struct conditional *open = pp->open_count ? &pp->open[pp->open_count - 1] : NULL;
    if (open && c_is(directive, "endif")) {
        pp->open_count--;
    } else if (!open || open->in_else) {
        c_fail(pp->scope, directive, NULL, "#%s %s", c_text(pp->scope, directive),
               open ? "after #else" : "without #if");
    } else {
        open->in_else = c_is(directive, "else");
        open->active = !open->taken && (open->in_else || evaluate(pp->scope, directive));
        open->taken |= open->active;
    }
}

static void include(struct preprocessor *pp, const struct c_token *first) {
    struct c_token name = *first;
    size_t inner = c_is(first, "<") ? strcspn(first->text + 1, ">\n") : 0;
    if (inner && first->text[1 + inner] == '>') {
        name.length = name.span = inner + 2;
    } else if (first->kind != C_STRING) {
        c_fail(pp->scope, first, NULL, "expected <file> or \"file\"");
        return;
    }
    const char *path = arena_copy(&pp->scope->arena, name.text + 1, name.length - 2);
    c_include(pp->scope, (struct c_include){path, &name, first->kind == C_STRING}, pp->out,
              pp->include_depth + 1);
}

/* To ignore this one would give wrong offsets without a word. */
static void pragma_pack(struct cdecl *scope, const struct c_token *token) {
    if (c_is(token, "(") && c_is(token + 1, ")"))
        vec_last(&scope->packs) = 0;
    for (; token->kind != C_END; token++) {
        if (c_is(token, "push"))
            vec_push_in(&scope->arena, &scope->packs, vec_last(&scope->packs));
        else if (c_is(token, "pop") && scope->packs.len > 1)
            scope->packs.len--;
        else if (c_is_one_of(token, " 0 1 2 4 8 16 "))
            vec_last(&scope->packs) = atoi(token->text);
        else if (token->kind == C_NUMBER)
            c_fail(scope, token, NULL, "#pragma pack takes 1, 2, 4, 8 or 16");
    }
}

static void run_directive(struct preprocessor *pp, const struct c_token *word) {
    struct cdecl *scope = pp->scope;
    if (c_is_one_of(word, " if ifdef ifndef "))
        open_conditional(pp, word);
    else if (c_is_one_of(word, " elif elifdef elifndef else endif "))
        continue_conditional(pp, word);
    else if (!is_active(pp) || word->kind == C_END)
        return;
    else if (c_is(word, "define"))
        define(scope, word + 1);
    else if (c_is(word, "undef") && expect_name(scope, word + 1))
        hashmap_remove(&scope->macros, word[1].text, word[1].length);
    else if (c_is(word, "include"))
        include(pp, word + 1);
    else if (c_is(word, "error"))
        c_fail(scope, word, NULL, "#error %s", joined(scope, word + 1));
    else if (c_is(word, "warning"))
        notice("%s:%u: #warning %s", word->source->name, word->line, joined(scope, word + 1));
    else if (c_is(word, "pragma") && c_is(word + 1, "once"))
        c_include_only_once(scope, word->source);
    else if (c_is(word, "pragma") && c_is(word + 1, "pack"))
        pragma_pack(scope, word + 2);
    else if (!c_is_one_of(word, " pragma line ident ") && word->kind != C_NUMBER)
        c_fail(scope, word, "a comment starts with //", "unknown directive '#%s'",
               c_text(scope, word));
}

/* Reads the rest of a directive into pp->line, and returns the token after it. */
static struct c_token read_directive(struct preprocessor *pp, struct c_lexer *lexer,
                                     struct c_token last) {
    struct c_token token;
    pp->line.len = 0;
    while (!(token = c_lex(lexer)).starts_line && count_token(pp->scope, &token))
        vec_push(&pp->line, last = token);
    vec_push(&pp->line, c_end_after(&last));
    return token;
}

void c_preprocess(struct cdecl *scope, const struct c_source *source, int first_line,
                  c_token_vec *out, int depth) {
    struct preprocessor pp = {scope, out, depth};
    struct c_lexer lexer = {scope, source, .line = first_line};
    for (struct c_token token = c_lex(&lexer); token.kind != C_END && !scope->failed;) {
        if (token.starts_line && c_is(&token, "#")) {
            token = read_directive(&pp, &lexer, token);
            run_directive(&pp, pp.line.items);
            continue;
        }
        if (is_active(&pp))
            expand(scope, &token, &token, out, 0);
        else
            count_token(scope, &token);
        token = c_lex(&lexer);
    }
    if (pp.open_count)
        c_fail(scope, &pp.open[pp.open_count - 1].start, NULL, "this conditional has no #endif");
    vec_free(&pp.line);
}
