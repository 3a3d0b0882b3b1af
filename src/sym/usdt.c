#include "sym/usdt.h"

#include "sym/elf_private.h"

enum { STAPSDT_NOTE = 3, MAX_ARGUMENTS = 256 };

/* Reads "-4@" or "8f@", which the oldest notes leave out, and returns what follows. */
static const char *parse_size(const char *text, struct usdt_argument *argument) {
    char *end;
    long size = strtol(text, &end, 10);
    argument->is_float = end != text && starts_with(end, "f@");
    end += argument->is_float;
    if (end == text || *end != '@' || size < -16 || size > 16)
        return text;
    argument->is_signed = size < 0;
    argument->size = (int)labs(size);
    return end + 1;
}

static bool add_symbol(struct elf_file *elf, const struct operand *operand, uint64_t site,
                       struct usdt_argument *argument) {
    char *name = xstrndup(operand->symbol, operand->symbol_len);
    struct elf_symbol symbol;
    bool found = elf && elf_find_symbol(elf, name, ELF_ANY, &symbol);
    free(name);
    if (!found)
        return false;
    argument->value = (int64_t)(argument->value + symbol.address);
    if (!operand->is_pc_relative) /* only a file with fixed addresses can hold one as it is */
        return !elf_is_position_independent(elf);
    argument->kind = USDT_GLOBAL;
    argument->value = (int64_t)(argument->value - site);
    argument->base = NO_REGISTER;
    return true;
}

static struct usdt_argument parse_argument(struct elf_file *elf, int machine, const char *text,
                                           uint64_t site) {
    static const enum usdt_kind kinds[] = {[OPERAND_CONSTANT] = USDT_CONSTANT,
                                           [OPERAND_REGISTER] = USDT_REGISTER,
                                           [OPERAND_MEMORY] = USDT_MEMORY};
    struct usdt_argument argument = {.size = 8, .text = text};
    struct operand operand;
    bool ok = arch_parse_operand(machine, parse_size(text, &argument), &operand);
    argument.kind = kinds[operand.kind];
    argument.value = operand.value;
    argument.base = operand.base;
    argument.index = operand.index;
    argument.scale = operand.scale;
    argument.shift = operand.shift;
    if (!ok || argument.size > 8 || __builtin_popcount(argument.size) != 1 ||
        (operand.symbol && !add_symbol(elf, &operand, site, &argument))) {
        argument.kind = USDT_UNREADABLE;
        argument.size = 8;
    }
    return argument;
}

void usdt_parse_arguments(struct elf_file *elf, int machine, const char *text, struct arena *arena,
                          struct usdt_site *site) {
    while (*(text += strspn(text, " ")) && site->arguments.len < MAX_ARGUMENTS) {
        size_t len = 0;
        for (int depth = 0; text[len] && (depth > 0 || text[len] != ' '); len++)
            depth += (strchr("[(", text[len]) != NULL) - (strchr("])", text[len]) != NULL);
        vec_push_in(arena, &site->arguments,
                    parse_argument(elf, machine, arena_copy(arena, text, len), site->address));
        text += len;
    }
}

static uint64_t read_address(struct elf_file *elf, struct cursor *c) {
    return elf_is_64_bit(elf) ? cursor_u64(c) : cursor_u32(c);
}

bool usdt_has_notes(struct elf_file *elf) {
    GElf_Shdr header;
    return elf_find_section(elf, ".note.stapsdt", 0, &header) && header.sh_size;
}

bool usdt_read_sites(struct elf_file *elf, struct arena *arena, usdt_site_vec *sites,
                     struct error *err) {
    struct elf_section notes, base;
    if (!usdt_has_notes(elf))
        return true;
    if (!elf_section(elf, ".note.stapsdt", &notes))
        return fail(err, 0, NULL, "the USDT notes of %s are damaged", elf->path);
    bool has_base = elf_section(elf, ".stapsdt.base", &base), damaged = false;
    for (struct elf_note note; !damaged && note_next(&notes.bytes, &note);) {
        if (note.type != STAPSDT_NOTE || !streq(note.owner, "stapsdt"))
            continue;
        uint64_t pc = read_address(elf, &note.body), linked_base = read_address(elf, &note.body);
        uint64_t semaphore = read_address(elf, &note.body);
        uint64_t moved = has_base && linked_base ? base.address - linked_base : 0; /* by prelink */
        struct usdt_site site = {.address = pc + moved};
        site.provider = arena_strdup(arena, cursor_string(&note.body));
        site.name = arena_strdup(arena, cursor_string(&note.body));
        usdt_parse_arguments(elf, elf_machine(elf), cursor_string(&note.body), arena, &site);
        damaged = note.body.overrun;
        if (semaphore)
            elf_address_to_offset(elf, semaphore + moved, &site.semaphore_offset);
        /* The note outlives code that the linker has discarded. */
        if (!damaged && pc && elf_address_to_offset(elf, site.address, &site.offset))
            vec_push_in(arena, sites, site);
    }
    if (damaged || notes.bytes.overrun)
        return fail(err, 0, NULL, "the USDT notes of %s are damaged", elf_path(elf));
    return true;
}
