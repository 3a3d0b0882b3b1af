#include "arch/disassemble.h"

#include "base/alloc.h"

#include <capstone/capstone.h>
#include <ctype.h>
#include <elf.h>
#include <stdio.h>

/* Capstone names all its architectures in one table. Standing in for those that we never open
 * keeps megabytes of them out of the program. */
static cs_err left_out(void) {
    return CS_ERR_ARCH;
}

#define LEAVE_OUT(arch)                                                                            \
    cs_err arch##_global_init(void) __attribute__((alias("left_out")));                            \
    cs_err arch##_option(void) __attribute__((alias("left_out")))

LEAVE_OUT(ARM);
LEAVE_OUT(EVM);
LEAVE_OUT(M680X);
LEAVE_OUT(M68K);
LEAVE_OUT(Mips);
LEAVE_OUT(PPC);
LEAVE_OUT(Sparc);
LEAVE_OUT(SystemZ);
LEAVE_OUT(TMS320C64x);
LEAVE_OUT(XCore);

enum { LONGEST_X86 = 15, ARM64_SIZE = 4 };

struct disassembler {
    int machine;
    bool intel_syntax;
    csh handle;
    cs_insn *decoded;
};

/* The room is for a branch's target, and for "0x" before a number in each operand. */
_Static_assert(sizeof(((struct instruction *)0)->text) >=
                   sizeof(((cs_insn *)0)->mnemonic) + sizeof(((cs_insn *)0)->op_str) + 16 +
                       2 * ARRAY_LEN(((cs_x86 *)0)->operands),
               "Capstone's texts have grown");

/* cs_malloc makes room for the details only if they have been asked for before. */
static cs_err start_capstone(struct disassembler *d) {
    bool is_arm = d->machine == EM_AARCH64;
    cs_err status = is_arm ? cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &d->handle)
                           : cs_open(CS_ARCH_X86, d->machine == EM_X86_64 ? CS_MODE_64 : CS_MODE_32,
                                     &d->handle);
    if (status == CS_ERR_OK)
        status = cs_option(d->handle, CS_OPT_DETAIL, CS_OPT_ON);
    if (status == CS_ERR_OK && !is_arm && !d->intel_syntax)
        status = cs_option(d->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    if (status == CS_ERR_OK && !(d->decoded = cs_malloc(d->handle)))
        status = CS_ERR_MEM;
    return status;
}

struct disassembler *disassembler_open(int machine, bool intel_syntax, struct error *err) {
    if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64) {
        fail(err, 0, NULL, "only x86 and arm64 code can be disassembled");
        return NULL;
    }
    struct disassembler *d = xmalloc(sizeof(*d));
    *d = (struct disassembler){machine, intel_syntax};
    cs_err status = start_capstone(d);
    if (status == CS_ERR_OK)
        return d;
    fail(err, 0,
         status == CS_ERR_ARCH
             ? "this binary knows only its own CPU's code; the static one knows x86 and arm64"
             : NULL,
         "cannot disassemble %s code: %s", machine == EM_AARCH64 ? "arm64" : "x86",
         cs_strerror(status));
    disassembler_close(d);
    return NULL;
}

void disassembler_close(struct disassembler *d) {
    if (d && d->decoded)
        cs_free(d->decoded, 1);
    if (d && d->handle)
        cs_close(&d->handle);
    free(d);
}

/* x86 instructions that are newer than Capstone */

