#include "probe/fields.h"

#include "probe/value.h"

enum { LONGEST_FIELD_NAME = 28 }; /* the kernel takes 32, and we may add an ending */

/* Types */

static bool is_string_type(const char *type) {
    return streq(type, "string") || streq(type, "ustring");
}

static bool is_number_type(const char *type) {
    return *type && strchr("usx", *type) && !type[1 + strspn(type + 1, "123468")];
}

static bool is_kernel_type(struct arena *arena, const char *type) {
    static const char names[][8] = {"u8",   "u16",    "u32",    "u64", "s8",  "s16",
                                    "s32",  "s64",    "x8",     "x16", "x32", "x64",
                                    "char", "symbol", "symstr", "%pd", "%pD"};
    const char *element = arena_copy(arena, type, strcspn(type, "["));
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (streq(element, names[i]))
            return true;
    return is_string_type(element) || (type[0] == 'b' && strchr(type, '@') && strchr(type, '/'));
}

/* The kernel takes the address of a string, written as if the string were read from there. */
static bool aim_at_string(const struct field_context *m, struct value *v) {
    const struct ctype *type = v->type;
    if (type && type->kind == CTYPE_ARRAY && value_is_in_memory(v))
        return true;
    if (type && type->kind != CTYPE_POINTER && !m->spot->site && ctype_size(type) != 8)
        return fail(m->err, 0, NULL, "%s has the type %s, and so is no string", v->name,
                    type_text(m->arena, type));
    if (type ||
        (v->where == VALUE_ITSELF && strchr("%$", v->base[0]) && strcasecmp(v->base, "$comm")))
        value_follow_pointer(m, v);
    return true;
}

static bool natural_type(const struct field_context *m, struct value *v, const char *letter,
                         const char **out) {
    const struct ctype *type = v->type;
    uint64_t size = type ? ctype_size(type) : 8;
    if (type && type->kind == CTYPE_ARRAY && value_is_in_memory(v) && type->target->is_char) {
        *out = "string";
        return true;
    }
    enum { MAX_ELEMENTS = 64 };
    bool is_array = type && type->kind == CTYPE_ARRAY && value_is_in_memory(v) && type->count &&
                    type->count <= MAX_ELEMENTS;
    const struct ctype *scalar = is_array ? type->target : type;
    size = is_array ? ctype_size(scalar) : size;
    if (size > 8 || __builtin_popcountll(size) != 1 || (scalar && scalar->kind == CTYPE_ARRAY))
        return fail(m->err, 0, "name one of its members or elements", "%s is a whole %s", v->name,
                    type_text(m->arena, type));
    /* perf shows a variable without a sign in hex, and a static probe's argument in decimal. */
    bool is_number = scalar && ctype_is_integral(scalar);
    if (!letter)
        letter = is_number && ctype_is_signed(scalar)                   ? "s"
                 : is_number && (m->request->is_point || m->spot->site) ? "u"
                                                                        : "x";
    unsigned end = v->first_bit + v->bits;
    if (v->bits)
        *out = arena_printf(m->arena, "b%u@%u/%u", v->bits, v->first_bit,
                            end <= 8    ? 8
                            : end <= 16 ? 16
                            : end <= 32 ? 32
                                        : 64);
    else
        *out = arena_printf(m->arena, is_array ? "%s%lu[%lu]" : "%s%lu", letter, 8 * size,
                            is_array ? type->count : 0);
    return true;
}

static bool choose_type(const struct field_context *m, struct value *v, const char *asked,
                        const char **out) {
    *out = asked;
    if (!asked)
        return !v->type || natural_type(m, v, NULL, out);
    if (is_string_type(asked))
        return aim_at_string(m, v);
    if (streq(asked, "u") || streq(asked, "s") || streq(asked, "x"))
        return natural_type(m, v, asked, out);
    if (strchr(asked, '[') && v->type && v->type->kind == CTYPE_POINTER)
        value_follow_pointer(m, v);
    return (is_kernel_type(m->arena, asked) && !strchr(asked, '#')) ||
           fail(m->err, 0, "the types are string, ustring, and u, s or x with 8, 16, 32 or 64",
                "there is no type '%s'", asked);
}

/* Fields */

static bool is_taken(const probe_field_vec *fields, const char *name) {
    vec_each (field, fields)
        if (field->name && streq(field->name, name))
            return true;
    return starts_with(name, "common_") && !ends_with(name, "_");
}

static const char *free_name(struct arena *arena, const probe_field_vec *fields,
                             const char *wanted) {
    const char *base = to_identifier(arena, wanted, LONGEST_FIELD_NAME), *name = base;
    for (int n = 1; is_taken(fields, name); n++)
        name = starts_with(base, "common_") ? arena_printf(arena, "%s%d_", base, n)
                                            : arena_printf(arena, "%s_%d", base, n);
    return name;
}

