/* From libtraceevent's tree of a `print fmt` to ours. */
#include "base/escape.h"
#include "tracefs/format.h"
#include "tracefs/print/expr.h"

#include <ctype.h>
#include <signal.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

enum { MAX_DEPTH = 500 };

struct converter {
    struct arena *arena;
    const struct event_format *format;
    unsigned long_size, depth;
    bool failed;
};

static const struct expr *convert(struct converter *c, const struct tep_print_arg *arg);

static struct expr *node(struct converter *c, struct expr value) {
    return memcpy(arena_new(c->arena, struct expr), &value, sizeof(value));
}

static const struct expr *constant(struct converter *c, uint64_t number) {
    return node(c, (struct expr){EXPR_CONSTANT, .number = number});
}

static const struct expr *give_up(struct converter *c) {
    c->failed = true;
    return constant(c, 0);
}

static const char *escaped(struct converter *c, const char *text) {
    struct strbuf safe = {0};
    escape_controls(&safe, text, text ? strlen(text) : 0);
    text = arena_strdup(c->arena, strbuf_text(&safe));
    strbuf_free(&safe);
    return text;
}

static const struct expr *of_field(struct converter *c, enum expr_kind kind, const char *name) {
    const struct event_field *field = name ? event_format_field(c->format, name) : NULL;
    return field ? node(c, (struct expr){kind, .field = field}) : give_up(c);
}

static const struct expr *binary(struct converter *c, enum expr_kind kind, const struct expr *a,
                                 const struct expr *b) {
    struct expr whole = {kind, .a = a, .b = b};
    if (a->kind == EXPR_CONSTANT && b->kind == EXPR_CONSTANT)
        return constant(c, expr_number(&whole, &(struct event_data){0}));
    return node(c, whole);
}

/* The size of an integer type, or of what a pointer type points to; 0 if it is not known. */
static unsigned size_of_type(const struct converter *c, const char *type) {
    static const struct {
        char name[10];
        unsigned size;
    } types[] = {{"u8", 1},  {"s8", 1},  {"char", 1}, {"u16", 2}, {"s16", 2}, {"short", 2},
                 {"u32", 4}, {"s32", 4}, {"int", 4},  {"u64", 8}, {"s64", 8}, {"long long", 8}};
    if (starts_with(type, "unsigned "))
        type += strlen("unsigned ");
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        if (starts_with(type, types[i].name) && strchr(" *", type[strlen(types[i].name)]))
            return types[i].size;
    return starts_with(type, "long") ? c->long_size : 0;
}

static const struct expr *convert_cast(struct converter *c, const struct tep_print_arg *arg) {
    const struct expr *value = convert(c, arg->typecast.item);
    unsigned size = size_of_type(c, arg->typecast.type);
    if (strchr(arg->typecast.type, '*') || size == 0 || size == 8)
        return value;
    return binary(c, EXPR_AND, value, constant(c, (UINT64_C(1) << 8 * size) - 1));
}

static const struct expr *convert_index(struct converter *c, const struct tep_print_arg *arg) {
    const struct tep_print_arg *array = arg->op.left;
    const struct expr *base = convert(c, array);
    if (base->kind != EXPR_FIELD)
        return give_up(c);
    unsigned size = array->type == TEP_PRINT_TYPE ? size_of_type(c, array->typecast.type) : 0;
    return node(c, (struct expr){EXPR_ELEMENT, .number = size ? size : base->field->element_size,
                                 .field = base->field, .a = convert(c, arg->op.right)});
}

static const struct expr *convert_operator(struct converter *c, const struct tep_print_arg *arg) {
    static const char spellings[][3] = {"+",  "-",  "*", "/",  "%", "&",  "|",  "^",  "<<", ">>",
                                        "==", "!=", "<", "<=", ">", ">=", "&&", "||", "!",  "~"};
    const struct tep_print_arg *left = arg->op.left, *right = arg->op.right;
    if (!left || !right)
        return give_up(c);
    if (streq(arg->op.op, "["))
        return convert_index(c, arg);
    if (streq(arg->op.op, "?") && right->type == TEP_PRINT_OP)
        return node(c, (struct expr){EXPR_CHOICE, .a = convert(c, left),
                                     .b = convert(c, right->op.left),
                                     .c = convert(c, right->op.right)});
    for (size_t i = 0; i < ARRAY_LEN(spellings); i++)
        if (streq(arg->op.op, spellings[i]))
            return binary(c, EXPR_ADD + i, convert(c, left), convert(c, right));
    return give_up(c);
}

