/* What is answered while compiling: types, options and assertions. */
#include "lower/builtins/builtins.h"

#include "base/text.h"
#include "lang/lexer.h"

static const struct type *check_truth(struct checker *k, struct node *call) {
    if (call->has_parentheses)
        refuse(k, call, NULL, "%s is not a function", call->name);
    return make_constant(call, &type_bool, streq(call->name, "true"));
}

static const struct type *check_sizeof(struct checker *k, struct node *call) {
    const struct type *type = check_type_or_value(k, kid(call, 0));
    if (!type)
        return NULL;
    require_defined(k, call, type);
    return make_constant(call, &type_uint64, type_c_size(type));
}

/* Follows `a.b.c` from the type, and moves that on to the member's. */
static uint64_t offset_of_path(struct checker *k, const struct node *path,
                               const struct type **type) {
    uint64_t offset = path->kind == NODE_FIELD ? offset_of_path(k, kid(path, 0), type) : 0;
    if (!path->name || (path->kind != NODE_FIELD && !node_is_word(path)))
        refuse(k, path, NULL, "offsetof() expects the name of a field");
    struct ctype_member member = find_member(k, path, *type, path->name);
    *type = type_from_c(k->arena, member.type);
    return offset + member.bit_offset / 8;
}

static const struct type *check_offsetof(struct checker *k, struct node *call) {
    const struct type *type = check_type_or_value(k, kid(call, 0));
    return type ? make_constant(call, &type_uint64, offset_of_path(k, kid(call, 1), &type)) : NULL;
}

static struct node *add_field(struct checker *k, struct node *record, const char *name,
                              enum node_kind kind) {
    struct node *label = node_new(k->compiler, NODE_LABEL, record->span),
                *value = node_new(k->compiler, kind, record->span);
    label->name = name;
    node_add(k->compiler, record, node_add(k->compiler, label, value));
    return value;
}

static void add_text_field(struct checker *k, struct node *record, const char *name,
                           const char *text) {
    make_text(k, add_field(k, record, name, NODE_STRING), text, strlen(text));
}

static const struct type *check_typeinfo(struct checker *k, struct node *call) {
    const struct type *type = check_type_or_value(k, kid(call, 0));
    check_unstable(k, call, k->settings->unstable_typeinfo, "typeinfo");
    if (!type)
        return NULL;
    struct node *record = call->expansion = node_new(k->compiler, NODE_RECORD, call->span);
    add_field(k, record, "btf_id", NODE_INTEGER)->number =
        type->ctype ? ctype_btf_id(type->ctype) : 0;
    add_text_field(k, record, "base_type", type_kind_name(type));
    add_text_field(k, record, "full_type", name_of(k, type));
    return check_value(k, record);
}

static const struct type *check_config(struct checker *k, struct node *call) {
    struct setting_value setting;
    struct node *record = call->expansion = node_new(k->compiler, NODE_RECORD, call->span);
    for (size_t i = 0; settings_describe(k->settings, i, &setting); i++) {
        if (setting.kind == SETTING_TEXT)
            add_text_field(k, record, setting.name, setting.text);
        else if (setting.kind == SETTING_BOOL)
            add_field(k, record, setting.name, NODE_CALL)->name = setting.number ? "true" : "false";
        else
            add_field(k, record, setting.name, NODE_INTEGER)->number = setting.number;
    }
    return check_value(k, record);
}

static const struct type *check_question(struct checker *k, struct node *call) {
    const struct type *type = check_type_or_value(k, kid(call, 0));
    const char *question = call->name + strlen("is_");
    if (!type)
        return NULL;
    bool answer =
        streq(question, "str")     ? type->kind == TYPE_STRING
        : streq(question, "ptr")   ? type->kind == TYPE_POINTER
        : streq(question, "array") ? type->kind == TYPE_ARRAY
        : streq(question, "literal")
            ? kid(call, 0)->is_constant
            : type->kind == TYPE_INTEGER && (streq(question, "integer") || !type->is_signed);
    return make_constant(call, &type_bool, answer);
}

static const struct type *check_default_length(struct checker *k, struct node *call) {
    return make_literal(k, call, k->settings->max_strlen, false);
}

static const char *format_constants(struct checker *k, const struct node *call) {
    const format_vec *format = call->detail;
    struct strbuf text = {0};
    for (size_t i = 0; i < format->len; i++) {
        const struct node *value = kid(call, i + 1);
        strbuf_add(&text, format->items[i].text, format->items[i].text_size);
        if (value && value->text)
            strbuf_puts(&text, value->text);
        else if (value)
            strbuf_printf(&text, format->items[i].letter == 'x' ? "%lx" : "%ld", value->number);
    }
    return strbuf_take_in(k->arena, &text);
}

/* Until the last round a type may still change, and with it the arm of `if comptime` that is taken.
 */
static const struct type *check_fail(struct checker *k, struct node *call) {
    check_formatted(k, call);
    if (k->is_dead || !k->is_last_round)
        return k->is_dead ? &type_void : NULL;
    for (size_t i = 1; i < call->kids.len; i++)
        if (!kid(call, i)->is_constant)
            refuse(k, kid(call, i), NULL, "The arguments of fail() must be literals");
    refuse(k, call, NULL, "%s", format_constants(k, call));
}