static bool add_field(struct field_context *m, probe_field_vec *fields) {
    char *text = arena_strdup(m->arena, m->argument);
    if ((m->is_user = ends_with(text, "@user")))
        text[strlen(text) - strlen("@user")] = '\0';
    const char *name = strchr(text, '=') ? strsep(&text, "=") : NULL;
    const char *expression = strsep(&text, ":"), *asked = text;
    struct value v = {0};
    struct probe_field field = {name};
    if (name && (!is_identifier(name) || is_taken(fields, name)))
        return fail(m->err, 0, NULL, "a field cannot be called '%s'%s", name,
                    is_identifier(name) ? ": that name is taken" : "");
    if (!value_parse(m, expression, m->request->is_point || (asked && !asked[1]), &v) ||
        !choose_type(m, &v, asked, &field.type))
        return false;
    if ((m->is_absent = m->indexed && asked && !is_number_type(asked)))
        return fail(m->err, 0, INDEXED_ADVICE, "%s is %s, which an event cannot fetch as a %s",
                    v.name, m->indexed->text, asked);
    if (!name && v.name)
        field.name = free_name(m->arena, fields, v.name);
    field.fetch = value_fetch_text(m, &v, true);
    field.is_constant = v.where == VALUE_CONSTANT && !asked && !v.bits && !m->indexed;
    field.indexed = m->indexed;
    field.constant = (int64_t)v.offset;
    vec_push_in(m->arena, fields, field);
    return true;
}

static bool is_recordable(const struct variable *variable) {
    uint64_t size = ctype_size(variable->type);
    return !variable_obstacle(variable) && is_identifier(variable->name) &&
           ((variable->type->kind == CTYPE_ARRAY && variable->type->target->is_char &&
             variable->where != VARIABLE_IN_REGISTER && variable->where != VARIABLE_CONSTANT) ||
            (variable->type->kind != CTYPE_ARRAY && size <= 8 && __builtin_popcountll(size) == 1));
}

static bool add_all(struct field_context *m, bool with_locals, probe_field_vec *fields) {
    variable_vec variables = {0};
    if (m->request->is_return)
        return fail(m->err, 0, "record them with a probe on the function's start",
                    "%s are gone when the function returns", m->argument);
    if ((m->is_absent = !spot_variables(m->finder, m->spot, &variables, m->err)))
        return false;
    vec_each (variable, &variables) {
        if (variable->kind != VARIABLE_PARAMETER &&
            !(with_locals && variable->kind == VARIABLE_LOCAL))
            continue;
        m->argument = variable->name;
        if (!is_recordable(variable))
            notice("%s is left out at %s: it is %s", variable->name, spot_name(m->arena, m->spot),
                   variable_obstacle(variable) ? variable_obstacle(variable) : "too large");
        else if (!add_field(m, fields))
            return false;
    }
    return true;
}

enum field_result probe_make_fields(struct probe_finder *finder,
                                    const struct probe_request *request, struct probe_spot *spot,
                                    const char *argument, probe_field_vec *fields,
                                    struct error *err) {
    struct field_context m = {finder, &finder->arena, request, spot, argument, .err = err};
    bool with_locals = streq(argument, "$vars");
    bool ok = with_locals || streq(argument, "$params") ? add_all(&m, with_locals, fields)
                                                        : add_field(&m, fields);
    return ok ? FIELD_MADE : m.is_absent ? FIELD_ABSENT : FIELD_WRONG;
}

/* In the kernel a `const char *` is as often a process's buffer, so it is left an address. */
static bool is_text(const struct probe_request *request, const struct ctype *type) {
    return request->kind == PROBE_USER && type->kind == CTYPE_POINTER && type->target->is_char &&
           type->target->qualifiers & CTYPE_CONST;
}

string_vec probe_usual_arguments(struct probe_finder *finder, const struct probe_request *request,
                                 struct probe_spot *spot) {
    enum { UNNAMED_ARGUMENTS = 6 };
    struct arena *arena = &finder->arena;
    string_vec arguments = {0};
    variable_vec variables = {0};
    size_t numbered = spot->site ? spot->site->arguments.len : 0;
    if (request->is_return) {
        const struct ctype *type = spot_result_type(finder, spot);
        if (!type || ctype_is_integral(type) || type->kind == CTYPE_POINTER)
            vec_push_in(arena, &arguments,
                        type && is_text(request, type) ? "retval=$retval:string"
                                                       : "retval=$retval");
    } else if (!spot->site && !spot_variables(finder, spot, &variables, &(struct error){0})) {
        numbered = spot->offset ? 0 : UNNAMED_ARGUMENTS;
    }
    vec_each (variable, &variables)
        if (variable->kind == VARIABLE_PARAMETER && is_recordable(variable))
            vec_push_in(arena, &arguments,
                        arena_printf(arena, is_text(request, variable->type) ? "%s:string" : "%s",
                                     variable->name));
    for (size_t number = 1; number <= numbered; number++)
        vec_push_in(arena, &arguments, arena_printf(arena, "$arg%zu", number));
    return arguments;
}
