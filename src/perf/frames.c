#include "perf/frames.h"

#include "unwind/unwind.h"

static bool is_context(uint64_t entry) {
    return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

static bool is_user_context(uint64_t entry) {
    return entry == (uint64_t)PERF_CONTEXT_USER || entry == (uint64_t)PERF_CONTEXT_GUEST_USER;
}

static size_t copy_addresses(const uint64_t *chain, size_t size, uint64_t *frames, size_t count) {
    for (size_t i = 0; i < size && count < MAX_SAMPLE_FRAMES; i++)
        if (!is_context(chain[i]))
            frames[count++] = chain[i];
    return count;
}

/* A thread that is ending or in exec has no stack in user space, so nothing is missing from it. */
static bool has_user_stack(const struct raw_sample *raw, bool has_memory, struct machine *machine) {
    const struct sample *sample = &raw->sample;
    if (raw->stack.size || !sample->in_kernel)
        return true;
    for (size_t i = 0; has_memory && i < sample->kernel_frame_count; i++) {
        const char *name = machine_name_frame(machine, sample, i).at.symbol.name;
        if (name && strstr(name, "execve"))
            return false;
    }
    return has_memory;
}

void sample_fill_frames(struct raw_sample *raw, const struct perf_event_attr *attr,
                        struct machine *machine, uint64_t frames[MAX_SAMPLE_FRAMES]) {
    struct sample *sample = &raw->sample;
    sample->frames = frames;
    size_t user_start = 0;
    bool has_contexts = raw->chain_size && is_context(raw->chain[0]);
    while (user_start < raw->chain_size && (has_contexts || sample->in_kernel) &&
           !is_user_context(raw->chain[user_start]))
        user_start++;
    size_t count = sample->kernel_frame_count = copy_addresses(raw->chain, user_start, frames, 0);
    const uint64_t *walked = raw->chain + user_start;
    size_t walked_size = raw->chain_size - user_start;

    if (machine && raw->register_abi == PERF_SAMPLE_REGS_ABI_64 &&
        attr->sample_type & PERF_SAMPLE_STACK_USER) {
        struct unwind_input input = {
            sample->pid,     unwind_from_perf(raw->registers, attr->sample_regs_user),
            raw->stack.data, raw->stack.size,
            walked,          walked_size};
        if (has_user_stack(raw, walked_size > 0, machine))
            count += unwind(machine_processes(machine), &input, frames + count,
                            MAX_SAMPLE_FRAMES - count, &sample->is_cut);
    } else {
        count = copy_addresses(walked, walked_size, frames, count);
        sample->is_cut = walked_size > 2 && is_user_context(walked[walked_size - 1]);
    }
    if (!count) {
        frames[count++] = sample->ip;
        sample->kernel_frame_count = sample->in_kernel;
    }
    sample->frame_count = count;
}