static const struct type *check_kfunc(struct checker *k, struct node *call) {
    struct host *host = k->compiler->host;
    struct btf_symbol function;
    if (!call->detail)
        call->index = kernel_btf_function(host->btf, NULL, kid(call, 0)->text, &function) &&
                      (streq(call->name, "kfunc_exist") ||
                       host->may_call(host, &k->variant->points.items[0], &function));
    call->detail = call;
    return make_constant(call, &type_bool, call->index);
}

/* What follows the option's name on the command line: "=value" or ""; NULL if it is not there. */
static const char *given_option(const struct checker *k, const char *name) {
    const char *found = NULL;
    vec_each (word, &k->compiler->options->named)
        if (starts_with(*word + 2, name) && strchr("=", (*word)[2 + strlen(name)]))
            found = *word + 2 + strlen(name);
    return found;
}

static void declare_option(struct checker *k, const struct node *call) {
    const char *name = kid(call, 0)->text;
    struct hashmap_entry *known = hashmap_entry(&k->option_counts, name, strlen(name));
    if (!known->number) {
        vec_push_in(k->arena, &k->script->options, (struct named_option){name});
        known->number = k->script->options.len;
    }
    struct named_option *option = &k->script->options.items[known->number - 1];
    if (!option->help && call->kids.len > 2)
        option->help = kid(call, 2)->text;
}

static const struct type *read_option(struct checker *k, struct node *value,
                                      const struct type *type, const char *name,
                                      const char *given) {
    bool is_on = true, is_negative = starts_with(given, "=-");
    uint64_t number;
    if (type->kind == TYPE_BOOL && (!*given || parse_bool(given + 1, &is_on)))
        return make_constant(value, type, is_on);
    if (type->kind == TYPE_STRING && *given)
        return make_text(k, value, given + 1, strlen(given + 1));
    if (type->kind == TYPE_INTEGER && *given &&
        !parse_integer_literal(given + 1 + is_negative, &number))
        return make_literal(k, value, is_negative ? -number : number, is_negative && number);
    if (*given && typographic_name(given + 1)) {
        const char *hint;
        size_t size;
        const char *stray = describe_stray(k->arena, given + 1, &hint, &size);
        compile_error(k->compiler, (struct span){0}, hint, "%s in the value of --%s", stray, name);
    }
    compile_error(k->compiler, (struct span){0}, NULL, "The option --%s needs %s, as in --%s=%s",
                  name,
                  type->kind == TYPE_BOOL     ? "true or false"
                  : type->kind == TYPE_STRING ? "a value"
                                              : "an integer",
                  name,
                  type->kind == TYPE_BOOL     ? "true"
                  : type->kind == TYPE_STRING ? "text"
                                              : "10");
}

/* The value is known, but is kept from folding so that no option can change what compiles. */
static const struct type *check_getopt(struct checker *k, struct node *call) {
    const struct node *preset = kid(call, 1);
    if (preset && !preset->is_constant)
        refuse(k, preset, NULL,
               "The default of getopt() must be an integer, string or bool literal");
    declare_option(k, call);
    struct node *value = node_new(k->compiler, NODE_PARAMETER, call->span);
    const char *given = given_option(k, kid(call, 0)->text);
    value->type = preset ? inherit(value, preset) : make_constant(value, &type_bool, false);
    if (given)
        value->type = read_option(k, value, value->type, kid(call, 0)->text, given);
    call->detail = value;
    if (value->type->kind != TYPE_INTEGER)
        return value->type;
    return type_copy(k->arena, &(struct type){TYPE_INTEGER, 8, value->type->is_signed,
                                              value->type->unsigned_size ? 8 : 0});
}

static struct value lower_getopt(struct lowerer *l, const struct node *call) {
    struct value value = lower_constant(l, call->detail);
    value.type = call->type;
    return value;
}

// clang-format off
const struct builtin compile_time_builtins[] = {
    {"true", "", NULL, check_truth, NULL, BUILTIN_WORD},
    {"false", "", NULL, check_truth, NULL, BUILTIN_WORD},
    {"sizeof", "r", NULL, check_sizeof},
    {"offsetof", "rr", NULL, check_offsetof},
    {"typeinfo", "r", NULL, check_typeinfo},
    {"config", "", NULL, check_config, NULL, BUILTIN_WORD},
    {"is_str", "r", NULL, check_question},
    {"is_ptr", "r", NULL, check_question},
    {"is_array", "r", NULL, check_question},
    {"is_integer", "r", NULL, check_question},
    {"is_unsigned_integer", "r", NULL, check_question},
    {"is_literal", "r", NULL, check_question},
    {"default_str_length", "", NULL, check_default_length, NULL, BUILTIN_WORD},
    {"fail", "S|v*", NULL, check_fail, lower_nothing},
    {"static_assert", .macro =
        "static_assert(condition, message) { if comptime (!condition) { fail(\"%s\", message); } }"},
    {"kfunc_exist", "S", NULL, check_kfunc},
    {"kfunc_allowed", "S", NULL, check_kfunc, NULL, 0, 0, (1U << PROVIDER_COUNT) - 1},
    {"getopt", "S|vS", NULL, check_getopt, lower_getopt},
    {0},
};
// clang-format on
