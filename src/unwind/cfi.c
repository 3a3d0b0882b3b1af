#include "unwind/cfi.h"

#include "sym/ranges.h"
#include "unwind/leb128.h"

#include <dwarf.h>

enum { MAX_REMEMBERED_ROWS = 8, HEADER_SIZE = 12 };

/* The part that many functions' descriptions share. */
struct cie {
    uint64_t code_unit, data_unit, return_register;
    uint8_t pointer_encoding;
    bool has_augmentation, is_signal_frame;
    struct cursor program;
};

struct fde {
    struct cie cie;
    uint64_t start, size;
    struct cursor program;
};

/* Cursors here span the section from its start, so that a position is also an offset. */
static uint64_t read_pointer(const struct cfi *cfi, struct cursor *c, uint8_t encoding) {
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? cfi->frames.address + c->pos : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
        return base + cursor_uleb(c);
    case DW_EH_PE_sleb128:
        return base + cursor_sleb(c);
    case DW_EH_PE_udata2:
        return base + cursor_u16(c);
    case DW_EH_PE_sdata2:
        return base + (int16_t)cursor_u16(c);
    case DW_EH_PE_udata4:
        return base + cursor_u32(c);
    case DW_EH_PE_sdata4:
        return base + (int32_t)cursor_u32(c);
    default:
        return base + cursor_u64(c);
    }
}

/* A cursor over the entry at `offset`, after its length. */
static struct cursor entry_at(const struct cfi *cfi, uint64_t offset) {
    struct cursor c = cfi->frames.bytes;
    cursor_seek(&c, offset);
    uint32_t size = cursor_u32(&c);
    c.overrun |= !size || size > cursor_left(&c);
    if (!c.overrun)
        c.size = c.pos + size;
    return c;
}

static bool read_cie(const struct cfi *cfi, uint64_t offset, struct cie *cie) {
    struct cursor c = entry_at(cfi, offset);
    if (cursor_u32(&c) != (cfi->is_debug_frame ? UINT32_MAX : 0))
        return false;
    uint8_t version = cursor_u8(&c);
    const char *augmentation = cursor_string(&c);
    cursor_take(&c, version >= 4 ? 2 : 0);
    *cie = (struct cie){.code_unit = cursor_uleb(&c), .has_augmentation = *augmentation == 'z'};
    cie->data_unit = cursor_sleb(&c);
    cie->return_register = version == 1 ? cursor_u8(&c) : cursor_uleb(&c);
    struct cursor data = cursor_part(&c, cie->has_augmentation ? cursor_uleb(&c) : 0);
    for (const char *letter = augmentation; *letter && letter < augmentation + 8; letter++) {
        if (*letter == 'R')
            cie->pointer_encoding = cursor_u8(&data);
        else if (*letter == 'P')
            read_pointer(cfi, &data, cursor_u8(&data));
        else if (*letter == 'L')
            cursor_u8(&data);
        cie->is_signal_frame |= *letter == 'S';
    }
    cie->program = c;
    return !c.overrun && !data.overrun && cie->return_register < MAX_DWARF_REGISTERS;
}

static bool read_fde(const struct cfi *cfi, uint64_t offset, struct fde *fde) {
    struct cursor c = entry_at(cfi, offset);
    uint64_t here = c.pos, link = cursor_u32(&c);
    if (c.overrun || !read_cie(cfi, cfi->is_debug_frame ? link : here - link, &fde->cie))
        return false;
    fde->start = read_pointer(cfi, &c, fde->cie.pointer_encoding);
    fde->size = read_pointer(cfi, &c, fde->cie.pointer_encoding & 0x0f);
    cursor_take(&c, fde->cie.has_augmentation ? cursor_uleb(&c) : 0);
    fde->program = c;
    return !c.overrun;
}

/* Finding a function's description */

static void make_index(struct cfi *cfi) {
    struct fde fde;
    for (uint64_t offset = 0; !entry_at(cfi, offset).overrun; offset = entry_at(cfi, offset).size)
        if (read_fde(cfi, offset, &fde) && fde.start)
            vec_push(&cfi->index, (struct cfi_entry){fde.start, offset});
    vec_sort(&cfi->index, compare_starts);
    cfi->indexed = true;
}

/* Linkers write one form of header only: a count, and pairs of 32-bit offsets from its start. */
static size_t header_count(const struct cfi *cfi) {
    struct cursor c = cfi->header.bytes;
    const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                             DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const uint8_t *form = cursor_take(&c, 8);
    uint32_t count = cursor_u32(&c);
    return !c.overrun && memcmp(form, usual, sizeof(usual)) == 0 ? MIN(count, cursor_left(&c) / 8)
                                                                 : 0;
}

static struct cfi_entry nth_entry(const struct cfi *cfi, size_t n) {
    if (cfi->indexed)
        return cfi->index.items[n];
    int32_t pair[2];
    memcpy(pair, cfi->header.bytes.data + HEADER_SIZE + n * sizeof(pair), sizeof(pair));
    return (struct cfi_entry){cfi->header.address + pair[0],
                              cfi->header.address + pair[1] - cfi->frames.address};
}

