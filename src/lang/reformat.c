/* Two passes over the pieces: one chooses the gap before each, and one writes them. The old line
 * breaks count only around comments and as blank lines, so a second run changes nothing. */
#include "lang/reformat.h"

#include "lang/pieces.h"

#include <ctype.h>

enum { WIDTH = 80, INDENT = 2, CONTINUATION = 4, MAX_BLANK_LINES = 2 };

/* `words` has a space before and after each. */
static bool is_among(const struct piece *piece, const char *words) {
    size_t len = strlen(piece->text);
    if (piece->kind != TOKEN_SYMBOL && piece->kind != TOKEN_WORD)
        return false;
    for (const char *at = words; (at = strstr(at + 1, piece->text));)
        if (at[-1] == ' ' && at[len] == ' ')
            return true;
    return false;
}

/* Whether it is a `*` of a type, which no operand follows. */
static bool is_pointer_star(const struct piece *piece) {
    const struct piece *after = piece;
    while (piece_is(after, "*"))
        after++;
    return after != piece && is_among(after, " ) , [ ; = } ");
}

/* `(word) - 1` could be either. Without the types at hand, the word's spelling decides. */
static bool looks_like_cast(const struct piece *open, const struct piece *close) {
    const char *word = open[1].text;
    if (open[1].kind != TOKEN_WORD)
        return false;
    if (is_among(&open[1], " struct union enum const unsigned signed typeof ") ||
        piece_is(close - 1, "*"))
        return true;
    if (close != open + 2 && !(piece_is(open + 2, "[") && close <= open + 5))
        return false;
    if (close[1].kind != TOKEN_SYMBOL || is_among(close + 1, " ( ! ~ "))
        return true;
    return is_among(close + 1, " - * & ++ -- ") &&
           (isdigit((unsigned char)word[strlen(word) - 1]) ? !starts_with(word, "arg")
                                                           : ends_with(word, "_t"));
}

/* What the pieces so far leave the next one with. */
enum state {
    AFTER_OPERAND,
    AFTER_OPERATOR, /* or a keyword: a space follows */
    AFTER_BREAK,    /* the same, and the line may be wrapped here */
    AFTER_PREFIX,   /* or an opening bracket: no space follows */
};

static bool is_label_sign(const struct piece *piece, const struct piece *opener) {
    return piece_is(piece, "=") && opener && piece_is(opener, "(");
}

static enum gap gap_before(const struct piece *piece, const struct piece *opener,
                           enum state state) {
    bool hugs = is_among(piece, " , ; . -> .. ") || is_label_sign(piece, opener) ||
                (piece_is(piece, ":") && piece_is(piece - 1, "?"));
    bool is_postfix = is_among(piece, " ( [ ++ -- ") || is_pointer_star(piece);
    if (hugs || state == AFTER_PREFIX || (state == AFTER_OPERAND && is_postfix))
        return GAP_NONE;
    return state == AFTER_BREAK ? GAP_SPACE_OR_WRAP : GAP_SPACE;
}

static enum state state_after(const struct piece *piece, const struct piece *opener,
                              enum state state) {
    if (piece->role == ROLE_PREDICATE || is_among(piece, " . -> .. ") ||
        is_label_sign(piece, opener))
        return AFTER_PREFIX;
    if (is_among(piece, " if else while unroll for return comptime ") &&
        !(state == AFTER_PREFIX && is_among(piece - 1, " . -> ")))
        return AFTER_OPERATOR;
    if (piece->kind != TOKEN_SYMBOL)
        return AFTER_OPERAND;
    if (is_among(piece, " , && || : "))
        return AFTER_BREAK;
    if (state != AFTER_OPERAND)
        return AFTER_PREFIX;
    return is_among(piece, " ++ -- ") || is_pointer_star(piece) ? AFTER_OPERAND : AFTER_OPERATOR;
}

/* A block within an expression stays on its line if it holds no more than a value. */
static bool holds_statements(const struct piece *open, const struct piece *close) {
    while (open++ < close)
        if (piece_is(open, ";") || open->comments.len)
            return true;
    return false;
}

