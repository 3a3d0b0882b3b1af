#include "arch/code.h"

#include <ctype.h>
#include <elf.h>
#include <stdlib.h>

static bool accept(const char **text, char wanted) {
    *text += strspn(*text, " ");
    bool found = **text == wanted;
    *text += found;
    return found;
}

static size_t word_length(const char *text) {
    size_t len = 0;
    while (isalnum((unsigned char)text[len]) || (text[len] && strchr("_.$", text[len])))
        len++;
    return len;
}

/* Parses a sum of numbers and at most one symbol, which may be empty. */
static bool parse_sum(const char **text, struct operand *out) {
    for (bool first = true;; first = false) {
        bool minus = accept(text, '-');
        bool has_sign = minus || accept(text, '+');
        size_t len = word_length(*text);
        if (!len || (!first && !has_sign))
            return !has_sign;
        if (isdigit((unsigned char)**text)) {
            char *end;
            uint64_t number = strtoull(*text, &end, 0);
            if (end != *text + len)
                return false;
            out->value = (int64_t)((uint64_t)out->value + (minus ? -number : number));
        } else if (minus || out->symbol) {
            return false;
        } else {
            out->symbol = *text;
            out->symbol_len = len;
        }
        *text += len;
    }
}

/* x86-64 */

/* In the order of pt_regs; each row holds the names of one register's parts. */
static const char x86_registers[][5][5] = {
    {"r15", "r15d", "r15w", "r15b"},    {"r14", "r14d", "r14w", "r14b"},
    {"r13", "r13d", "r13w", "r13b"},    {"r12", "r12d", "r12w", "r12b"},
    {"rbp", "ebp", "bp", "bpl"},        {"rbx", "ebx", "bx", "bl", "bh"},
    {"r11", "r11d", "r11w", "r11b"},    {"r10", "r10d", "r10w", "r10b"},
    {"r9", "r9d", "r9w", "r9b"},        {"r8", "r8d", "r8w", "r8b"},
    {"rax", "eax", "ax", "al", "ah"},   {"rcx", "ecx", "cx", "cl", "ch"},
    {"rdx", "edx", "dx", "dl", "dh"},   {"rsi", "esi", "si", "sil"},
    {"rdi", "edi", "di", "dil"},        [16] = {"rip", "eip"},
    [19] = {"rsp", "esp", "sp", "spl"},
};
enum { X86_HIGH_BYTE = 4, X86_IP = 128 };

static bool x86_register(const char **text, int *offset, int *shift) {
    size_t len = word_length(*text);
    for (size_t i = 0; len && len < 5 && i < ARRAY_LEN(x86_registers); i++) {
        for (size_t part = 0; part < 5; part++) {
            const char *name = x86_registers[i][part];
            if (strncmp(name, *text, len) == 0 && !name[len]) {
                *offset = 8 * (int)i;
                *shift = part == X86_HIGH_BYTE ? 8 : 0;
                *text += len;
                return true;
            }
        }
    }
    return false;
}

static bool x86_operand(const char **text, struct operand *out) {
    if (accept(text, '%')) {
        out->kind = OPERAND_REGISTER;
        return x86_register(text, &out->base, &out->shift);
    }
    if (accept(text, '$'))
        return **text && parse_sum(text, out);
    out->kind = OPERAND_MEMORY;
    if (!**text || !parse_sum(text, out))
        return false;
    if (!accept(text, '('))
        return true;
    if (accept(text, '%') && !x86_register(text, &out->base, &out->shift))
        return false;
    out->is_pc_relative = out->base == X86_IP;
    if (accept(text, ',') && !(accept(text, '%') && x86_register(text, &out->index, &out->shift)))
        return false;
    if (accept(text, ',')) {
        if (!**text || !strchr("1248", **text))
            return false;
        out->scale = *(*text)++ - '0';
    }
    return accept(text, ')');
}

static uint64_t x86_stub_slot(const uint8_t *code, size_t size, uint64_t address) {
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    at += code[at] == 0xf2;                                       /* bnd */
    if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
        return 0;
    int32_t displacement; /* of jmp *N(%rip) */
    memcpy(&displacement, code + at + 2, sizeof(displacement));
    return address + at + 6 + displacement;
}

/* arm64 */

static bool arm64_register(const char **text, int *offset) {
    *text += strspn(*text, " ");
    const char *name = *text;
    size_t len = word_length(name);
    char *end = NULL;
    unsigned long number = 31;
    if (len != 2 || !starts_with(name, "sp")) {
        if (len < 2 || !strchr("xw", name[0]) || !isdigit((unsigned char)name[1]))
            return false;
        number = strtoul(name + 1, &end, 10);
        if (end != name + len || number > 30)
            return false;
    }
    *offset = 8 * (int)number;
    *text += len;
    return true;
}

/* What follows the base: ", 96", ", x1" or ", x1, lsl 3". */
static bool arm64_offset(const char **text, struct operand *out) {
    if (!arm64_register(text, &out->index)) {
        accept(text, '#');
        return parse_sum(text, out) && !out->symbol;
    }
    if (!accept(text, ','))
        return true;
    if (!accept(text, 'l') || !accept(text, 's') || !accept(text, 'l'))
        return false;
    accept(text, '#');
    if (**text < '0' || **text > '3')
        return false;
    out->scale = 1 << (*(*text)++ - '0');
    return true;
}

static bool arm64_operand(const char **text, struct operand *out) {
    if (accept(text, '[')) {
        out->kind = OPERAND_MEMORY;
        return arm64_register(text, &out->base) &&
               (!accept(text, ',') || arm64_offset(text, out)) && accept(text, ']');
    }
    if (arm64_register(text, &out->base)) {
        out->kind = OPERAND_REGISTER;
        return true;
    }
    if (streq(*text, "xzr") || streq(*text, "wzr")) {
        *text += 3;
        return true;
    }
    accept(text, '#');
    return **text && parse_sum(text, out) && !out->symbol;
}

static uint64_t arm64_stub_slot(const uint8_t *code, size_t size, uint64_t address) {
    for (size_t at = 0; at + 8 <= size; at += 4) {
        uint32_t adrp, ldr;
        memcpy(&adrp, code + at, 4);
        memcpy(&ldr, code + at + 4, 4);
        if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
            continue;
        int64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
        pages -= (pages & 0x100000) << 1;
        return ((address + at) & ~UINT64_C(4095)) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
    }
    return 0;
}

uint64_t arch_stub_slot(int machine, const uint8_t *code, size_t size, uint64_t address) {
    return machine == EM_X86_64    ? x86_stub_slot(code, size, address)
           : machine == EM_AARCH64 ? arm64_stub_slot(code, size, address)
                                   : 0;
}

bool arch_parse_operand(int machine, const char *text, struct operand *out) {
    *out = (struct operand){.base = NO_REGISTER, .index = NO_REGISTER, .scale = 1};
    bool ok = machine == EM_AARCH64
                  ? arm64_operand(&text, out)
                  : (machine == EM_X86_64 || machine == EM_386) && x86_operand(&text, out);
    return ok && !*text;
}
