#include "probe/value.h"

#include "arch/frames.h"
#include "arch/registers.h"
#include "base/text.h"
#include "model/event.h"

#include <ctype.h>

static const char *register_text(struct arena *arena, int offset) {
    const struct cpu_register *reg = arch_calls.registers;
    while (reg[1].name && reg->offset != offset)
        reg++;
    return arena_printf(arena, "%%%s", reg->name);
}

const char *value_fetch_text(const struct field_context *m, const struct value *v, bool is_last) {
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

void value_follow_pointer(const struct field_context *m, struct value *v) {
    *v = (struct value){VALUE_IN_MEMORY, value_fetch_text(m, v, false), 0,
                        v->type ? v->type->target : NULL, .name = v->name};
}

bool value_is_in_memory(const struct value *v) {
    return v->where != VALUE_ITSELF && v->where != VALUE_CONSTANT;
}

static bool in_kernel(const struct field_context *m) {
    return m->request->kind == PROBE_KERNEL;
}

static void set_address(const struct field_context *m, uint64_t address, struct value *v) {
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

static bool start_from_variable(struct field_context *m, const struct variable *variable,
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

static bool start_from_site(struct field_context *m, size_t number, struct value *v) {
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
        v->where = VALUE_CONSTANT;
        v->offset = from->is_signed ? (uint64_t)sign_extend(v->offset, from->size)
                                    : v->offset & UINT64_MAX >> (64 - 8 * from->size);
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

static bool start_from_number(struct field_context *m, uint64_t number, struct value *v) {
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

static bool start_from_register(struct field_context *m, const char *word, struct value *v) {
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

static bool start_from_result(struct field_context *m, bool needs_type, struct value *v) {
    if (!m->request->is_return)
        return fail(m->err, 0, "add %return to the function", "$retval needs a return probe");
    v->base = "$retval";
    v->type = needs_type ? spot_result_type(m->finder, m->spot) : NULL;
    if (v->type && !ctype_is_integral(v->type) && v->type->kind != CTYPE_POINTER)
        v->type = NULL;
    return true;
}

/* @SYMBOL[+OFFSET], which the kernel understands only for its own symbols. */
static bool start_from_symbol(struct field_context *m, const char *word, struct value *v) {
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

static bool start_from_name(struct field_context *m, const char *name, struct value *v) {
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

const char *type_text(struct arena *arena, const struct ctype *type) {
    struct strbuf text = {0};
    ctype_spell(&text, type);
    return strbuf_take_in(arena, &text);
}

/* A bit-field is read through the smallest aligned word that holds it. */
static bool move_to_member(const struct field_context *m, const struct ctype_member *member,
                           struct value *v) {
    uint64_t size = ctype_size(member->type), start = member->bit_offset + v->first_bit;
    v->bits = member->bit_size;
    v->first_bit = 0;
    v->type = member->type;
    if (value_is_in_memory(v) && !v->bits) {
        v->offset += start / 8;
        return true;
    }
    if (value_is_in_memory(v)) {
        v->offset += start / 8;
        start %= 8;
    } else if (!v->bits && start && !ctype_is_record(v->type)) { /* of a struct in a register */
        v->bits = 8 * size;
    }
    v->first_bit = start;
    return (start + v->bits <= 64 && start < 64) ||
           fail(m->err, 0, NULL, "%s is out of a probe's reach", m->argument);
}

static bool take_member(struct field_context *m, const char *name, struct value *v) {
    struct suggestion near = {.wanted = name};
    struct ctype_member member;
    if (v->type->kind == CTYPE_POINTER)
        value_follow_pointer(m, v);
    if (!ctype_is_record(v->type) || !ctype_is_complete(v->type))
        return fail(m->err, 0, NULL, "%s has the type %s, %s", v->name,
                    type_text(m->arena, v->type),
                    ctype_is_record(v->type) ? "which is not defined" : "which has no members");
    if (ctype_find_member(v->type, name, &member)) {
        v->name = name;
        return move_to_member(m, &member, v);
    }
    ctype_offer_members(v->type, &near);
    return fail(m->err, 0, suggestion_advice(&near, NULL), "%s has no member %s",
                type_text(m->arena, v->type), name);
}

static bool take_element(struct field_context *m, int64_t index, struct value *v) {
    if (v->type->kind == CTYPE_POINTER)
        value_follow_pointer(m, v);
    else if (v->type->kind != CTYPE_ARRAY || !value_is_in_memory(v))
        return fail(m->err, 0, NULL, "%s is not an array in memory, or a pointer", v->name);
    else if (v->type->count && (uint64_t)index >= v->type->count)
        return fail(m->err, 0, NULL, "%s has only %lu elements", v->name, v->type->count);
    else
        v->type = v->type->target;
    v->offset += index * ctype_size(v->type);
    return true;
}

static bool take_path(struct field_context *m, const char *path, struct value *v) {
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

bool value_parse(struct field_context *m, const char *text, bool needs_type, struct value *v) {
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
