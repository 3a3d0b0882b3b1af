#include "probe/fields.h"

#include "arch/frames.h"
#include "arch/registers.h"
#include "base/text.h"

#include <ctype.h>

enum { LONGEST_FIELD_NAME = 28 }; /* the kernel takes 32, and we may add an ending */

#define INDEXED_ADVICE                                                                             \
    "a script can read it; so can record and trace, as a number and without --filter"

/* A value on its way to being a fetch argument. */
struct value {
    enum {
        VALUE_ITSELF,    /* `base` gives it */
        VALUE_CONSTANT,  /* `offset` */
        VALUE_IN_MEMORY, /* at `base` + `offset` */
        VALUE_IN_FILE,   /* at `offset`, as if the whole file lay in memory like the probe's part */
        VALUE_AT_SYMBOL, /* of the kernel: `base` + `offset` */
    } where;
    const char *base;
    uint64_t offset;
    const struct ctype *type; /* or NULL */
    unsigned first_bit, bits;
    const char *name;
};

struct making {
    struct probe_finder *finder;
    struct arena *arena;
    const struct probe_request *request;
    struct probe_spot *spot;
    const char *argument;
    const struct usdt_argument *indexed;
    bool is_user;   /* a kernel probe is to read a process's memory */
    bool is_absent; /* the failure is that of this spot alone */
    struct error *err;
};

static const char *register_text(struct arena *arena, int offset) {
    const struct cpu_register *reg = arch_calls.registers;
    while (reg[1].name && reg->offset != offset)
        reg++;
    return arena_printf(arena, "%%%s", reg->name);
}

static const char *fetch_text(const struct making *m, const struct value *v, bool is_last) {
    int64_t offset = (int64_t)v->offset;
    switch (v->where) {
    case VALUE_ITSELF:
        return v->base;
    case VALUE_CONSTANT:
        return arena_printf(m->arena, "\\%ld", offset);
    case VALUE_IN_MEMORY:
        return arena_printf(m->arena, "%c%s%lu(%s)", offset < 0 ? '-' : '+',
                            is_last && m->is_user ? "u" : "", offset < 0 ? -v->offset : v->offset,
                            v->base);
    case VALUE_IN_FILE:
        return arena_printf(m->arena, offset < 0 ? "@+%ld" : "@+0x%lx", offset);
    default:
        return arena_printf(m->arena, "@%s%+ld", v->base, offset);
    }
}

static void follow_pointer(const struct making *m, struct value *v) {
    *v = (struct value){VALUE_IN_MEMORY, fetch_text(m, v, false), 0,
                        v->type ? v->type->target : NULL, .name = v->name};
}

static bool is_in_memory(const struct value *v) {
    return v->where != VALUE_ITSELF && v->where != VALUE_CONSTANT;
}

static bool in_kernel(const struct making *m) {
    return m->request->kind == PROBE_KERNEL;
}

static void set_address(const struct making *m, uint64_t address, struct value *v) {
    struct elf_file *elf = m->spot->file->elf;
    struct elf_symbol start = {"_text"};
    uint64_t probe_offset = 0;
    if (in_kernel(m)) { /* which moves at every boot */
        if (!elf_find_symbol(elf, start.name, ELF_ANY, &start))
            elf_symbol_at(elf, address, &start);
        v->where = VALUE_AT_SYMBOL;
        v->base = start.name;
        v->offset = address - start.address;
    } else {
        elf_address_to_offset(elf, m->spot->address, &probe_offset);
        v->where = VALUE_IN_FILE;
        v->offset = probe_offset + (address - m->spot->address);
    }
}

/* Where a value starts */

const char *variable_obstacle(const struct variable *variable) {
    return variable->where == VARIABLE_OPTIMISED_OUT ? "optimised out"
           : variable->where == VARIABLE_NOT_YET_SET ? "not yet set"
           : variable->where == VARIABLE_UNREACHABLE ? "out of a probe's reach"
                                                     : NULL;
}

static bool start_from_variable(struct making *m, const struct variable *variable,
                                struct value *v) {
    *v = (struct value){VALUE_CONSTANT, .offset = variable->value, .type = variable->type,
                        .name = variable->name};
    if ((m->is_absent = variable_obstacle(variable)))
        return fail(m->err, 0,
                    variable->where == VARIABLE_UNREACHABLE
                        ? "it is computed, in pieces, thread-local or in a vector register"
                        : "try another line; `trowel probe -V` shows what each can read",
                    "%s is %s at %s", variable->name, variable_obstacle(variable),
                    spot_name(m->arena, m->spot));
    if (variable->where == VARIABLE_AT_ADDRESS) {
        set_address(m, variable->value, v);
    } else if (variable->where != VARIABLE_CONSTANT) {
        v->where = variable->where == VARIABLE_IN_MEMORY ? VALUE_IN_MEMORY : VALUE_ITSELF;
        v->base = register_text(m->arena, variable->base);
    }
    return true;
}