static bool find_fde(struct cfi *cfi, uint64_t address, struct fde *fde) {
    if (!cfi->indexed && !header_count(cfi))
        make_index(cfi);
    size_t low = 0, high = cfi->indexed ? cfi->index.len : header_count(cfi);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (nth_entry(cfi, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && read_fde(cfi, nth_entry(cfi, low - 1).offset, fde) &&
           address - fde->start < fde->size;
}

/* Running its program */

struct machine {
    const struct cfi *cfi;
    const struct cie *cie;
    uint64_t location;
    struct cfi_row row, initial, remembered[MAX_REMEMBERED_ROWS];
    size_t depth;
};

static struct rule expression_rule(enum rule_kind kind, struct cursor *c) {
    struct cursor code = cursor_part(c, cursor_uleb(c));
    return (struct rule){kind, .expression_size = code.size, .expression = code.data};
}

static uint8_t read_register(struct cursor *c) {
    uint64_t number = cursor_uleb(c);
    return MIN(number, MAX_DWARF_REGISTERS);
}

/* Handles an instruction that names a register, which has been read. */
static bool set_rule(struct machine *m, uint8_t op, uint8_t target, struct cursor *c) {
    struct rule rule = {RULE_SAME};
    uint64_t unit = m->cie->data_unit;
    switch (op) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        rule.kind = RULE_AT_OFFSET;
        rule.offset = cursor_leb128(c, op == DW_CFA_offset_extended_sf) * unit;
        break;
    case DW_CFA_GNU_negative_offset_extended:
        rule = (struct rule){RULE_AT_OFFSET, .offset = -cursor_uleb(c) * unit};
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        rule.kind = RULE_IS_OFFSET;
        rule.offset = cursor_leb128(c, op == DW_CFA_val_offset_sf) * unit;
        break;
    case DW_CFA_restore_extended:
        rule = m->initial.rules[MIN(target, MAX_DWARF_REGISTERS - 1)];
        break;
    case DW_CFA_undefined:
        rule.kind = RULE_UNDEFINED;
        break;
    case DW_CFA_same_value:
        break;
    case DW_CFA_register:
        rule = (struct rule){RULE_IN_REGISTER, .source = read_register(c)};
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        rule =
            expression_rule(op == DW_CFA_expression ? RULE_AT_EXPRESSION : RULE_IS_EXPRESSION, c);
        break;
    default:
        return false;
    }
    rule.target = target;
    if (target < arch_frames.count) /* vector registers never lead to a caller */
        m->row.rules[target] = rule;
    return true;
}

static bool set_cfa(struct machine *m, uint8_t op, struct cursor *c) {
    struct rule *cfa = &m->row.cfa;
    if (op == DW_CFA_def_cfa_expression) {
        *cfa = expression_rule(RULE_IS_EXPRESSION, c);
        return true;
    }
    if (cfa->kind != RULE_IN_REGISTER)
        *cfa = (struct rule){RULE_IN_REGISTER};
    if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_register)
        cfa->source = read_register(c);
    if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_offset)
        cfa->offset = cursor_uleb(c);
    else if (op != DW_CFA_def_cfa_register)
        cfa->offset = cursor_sleb(c) * m->cie->data_unit;
    return true;
}

static bool execute(struct machine *m, struct cursor *c) {
    uint8_t op = cursor_u8(c), operand = op & 0x3f;
    switch (op & 0xc0 ? op & 0xc0 : op) {
    case DW_CFA_advance_loc:
        m->location += operand * m->cie->code_unit;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        m->location += m->cie->code_unit * (op == DW_CFA_advance_loc1   ? cursor_u8(c)
                                            : op == DW_CFA_advance_loc2 ? cursor_u16(c)
                                                                        : cursor_u32(c));
        return true;
    case DW_CFA_set_loc:
        m->location = read_pointer(m->cfi, c, m->cie->pointer_encoding);
        return true;
    case DW_CFA_offset:
        return set_rule(m, DW_CFA_offset_extended, operand, c);
    case DW_CFA_restore:
        return set_rule(m, DW_CFA_restore_extended, operand, c);
    case DW_CFA_remember_state:
        if (m->depth == MAX_REMEMBERED_ROWS)
            return false;
        m->remembered[m->depth++] = m->row;
        return true;
    case DW_CFA_restore_state:
        if (!m->depth)
            return false;
        m->row = m->remembered[--m->depth];
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_def_cfa_expression:
        return set_cfa(m, op, c);
    case DW_CFA_GNU_args_size:
        cursor_uleb(c);
        return true;
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* a signature is always taken off */
        return true;
    default:
        return set_rule(m, op, read_register(c), c);
    }
}

static bool run(struct machine *m, struct cursor program, uint64_t address) {
    while (cursor_left(&program) && m->location <= address)
        if (!execute(m, &program) || program.overrun)
            return false;
    return true;
}

bool cfi_find_row(struct cfi *cfi, uint64_t address, struct cfi_row *row) {
    struct fde fde;
    if (!find_fde(cfi, address, &fde))
        return false;
    struct machine m = {cfi, &fde.cie, fde.start};
    if (!run(&m, fde.cie.program, address))
        return false;
    m.initial = m.row;
    if (!run(&m, fde.program, address))
        return false;
    *row = m.row;
    row->return_register = fde.cie.return_register;
    row->is_signal_frame = fde.cie.is_signal_frame;
    return row->cfa.kind != RULE_SAME;
}

bool cfi_find_function(struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *size) {
    struct fde fde;
    if (!find_fde(cfi, address, &fde))
        return false;
    *start = fde.start;
    *size = fde.size;
    return true;
}

void cfi_free(struct cfi *cfi) {
    vec_free(&cfi->index);
}