static void choose_gaps(struct piece *all, struct piece *opener, struct piece *end);

/* Goes through a bracket and what it holds, and returns the state after its partner. */
static enum state choose_bracketed(struct piece *all, struct piece *open, enum state state) {
    struct piece *close = all + open->closer;
    bool is_brace = piece_is(open, "{");
    if (is_brace && holds_statements(open, close))
        open->role = ROLE_BLOCK;
    choose_gaps(all, open, close);
    if (close == open + 1 && !close->comments.len)
        close->gap = GAP_NONE;
    else
        close->gap = open->role == ROLE_BLOCK ? GAP_LINE : is_brace ? GAP_SPACE : GAP_NONE;
    bool is_cast = piece_is(open, "(") && state != AFTER_OPERAND && looks_like_cast(open, close);
    return is_cast ? AFTER_PREFIX : AFTER_OPERAND;
}

/* Chooses the gaps from after `opener`, or from the start if that is NULL, up to `end`. */
static void choose_gaps(struct piece *all, struct piece *opener, struct piece *end) {
    bool in_block = opener && opener->role == ROLE_BLOCK, starts = in_block, is_compound = false;
    enum state state = opener && piece_is(opener, "{") ? AFTER_OPERATOR : AFTER_PREFIX;
    for (struct piece *piece = opener ? opener + 1 : all; piece < end; piece++) {
        bool is_first = starts && (!piece_is(piece, ";") || piece - 1 == opener);
        if (is_first) {
            piece->gap = GAP_LINE;
            state = AFTER_OPERATOR;
            is_compound = is_among(piece, " if while unroll for { ");
        } else if (piece->gap == GAP_SPACE) {
            bool opens_body = is_compound && piece_is(piece, "{");
            piece->gap = opens_body ? GAP_SPACE : gap_before(piece, opener, state);
        }
        starts = in_block && piece_is(piece, ";");
        if (!piece->closer) {
            state = state_after(piece, opener, state);
            continue;
        }
        bool is_body = is_compound && piece_is(piece, "{");
        if (is_body)
            piece->role = ROLE_BLOCK;
        state = choose_bracketed(all, piece, state);
        piece = all + piece->closer;
        starts = is_body && !piece_is(piece + 1, "else");
    }
}

struct writer {
    struct strbuf *out;
    const struct piece *all;
    size_t start, line_start; /* in `out` */
    const struct piece *last; /* the last piece written, unless a comment has followed */
    bool must_break;          /* after a // comment */
};

/* The columns at which the lines inside one pair of brackets start. */
struct margins {
    int statement, wrapped;
};

static int column(const struct writer *w) {
    return (int)(w->out->len - w->line_start);
}

static void start_line(struct writer *w, int newlines, int margin) {
    bool is_first_in_block = w->last && w->last->role == ROLE_BLOCK;
    if (w->out->len > w->start)
        strbuf_repeat(w->out, '\n',
                      is_first_in_block ? 1 : MAX(1, MIN(newlines, MAX_BLANK_LINES + 1)));
    w->line_start = w->out->len;
    strbuf_repeat(w->out, ' ', margin);
    w->must_break = false;
}

/* Lines that start with a star are kept under the comment's first one. */
static void write_comment(struct writer *w, const char *text) {
    int margin = column(w);
    for (const char *end; (end = strchr(text, '\n'));) {
        strbuf_add(w->out, text, ++end - text);
        w->line_start = w->out->len;
        text = end + strspn(end, " \t");
        if (*text == '*')
            strbuf_repeat(w->out, ' ', margin + 1);
        else
            text = end;
    }
    size_t len = strlen(text);
    while (len && isblank((unsigned char)text[len - 1]))
        len--;
    strbuf_add(w->out, text, len);
}

static void write_comments(struct writer *w, const struct piece *piece, struct margins margins) {
    bool is_between_lines = piece->gap == GAP_LINE;
    vec_each (comment, &piece->comments) {
        if (comment->newlines_before || w->out->len == w->start)
            start_line(w, is_between_lines ? comment->newlines_before : 1,
                       is_between_lines ? margins.statement : margins.wrapped);
        else
            strbuf_putc(w->out, ' ');
        write_comment(w, comment->text);
        w->must_break = starts_with(comment->text, "//");
        w->last = NULL;
    }
}

