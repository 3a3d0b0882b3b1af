#include "unwind/unwind.h"

#include "unwind/expression.h"
#include "unwind/table.h"

struct unwind_registers unwind_from_pt_regs(const void *pt_regs) {
    struct unwind_registers registers = {.known = (UINT64_C(1) << arch_frames.count) - 1};
    for (int i = 0; i < arch_frames.count; i++)
        memcpy(&registers.values[i],
               (const char *)pt_regs + arch_frames.by_dwarf_number[i].pt_regs_offset, 8);
    return registers;
}

struct unwind_registers unwind_from_perf(const uint64_t *values, uint64_t mask) {
    struct unwind_registers registers = {0};
    for (int i = 0; i < arch_frames.count; i++) {
        uint64_t bit = UINT64_C(1) << arch_frames.by_dwarf_number[i].perf_number;
        if (mask & bit)
            unwind_set(&registers, i, values[__builtin_popcountll(mask & (bit - 1))]);
    }
    return registers;
}

uint64_t unwind_perf_mask(void) {
    uint64_t mask = 0;
    for (int i = 0; i < arch_frames.count; i++)
        mask |= UINT64_C(1) << arch_frames.by_dwarf_number[i].perf_number;
    return mask;
}

struct walk {
    struct processes *processes;
    pid_t pid;
    struct stack_copy stack;
    struct unwind_registers registers; /* of the frame that has been reached */
    bool is_interrupted;               /* its pc is exact, rather than a return address */
};

enum step { STEP_CALLER, STEP_END, STEP_LOST };

static bool apply(const struct walk *w, const struct rule *rule, uint64_t cfa, uint64_t *out) {
    switch (rule->kind) {
    case RULE_AT_OFFSET:
        /* An epilogue has popped what lies below sp, though its table seldom says so. */
        if (cfa + rule->offset < w->stack.address)
            return register_read(&w->registers, rule->target, out);
        return stack_read(&w->stack, cfa + rule->offset, out);
    case RULE_IS_OFFSET:
        *out = cfa + rule->offset;
        return true;
    case RULE_IN_REGISTER:
        if (!register_read(&w->registers, rule->source, out))
            return false;
        *out += rule->offset;
        return true;
    case RULE_AT_EXPRESSION:
        return expression_evaluate(rule, &w->registers, &w->stack, cfa, out) &&
               stack_read(&w->stack, *out, out);
    case RULE_IS_EXPRESSION:
        return expression_evaluate(rule, &w->registers, &w->stack, cfa, out);
    default:
        return false;
    }
}

static enum step return_to(struct walk *w, uint64_t address, uint64_t sp) {
    unwind_set(&w->registers, arch_frames.pc, address & arch_frames.code_address_mask);
    unwind_set(&w->registers, arch_frames.sp, sp);
    return address ? STEP_CALLER : STEP_END;
}

static enum step step_by_rules(struct walk *w, const struct unwind_row *row) {
    uint64_t cfa, values[MAX_DWARF_REGISTERS], found = 0, address;
    uint64_t sp = w->registers.values[arch_frames.sp], pc = w->registers.values[arch_frames.pc];
    if (!apply(w, &row->cfa, 0, &cfa))
        return STEP_LOST;
    for (size_t i = 0; i < row->rule_count; i++)
        found |= (uint64_t)apply(w, &row->rules[i], cfa, &values[i]) << i;
    w->registers.values[arch_frames.sp] = cfa;
    for (size_t i = 0; i < row->rule_count; i++) {
        if (found >> i & 1)
            unwind_set(&w->registers, row->rules[i].target, values[i]);
        else
            w->registers.known &= ~(UINT64_C(1) << row->rules[i].target);
    }
    uint64_t caller_sp = w->registers.values[arch_frames.sp];
    if (!register_read(&w->registers, row->return_register, &address) ||
        (!row->is_signal_frame && (caller_sp < sp || (caller_sp == sp && address == pc))))
        return STEP_LOST;
    return return_to(w, address, caller_sp);
}

static enum step step_by_frame_pointer(struct walk *w) {
    uint64_t fp, callers_fp, address;
    if (!register_read(&w->registers, arch_frames.fp, &fp) || fp % 8 ||
        fp < w->registers.values[arch_frames.sp] || !stack_read(&w->stack, fp, &callers_fp) ||
        !stack_read(&w->stack, fp + 8, &address))
        return STEP_LOST;
    unwind_set(&w->registers, arch_frames.fp, callers_fp);
    return return_to(w, address, fp + 16);
}