static bool start_from_site(struct making *m, size_t number, struct value *v) {
    const struct usdt_site *site = m->spot->site;
    if ((m->is_absent = number > site->arguments.len))
        return fail(m->err, 0, NULL, "%s:%s has only %zu arguments", site->provider, site->name,
                    site->arguments.len);
    const struct usdt_argument *from = &site->arguments.items[number - 1];
    v->type = ctype_scalar(m->arena, from->is_float ? CTYPE_FLOAT : CTYPE_INTEGER, "", from->size,
                           from->is_signed);
    v->offset = from->value;
    bool is_indexed = from->kind == USDT_MEMORY && from->index != NO_REGISTER;
    if ((m->is_absent = from->kind == USDT_UNREADABLE || (is_indexed && !m->finder->with_indexed)))
        return fail(m->err, 0, is_indexed ? INDEXED_ADVICE : NULL,
                    "arg%zu of %s:%s is %s, which an event cannot fetch", number, site->provider,
                    site->name, from->text);
    if (is_indexed) {
        m->indexed = from;
        v->where = VALUE_CONSTANT;
        v->offset = 0;
    } else if (from->kind == USDT_CONSTANT) {
        unsigned unused = 64 - 8 * from->size;
        v->where = VALUE_CONSTANT;
        v->offset = from->is_signed ? (uint64_t)((int64_t)(v->offset << unused) >> unused)
                                    : v->offset << unused >> unused;
    } else if (from->kind == USDT_GLOBAL || from->base == NO_REGISTER) {
        set_address(m, v->offset + (from->kind == USDT_GLOBAL ? site->address : 0), v);
    } else {
        v->where = from->kind == USDT_MEMORY ? VALUE_IN_MEMORY : VALUE_ITSELF;
        v->base = register_text(m->arena, from->base);
        v->first_bit = from->shift;
        v->bits = from->shift ? 8 : 0;
    }
    return true;
}

static bool start_from_number(struct making *m, uint64_t number, struct value *v) {
    enum { MAX_NUMBER = 256 };
    if (!number || number > MAX_NUMBER)
        return fail(m->err, 0, "an event's arguments count from arg1", "there is no arg%lu",
                    number);
    v->name = arena_printf(m->arena, "arg%lu", number);
    if (m->spot->site)
        return start_from_site(m, number, v);
    if (m->request->is_return)
        return fail(m->err, 0, "record it with a probe on the function's start",
                    "%s is gone when the function returns", v->name);
    int in_registers =
        !m->spot->file || elf_is_64_bit(m->spot->file->elf) ? arch_calls.argument_count : 0;
    if ((int)number <= in_registers)
        v->base = register_text(m->arena, arch_calls.arguments[number - 1]);
    else if (in_registers)
        v->base = arena_printf(m->arena, "$stack%lu",
                               number - 1 - in_registers + arch_calls.first_stack_argument / 8);
    else
        *v = (struct value){VALUE_IN_MEMORY, "$stack", 4 * number,
                            ctype_scalar(m->arena, CTYPE_INTEGER, "", 4, false), .name = v->name};
    return true;
}

static bool start_from_register(struct making *m, const char *word, struct value *v) {
    struct operand operand;
    int offset = arch_register_offset(word + 1);
    if (offset < 0 && arch_parse_operand(arch_frames.machine, word, &operand) &&
        operand.kind == OPERAND_REGISTER && !operand.shift)
        offset = operand.base;
    if (offset >= 0) {
        v->base = register_text(m->arena, offset);
        return true;
    }
    struct suggestion near = {.wanted = word + 1};
    for (const struct cpu_register *reg = arch_calls.registers; reg->name; reg++)
        suggestion_offer(&near, reg->name);
    return fail(m->err, 0, suggestion_advice(&near, NULL), "there is no register %s", word);
}

static bool start_from_result(struct making *m, bool needs_type, struct value *v) {
    if (!m->request->is_return)
        return fail(m->err, 0, "add %return to the function", "$retval needs a return probe");
    v->base = "$retval";
    v->type = needs_type ? spot_result_type(m->finder, m->spot) : NULL;
    if (v->type && !ctype_is_integral(v->type) && v->type->kind != CTYPE_POINTER)
        v->type = NULL;
    return true;
}