/* The width from a piece to the next break that is as good as the one before it. None within
 * brackets is, and after a comma only another comma is. */
static int unbroken_width(const struct writer *w, const struct piece *piece) {
    const struct piece *nested_until = NULL;
    bool is_list_item = piece_is(piece - 1, ",");
    for (int width = 0;;) {
        width += (int)strlen(piece->text);
        if (piece->closer && (!nested_until || piece > nested_until))
            nested_until = w->all + piece->closer;
        piece++;
        bool is_worse =
            (nested_until && piece <= nested_until) || (is_list_item && !piece_is(piece - 1, ","));
        if (width > WIDTH || piece->gap == GAP_LINE || piece->comments.len ||
            (piece->gap == GAP_SPACE_OR_WRAP && !is_worse))
            return width;
        width += piece->gap != GAP_NONE;
    }
}

/* Whether two tokens would be read differently with nothing between them. */
static bool would_merge(const struct piece *left, const struct piece *right) {
    char pair[] = {left->text[strlen(left->text) - 1], right->text[0], '\0'};
    if (left->kind == TOKEN_INTEGER && piece_is(right, "."))
        return !is_among(left - (left->gap == GAP_NONE), " . -> ");
    return left->kind == TOKEN_SYMBOL &&
           is_among(&(struct piece){pair, TOKEN_SYMBOL}, " -- ++ && /* // .. ");
}

static void write_gap(struct writer *w, const struct piece *piece, struct margins margins) {
    bool follows_comment = piece->comments.len > 0;
    bool overflows = piece->gap == GAP_SPACE_OR_WRAP && !follows_comment &&
                     column(w) + 1 + unbroken_width(w, piece) > WIDTH;
    if (piece->gap == GAP_LINE)
        start_line(w, is_among(piece, " { } / ") ? 1 : piece->newlines_before, margins.statement);
    else if (overflows || w->must_break || (follows_comment && piece->newlines_before))
        start_line(w, 1, margins.wrapped);
    else if (piece->gap != GAP_NONE || !w->last || would_merge(w->last, piece))
        strbuf_putc(w->out, ' ');
}

static void write_text(struct writer *w, const struct piece *piece) {
    strbuf_puts(w->out, piece->text);
    w->last = piece;
}

static void write_pieces(struct writer *w, const struct piece *piece, const struct piece *end,
                         struct margins margins) {
    for (int wrapped = margins.wrapped; piece < end; piece++) {
        write_comments(w, piece, margins);
        if (piece->gap == GAP_LINE)
            margins.wrapped = piece->role == ROLE_PREDICATE ? 1 : wrapped;
        write_gap(w, piece, margins);
        write_text(w, piece);
        if (!piece->closer)
            continue;
        struct margins inner = {margins.statement, column(w)};
        if (piece->role == ROLE_BLOCK)
            inner =
                (struct margins){inner.statement + INDENT, inner.statement + INDENT + CONTINUATION};
        const struct piece *close = w->all + piece->closer;
        write_pieces(w, piece + 1, close, inner);
        write_comments(w, close, inner);
        write_gap(w, close, margins);
        write_text(w, piece = close);
    }
}

bool reformat_script(const struct source *source, struct strbuf *out, struct error *err) {
    struct arena arena = {0};
    struct compiler compiler = {&arena};
    piece_vec pieces = {0};
    bool ok = cut_into_pieces(&compiler, source, &pieces, err);
    if (ok) {
        struct writer w = {out, pieces.items, out->len, out->len};
        struct margins margins = {0, CONTINUATION};
        choose_gaps(pieces.items, NULL, &vec_last(&pieces));
        write_pieces(&w, pieces.items, &vec_last(&pieces), margins);
        write_comments(&w, &vec_last(&pieces), margins);
        start_line(&w, 1, 0);
    }
    arena_free(&arena);
    return ok;
}