/* Old kernels leave the names of enumerators in place of their values. */
static uint64_t flag_value(const char *text) {
    static const char softirqs[][21] = {
        "HI_SOFTIRQ",       "TIMER_SOFTIRQ",   "NET_TX_SOFTIRQ", "NET_RX_SOFTIRQ",  "BLOCK_SOFTIRQ",
        "IRQ_POLL_SOFTIRQ", "TASKLET_SOFTIRQ", "SCHED_SOFTIRQ",  "HRTIMER_SOFTIRQ", "RCU_SOFTIRQ"};
    if (isdigit((unsigned char)text[0]))
        return strtoull(text, NULL, 0);
    for (size_t i = 0; i < ARRAY_LEN(softirqs); i++)
        if (streq(text, softirqs[i]))
            return i;
    return UINT64_MAX;
}

static const struct expr *convert_names(struct converter *c, enum expr_kind kind,
                                        const struct tep_print_arg *value, const char *between,
                                        const struct tep_print_flag_sym *names) {
    struct expr *expr =
        node(c, (struct expr){kind, .a = convert(c, value), .text = escaped(c, between)});
    for (; names; names = names->next)
        if (names->value && names->str)
            vec_push_in(c->arena, &expr->names,
                        (struct value_name){flag_value(names->value), escaped(c, names->str)});
    return expr;
}

static const struct expr *convert_by_type(struct converter *c, const struct tep_print_arg *arg) {
    switch (arg->type) {
    case TEP_PRINT_NULL:
        return constant(c, 0);
    case TEP_PRINT_ATOM:
        return node(c, (struct expr){EXPR_CONSTANT, strtoull(arg->atom.atom, NULL, 0),
                                     escaped(c, arg->atom.atom)});
    case TEP_PRINT_FIELD:
        return of_field(c, EXPR_FIELD, arg->field.name);
    case TEP_PRINT_STRING:
        return of_field(c, EXPR_FIELD, arg->string.string);
    case TEP_PRINT_DYNAMIC_ARRAY:
        return of_field(c, EXPR_FIELD, arg->dynarray.field->name);
    case TEP_PRINT_DYNAMIC_ARRAY_LEN:
        return of_field(c, EXPR_LENGTH, arg->dynarray.field->name);
    case TEP_PRINT_BITMASK:
        return of_field(c, EXPR_BITMASK, arg->bitmask.bitmask);
    case TEP_PRINT_CPUMASK:
        return of_field(c, EXPR_CPUMASK, arg->bitmask.bitmask);
    case TEP_PRINT_FLAGS:
        return convert_names(c, EXPR_FLAGS, arg->flags.field, arg->flags.delim, arg->flags.flags);
    case TEP_PRINT_SYMBOL:
        return convert_names(c, EXPR_SYMBOLIC, arg->symbol.field, "", arg->symbol.symbols);
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR:
        return node(c,
                    (struct expr){EXPR_HEX, .text = arg->type == TEP_PRINT_HEX ? " " : "",
                                  .a = convert(c, arg->hex.field), .b = convert(c, arg->hex.size)});
    case TEP_PRINT_INT_ARRAY:
        return node(c, (struct expr){EXPR_ARRAY, .a = convert(c, arg->int_array.field),
                                     .b = convert(c, arg->int_array.count),
                                     .c = convert(c, arg->int_array.el_size)});
    case TEP_PRINT_TYPE:
        return convert_cast(c, arg);
    case TEP_PRINT_OP:
        return convert_operator(c, arg);
    default:
        return give_up(c);
    }
}

static const struct expr *convert(struct converter *c, const struct tep_print_arg *arg) {
    if (!arg || c->depth == MAX_DEPTH)
        return give_up(c);
    c->depth++;
    const struct expr *expr = convert_by_type(c, arg);
    c->depth--;
    return expr;
}

/* libtraceevent refuses a call of a kernel function. For these, the argument says enough. */
static void drop_harmless_calls(char *text) {
    static const char calls[][20] = {" jiffies_to_msecs(", " jbd2_dev_to_name("};
    for (size_t i = 0; i < ARRAY_LEN(calls); i++)
        for (char *at = text; (at = strstr(at, calls[i]));)
            memset(at, ' ', strlen(calls[i]) - 1);
}

/* A probe prints an s8 or s16 with %d, and counts on C to widen it. */
static const struct expr *with_sign(struct converter *c, const struct expr *argument) {
    const struct event_field *field = argument->field;
    bool is_number = field && (argument->kind == EXPR_ELEMENT ||
                               (argument->kind == EXPR_FIELD && field->kind == FIELD_SCALAR));
    if (!is_number || !(streq(field->type, "s8") || streq(field->type, "s16")) ||
        !event_format_is_probe(c->format))
        return argument;
    return node(c, (struct expr){EXPR_WIDEN, field->element_size, .a = argument});
}

/* Spells __print_dynamic_array(FIELD, SIZE) as __print_array(), whose count is only a limit here.
 * Returns how much of the text that replaces: 0 if it starts with something else. */