static size_t operand_length(const uint8_t *modrm) {
    int mode = modrm[0] >> 6, base = modrm[0] & 7;
    bool has_index = mode != 3 && base == 4;
    bool is_absolute = mode == 0 && (has_index ? modrm[1] & 7 : base) == 5;
    return 1 + has_index + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

static bool is_one_of(uint8_t byte, const char *bytes) {
    return byte && strchr(bytes, byte);
}

/* Every extension since SSE is laid out alike, so its length is known even if its name is not.
 * Returns 0 for anything else. */
static size_t extension_length(const uint8_t *code, size_t size, bool *is_vector) {
    uint8_t bytes[2 * LONGEST_X86] = {0};
    memcpy(bytes, code, MIN(size, LONGEST_X86));
    const uint8_t *at = bytes + strspn((char *)bytes, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3");
    at += (*at & 0xf0) == 0x40;
    *is_vector = is_one_of(*at, "\xc4\xc5\x62");
    int map = 1;
    if (*is_vector) {
        map = *at == 0xc5 ? 1 : at[1] & 7;
        at += *at == 0xc5 ? 2 : *at == 0xc4 ? 3 : 4;
    } else if (*at++ != 0x0f) {
        return 0;
    } else if (*at == 0x38 || *at == 0x3a) {
        map = *at++ == 0x38 ? 2 : 3;
    }
    uint8_t opcode = *at++;
    if (map != 1 || opcode != 0x77) /* vzeroupper */
        at += operand_length(at);
    at += map == 3 || (map == 1 && is_one_of(opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"));
    return (size_t)(at - bytes) <= MIN(size, LONGEST_X86) ? at - bytes : 0;
}

static void show_bytes(const uint8_t *code, size_t size, struct instruction *out) {
    *out = (struct instruction){size, ".byte  ", .is_unknown = true};
    char *end = out->text + strlen(out->text);
    for (size_t i = 0; i < size; i++)
        end += sprintf(end, i ? ",0x%02x" : "0x%02x", code[i]);
}

/* Text */

static void find_x86_target(const struct disassembler *d, struct instruction *out) {
    const cs_insn *insn = d->decoded;
    const cs_x86 *x86 = &insn->detail->x86;
    bool jumps = cs_insn_group(d->handle, insn, CS_GRP_BRANCH_RELATIVE);
    for (const cs_x86_op *op = x86->operands; op < x86->operands + x86->op_count; op++) {
        if (op->type == X86_OP_MEM && op->mem.base == X86_REG_RIP)
            out->target = insn->address + insn->size + op->mem.disp;
        else if (op->type == X86_OP_IMM && jumps)
            *out = (struct instruction){out->size, .target = op->imm, .is_branch = true};
    }
}

static void find_arm64_target(const struct disassembler *d, struct instruction *out) {
    const cs_insn *insn = d->decoded;
    const cs_arm64 *arm = &insn->detail->arm64;
    out->is_branch = arm->op_count && arm->operands[arm->op_count - 1].type == ARM64_OP_IMM &&
                     (insn->id == ARM64_INS_BL || cs_insn_group(d->handle, insn, CS_GRP_JUMP));
    if (out->is_branch)
        out->target = arm->operands[arm->op_count - 1].imm;
}

/* objdump leaves out the letter for the size where a register or the instruction implies it. */
static bool has_needless_suffix(const struct disassembler *d) {
    const cs_insn *insn = d->decoded;
    const char *name = cs_insn_name(d->handle, insn->id);
    size_t len = strlen(insn->mnemonic);
    if (!name || len != strlen(name) + 1 || !starts_with(insn->mnemonic, name) ||
        !strchr("bwlq", insn->mnemonic[len - 1]))
        return false;
    const cs_x86 *x86 = &insn->detail->x86;
    bool has_register = false, has_memory = false;
    for (const cs_x86_op *op = x86->operands; op < x86->operands + x86->op_count; op++) {
        has_register |= op->type == X86_OP_REG;
        has_memory |= op->type == X86_OP_MEM;
    }
    return has_register || !has_memory || insn->op_str[0] == '*';
}

/* Capstone 4 shows some AVX-512 indexes as vectors, which only a gather or a scatter has. */
static void mend_index(cs_insn *insn) {
    static const char names[][4] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                    "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
    char *address = strpbrk(insn->op_str, "(["), *rest;
    char *index = address ? memmem(address, strcspn(address, ")]"), "mm", 2) : NULL;
    if (!index || strstr(insn->mnemonic, "gather") || strstr(insn->mnemonic, "scatter"))
        return;
    const char *name = names[strtoul(index + 2, &rest, 10) % ARRAY_LEN(names)];
    memmove(mempcpy(index - 1, name, strlen(name)), rest, strlen(rest) + 1);
}

/* Capstone's text, spaced and with numbers as objdump has them. */
static void write_text(const struct disassembler *d, struct instruction *out) {
    const cs_insn *insn = d->decoded;
    bool is_x86 = d->machine != EM_AARCH64;
    int len = (int)strlen(insn->mnemonic) - (is_x86 && !d->intel_syntax && has_needless_suffix(d));
    char *end =
        out->text + sprintf(out->text, insn->op_str[0] ? "%-6.*s " : "%.*s", len, insn->mnemonic);
    const char *last = strrchr(insn->op_str, ' ');
    size_t kept =
        strlen(insn->op_str) - (out->is_branch ? strlen(last ? last + 1 : insn->op_str) : 0);
    for (size_t i = 0; i < kept; i++) {
        const char *at = insn->op_str + i, before = i ? at[-1] : ' ';
        if (is_x86 && !d->intel_syntax && isdigit(*at) &&
            (before == '$' ? !isalnum(at[1]) : !isalnum(before) && at[1] == '('))
            end = stpcpy(end, "0x");
        if (!is_x86 || *at != ' ' || before != ',')
            *end++ = *at;
    }
    *end = '\0';
    if (out->is_branch)
        sprintf(end, "%lx", out->target);
}

void disassemble(struct disassembler *d, const uint8_t *code, size_t size, uint64_t address,
                 struct instruction *out) {
    bool is_vector = false, is_arm = d->machine == EM_AARCH64;
    size_t length = is_arm                    ? MIN(size, ARM64_SIZE)
                    : d->machine == EM_X86_64 ? extension_length(code, size, &is_vector)
                                              : 0;
    const uint8_t *next = code;
    /* Capstone takes some AVX-512 instructions for others of another length. */
    if (!cs_disasm_iter(d->handle, &next, &size, &address, d->decoded) ||
        (is_vector && length && d->decoded->size != length)) {
        show_bytes(code, MAX(length, 1), out);
        return;
    }
    *out = (struct instruction){d->decoded->size};
    (is_arm ? find_arm64_target : find_x86_target)(d, out);
    if (is_vector)
        mend_index(d->decoded);
    write_text(d, out);
}