/* @SYMBOL[+OFFSET], which the kernel understands only for its own symbols. */
static bool start_from_symbol(struct making *m, const char *word, struct value *v) {
    char *name = arena_strdup(m->arena, word + 1), *sign = strpbrk(name, "+-");
    int64_t offset = 0;
    struct elf_symbol symbol;
    if (sign && parse_i64(sign, 0, &offset))
        *sign = '\0';
    if (!elf_find_symbol(m->spot->file->elf, name, ELF_ANY, &symbol))
        return fail(m->err, 0, NULL, "%s has no symbol %s", m->spot->file->name, name);
    set_address(m, symbol.address + offset, v);
    return true;
}

static bool is_numbered(const char *word, uint64_t *number) {
    word += *word == '$';
    return starts_with(word, "arg") && parse_u64(word + 3, 10, number);
}

static bool start_from_name(struct making *m, const char *name, struct value *v) {
    struct suggestion near = {.wanted = name};
    variable_vec variables = {0};
    struct variable global;
    struct error why;
    uint64_t number;
    bool is_described = !m->spot->site && spot_variables(m->finder, m->spot, &variables, &why);
    vec_each (variable, &variables) {
        suggestion_offer(&near, variable->name);
        if (streq(variable->name, name) && m->request->is_return &&
            variable->kind != VARIABLE_GLOBAL)
            return fail(m->err, 0, "record it with a probe on the function's start",
                        "%s is gone when the function returns", name);
        if (streq(variable->name, name))
            return start_from_variable(m, variable, v);
    }
    if (is_numbered(name, &number))
        return start_from_number(m, number, v);
    if (m->spot->file && elf_find_global(m->spot->file->elf, name, &global))
        return start_from_variable(m, &global, v);
    m->is_absent = true;
    if (m->spot->site)
        return fail(m->err, 0, "its arguments are arg1, arg2 and so on", "%s:%s has no argument %s",
                    m->spot->site->provider, m->spot->site->name, name);
    if (is_described)
        return fail(m->err, 0, suggestion_advice(&near, "`trowel probe -V` shows the variables"),
                    "there is no variable %s at %s", name, spot_name(m->arena, m->spot));
    *m->err = why;
    return false;
}

/* Members and elements */

static bool offer_member(void *near, const struct ctype_member *member) {
    suggestion_offer(near, member->name);
    return true;
}

const char *type_text(struct arena *arena, const struct ctype *type) {
    struct strbuf text = {0};
    ctype_spell(&text, type);
    const char *copy = arena_strdup(arena, strbuf_text(&text));
    strbuf_free(&text);
    return copy;
}

/* A bit-field is read through the smallest aligned word that holds it. */
static bool move_to_member(const struct making *m, const struct ctype_member *member,
                           struct value *v) {
    uint64_t size = ctype_size(member->type), start = member->bit_offset + v->first_bit;
    v->bits = member->bit_size;
    v->first_bit = 0;
    v->type = member->type;
    if (is_in_memory(v) && !v->bits) {
        v->offset += start / 8;
        return true;
    }
    if (is_in_memory(v)) {
        v->offset += start / 8;
        start %= 8;
    } else if (!v->bits && start && !ctype_is_record(v->type)) { /* of a struct in a register */
        v->bits = 8 * size;
    }
    v->first_bit = start;
    return (start + v->bits <= 64 && start < 64) ||
           fail(m->err, 0, NULL, "%s is out of a probe's reach", m->argument);
}

static bool take_member(struct making *m, const char *name, struct value *v) {
    struct suggestion near = {.wanted = name};
    struct ctype_member member;
    if (v->type->kind == CTYPE_POINTER)
        follow_pointer(m, v);
    if (!ctype_is_record(v->type) || !ctype_is_complete(v->type))
        return fail(m->err, 0, NULL, "%s has the type %s, %s", v->name,
                    type_text(m->arena, v->type),
                    ctype_is_record(v->type) ? "which is not defined" : "which has no members");
    if (ctype_find_member(v->type, name, &member)) {
        v->name = name;
        return move_to_member(m, &member, v);
    }
    ctype_each_member(v->type, offer_member, &near);
    return fail(m->err, 0, suggestion_advice(&near, NULL), "%s has no member %s",
                type_text(m->arena, v->type), name);
}

static bool take_element(struct making *m, int64_t index, struct value *v) {
    if (v->type->kind == CTYPE_POINTER)
        follow_pointer(m, v);
    else if (v->type->kind != CTYPE_ARRAY || !is_in_memory(v))
        return fail(m->err, 0, NULL, "%s is not an array in memory, or a pointer", v->name);
    else if (v->type->count && (uint64_t)index >= v->type->count)
        return fail(m->err, 0, NULL, "%s has only %lu elements", v->name, v->type->count);
    else
        v->type = v->type->target;
    v->offset += index * ctype_size(v->type);
    return true;
}