static size_t respell_dynamic_array(const char *at, size_t size, struct strbuf *out) {
    static const char call[] = "__print_dynamic_array(";
    size_t len = strlen(call);
    const char *comma = size > len && !memcmp(at, call, len) ? memchr(at, ',', size) : NULL;
    if (!comma)
        return 0;
    strbuf_printf(out, "__print_array(__get_dynamic_array(%.*s), %d", (int)(comma - at - len),
                  at + len, UINT16_MAX);
    return comma - at;
}

static unsigned size_of_operand(const struct converter *c, const char *operand) {
    if (starts_with(operand, "REC->")) {
        const struct event_field *field = event_format_field(c->format, operand + strlen("REC->"));
        return field ? field->size : 0;
    }
    if (strchr(operand, '*'))
        return c->long_size;
    return streq(operand, "unsigned") ? 4 : size_of_type(c, operand + strspn(operand, " _"));
}

/* libtraceevent 1.7 reads freed memory at a sizeof, so each known one becomes its number.
 * Returns how much of the text that replaces. */
static size_t respell_sizeof(const struct converter *c, const char *at, size_t size,
                             struct strbuf *out) {
    static const char call[] = "sizeof(";
    size_t len = strlen(call);
    const char *end = size > len && !memcmp(at, call, len) ? memchr(at, ')', MIN(size, 128)) : NULL;
    if (!end)
        return 0;
    char *operand = xstrndup(at + len, end - at - len);
    unsigned bytes = size_of_operand(c, operand);
    free(operand);
    if (bytes)
        strbuf_printf(out, "(%u", bytes);
    return bytes ? end - at : 0;
}

/* libtraceevent also refuses a bare tab in a string, and macros that are newer than itself. */
static char *respelled(const struct converter *c, const char *text, size_t size) {
    struct strbuf copy = {0};
    const char *start = memmem(text, size, "\nprint fmt:", strlen("\nprint fmt:"));
    bool quoted = false;
    for (const char *at = text; at < text + size; at++) {
        quoted ^= start && at > start && *at == '"' && at[-1] != '\\';
        if (!quoted && *at == '_')
            at += respell_dynamic_array(at, text + size - at, &copy);
        if (!quoted && *at == 's')
            at += respell_sizeof(c, at, text + size - at, &copy);
        if (quoted && *at == '\t')
            strbuf_puts(&copy, "\\t");
        else
            strbuf_putc(&copy, *at);
    }
    return strbuf_take(&copy);
}

/* libtraceevent 1.7 crashes on a constant division by zero, an unclosed index, and an unknown field
 * in a list of flags. Few real formats have anything that could be one of these. */
static bool might_crash_the_parser(const struct event_format *format, const char *text) {
    const char *at = strchr(text, '"');
    at = at ? strchr(at + 1, '"') : NULL; /* the format string ends no sooner */
    if (!at || strpbrk(at, "/%["))
        return true;
    while ((at = strstr(at, "->"))) {
        at += strlen("->");
        size_t len = 0;
        while (isalnum((unsigned char)at[len]) || at[len] == '_')
            len++;
        char *name = xstrndup(at, len);
        bool is_known = event_format_field(format, name);
        free(name);
        if (!is_known)
            return true;
    }
    return false;
}

static void end_trial(int signal_number) {
    _exit(signal_number);
}

static bool survives_a_trial(struct tep_handle *tep, const char *category, const char *text) {
    pid_t pid = fork();
    if (pid == 0) {
        signal(SIGSEGV, end_trial);
        signal(SIGFPE, end_trial);
        format_parser_add(tep, category, text, strlen(text));
        _exit(0);
    }
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

bool print_fmt_parse(struct arena *arena, const struct event_format *format, unsigned long_size,
                     const char *text, size_t size, struct print_fmt *out) {
    struct converter c = {arena, format, long_size};
    char *copy = respelled(&c, text, size);
    drop_harmless_calls(copy);
    struct tep_handle *tep = format_parser_new(long_size);
    struct tep_event *event = NULL;
    if (!might_crash_the_parser(format, copy) || survives_a_trial(tep, format->category, copy))
        event = format_parser_add(tep, format->category, copy, strlen(copy));
    c.failed = !event || (event->flags & TEP_EVENT_FL_FAILED) || !event->print_fmt.format;
    if (!c.failed) {
        *out = (struct print_fmt){arena_strdup(arena, event->print_fmt.format)};
        for (const struct tep_print_arg *arg = event->print_fmt.args; arg; arg = arg->next)
            vec_push_in(arena, &out->arguments, with_sign(&c, convert(&c, arg)));
    }
    tep_free(tep);
    free(copy);
    return !c.failed;
}