/* What tables leave out are stubs and system calls, which mostly have no frame of their own. */
static enum step step_over_gap(struct walk *w) {
    uint64_t sp = w->registers.values[arch_frames.sp], address;
    bool is_pushed = arch_frames.link < 0;
    if (w->is_interrupted &&
        (is_pushed ? stack_read(&w->stack, sp, &address)
                   : register_read(&w->registers, arch_frames.link, &address)) &&
        processes_mapping(w->processes, w->pid, address))
        return return_to(w, address, is_pushed ? sp + 8 : sp);
    return step_by_frame_pointer(w);
}

static const struct unwind_row *row_at(const struct walk *w, uint64_t address) {
    const struct mapping *mapping = processes_mapping(w->processes, w->pid, address);
    return mapping ? unwind_row_at(mapping->module, address - mapping->start + mapping->place)
                   : NULL;
}

/* Go's threads and goroutines start with no frame pointer, in functions that never return. */
static bool starts_go_stack(const struct walk *w) {
    uint64_t fp;
    if (!register_read(&w->registers, arch_frames.fp, &fp) || fp)
        return false;
    const char *name =
        processes_locate(w->processes, w->pid, w->registers.values[arch_frames.pc], true)
            .symbol.name;
    return name && (starts_with(name, "runtime.goexit") || starts_with(name, "runtime.mstart"));
}

/* Code without tables, such as arm64's vDSO, may not have stored its return address. If it had made
 * a call since, the link register would point back into it. */
static bool has_caller_in_link(const struct walk *w) {
    uint64_t link, fp, stored = 0;
    if (!w->is_interrupted || arch_frames.link < 0 ||
        !register_read(&w->registers, arch_frames.link, &link))
        return false;
    const struct mapping *own =
        processes_mapping(w->processes, w->pid, w->registers.values[arch_frames.pc]);
    bool is_elsewhere = own && (link < own->start || link >= own->end);
    if (register_read(&w->registers, arch_frames.fp, &fp))
        stack_read(&w->stack, fp + 8, &stored);
    return is_elsewhere && (stored & arch_frames.code_address_mask) != link;
}

static enum step step(struct walk *w, const struct unwind_row *row) {
    if (row->kind == ROW_OUTERMOST || (row->kind == ROW_FRAME_POINTER && starts_go_stack(w)))
        return STEP_END;
    return row->kind == ROW_RULES                          ? step_by_rules(w, row)
           : row->kind == ROW_GAP || has_caller_in_link(w) ? step_over_gap(w)
                                                           : step_by_frame_pointer(w);
}

/* Where the kernel's walk goes on after one of our frames, minding recursion; or 0. */
static size_t place_in_walk(const struct unwind_input *input, const uint64_t *frames,
                            size_t frame) {
    size_t repeats = 0, at = 0;
    for (size_t i = 0; i <= frame; i++)
        repeats += frames[i] == frames[frame];
    for (; at < input->walked_count && repeats; at++)
        repeats -= input->walked[at] == frames[frame];
    return repeats ? 0 : at;
}

/* The walk misses the caller of a function that has no frame, so our last may not be in it. */
static size_t go_on_with_walk(const struct walk *w, const struct unwind_input *input,
                              uint64_t *frames, size_t count, size_t max_frames) {
    size_t at = place_in_walk(input, frames, count - 1);
    if (!at && count > 1)
        at = place_in_walk(input, frames, count - 2);
    if (!at)
        return count;
    for (; at < input->walked_count && count < max_frames; at++) {
        if (!processes_mapping(w->processes, w->pid, input->walked[at] - 1))
            break;
        frames[count++] = input->walked[at];
    }
    return count;
}

size_t unwind(struct processes *processes, const struct unwind_input *input, uint64_t *frames,
              size_t max_frames, bool *cut) {
    struct walk w = {processes,
                     input->pid,
                     {input->stack, input->registers.values[arch_frames.sp], input->stack_size},
                     input->registers,
                     .is_interrupted = true};
    size_t count = 0;
    enum step last = STEP_CALLER;
    while (last == STEP_CALLER && count < max_frames) {
        uint64_t pc = w.registers.values[arch_frames.pc];
        const struct unwind_row *row = row_at(&w, pc - !w.is_interrupted);
        if (!row && count) /* no code is there, so it was no return address */
            break;
        /* A signal handler returns to the first instruction of its trampoline. */
        bool is_exact = w.is_interrupted || row->is_signal_frame;
        frames[count] = pc + (count && is_exact);
        count++;
        if (!row)
            break;
        last = step(&w, row);
        w.is_interrupted = row->is_signal_frame;
    }
    *cut = last != STEP_END;
    return *cut && count ? go_on_with_walk(&w, input, frames, count, max_frames) : count;
}