static bool take_path(struct making *m, const char *path, struct value *v) {
    if (*path && !v->type)
        return fail(m->err, 0, "give an offset, as in +8(%di)", "the type of %s is not known",
                    m->argument);
    while (*path) {
        size_t mark = starts_with(path, "->") ? 2 : 1, len = strcspn(path + mark, ".-[]");
        const char *word = arena_copy(m->arena, path + mark, len);
        bool is_index = *path == '[';
        int64_t index = 0;
        if (is_index ? path[mark + len] != ']' || !parse_i64(word, 0, &index)
                     : (*path != '.' && mark != 2) || !is_identifier(word))
            return fail(m->err, 0, "write it as a->b.c[1]", "cannot understand %s", m->argument);
        if (!(is_index ? take_element(m, index, v) : take_member(m, word, v)))
            return false;
        path += mark + len + is_index;
    }
    return true;
}

static bool evaluate(struct making *m, const char *text, bool needs_type, struct value *v) {
    size_t len = strcspn(text, ".-[");
    const char *word = arena_copy(m->arena, text, len);
    uint64_t number;
    bool ok = true;
    if (*text == '@' && !in_kernel(m) && (isalpha((unsigned char)text[1]) || text[1] == '_'))
        return start_from_symbol(m, text, v);
    if (*word == '%')
        ok = start_from_register(m, word, v);
    else if (streq(word, "$retval"))
        ok = start_from_result(m, needs_type || text[len], v);
    else if (*word == '$' && is_numbered(word, &number))
        ok = start_from_number(m, number, v);
    else if (is_identifier(word))
        ok = start_from_name(m, word, v);
    else if (*text && strchr("+-@\\$", *text) && !strchr(text, '#')) /* the kernel's own syntax */
        return (v->base = text);
    else
        ok = fail(m->err, 0, "give a variable, $retval, $arg1, %REGISTER, @SYMBOL or +OFFSET(...)",
                  "cannot understand the argument '%s'", m->argument);
    return ok && take_path(m, text + len, v);
}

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
static bool aim_at_string(const struct making *m, struct value *v) {
    const struct ctype *type = v->type;
    if (type && type->kind == CTYPE_ARRAY && is_in_memory(v))
        return true;
    if (type && type->kind != CTYPE_POINTER && !m->spot->site && ctype_size(type) != 8)
        return fail(m->err, 0, NULL, "%s has the type %s, and so is no string", v->name,
                    type_text(m->arena, type));
    if (type ||
        (v->where == VALUE_ITSELF && strchr("%$", v->base[0]) && strcasecmp(v->base, "$comm")))
        follow_pointer(m, v);
    return true;
}

static bool natural_type(const struct making *m, struct value *v, const char *letter,
                         const char **out) {
    const struct ctype *type = v->type;
    uint64_t size = type ? ctype_size(type) : 8;
    if (type && type->kind == CTYPE_ARRAY && is_in_memory(v) && type->target->is_char) {
        *out = "string";
        return true;
    }
    enum { MAX_ELEMENTS = 64 };
    bool is_array = type && type->kind == CTYPE_ARRAY && is_in_memory(v) && type->count &&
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

static bool choose_type(const struct making *m, struct value *v, const char *asked,
                        const char **out) {
    *out = asked;
    if (!asked)
        return !v->type || natural_type(m, v, NULL, out);
    if (is_string_type(asked))
        return aim_at_string(m, v);
    if (streq(asked, "u") || streq(asked, "s") || streq(asked, "x"))
        return natural_type(m, v, asked, out);
    if (strchr(asked, '[') && v->type && v->type->kind == CTYPE_POINTER)
        follow_pointer(m, v);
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

static bool add_field(struct making *m, probe_field_vec *fields) {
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
    if (!evaluate(m, expression, m->request->is_point || (asked && !asked[1]), &v) ||
        !choose_type(m, &v, asked, &field.type))
        return false;
    if ((m->is_absent = m->indexed && asked && !is_number_type(asked)))
        return fail(m->err, 0, INDEXED_ADVICE, "%s is %s, which an event cannot fetch as a %s",
                    v.name, m->indexed->text, asked);
    if (!name && v.name)
        field.name = free_name(m->arena, fields, v.name);
    field.fetch = fetch_text(m, &v, true);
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

static bool add_all(struct making *m, bool with_locals, probe_field_vec *fields) {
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
    struct making m = {finder, &finder->arena, request, spot, argument, .err = err};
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
