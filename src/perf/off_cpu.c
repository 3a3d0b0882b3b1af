#include "perf/off_cpu.h"

#include "sym/procfs.h"
#include "unwind/unwind.h"

#include <sys/uio.h>

enum { BLOCKED_STACK_SIZE = 256 * 1024, MAX_KERNEL_FRAMES = 64 };

struct wait {
    struct sample sample;
    uint64_t frames[];
};

void waits_begin(struct waits *waits, const struct sample *leaving) {
    size_t size = leaving->frame_count * sizeof(*leaving->frames);
    struct wait *wait = xmalloc(sizeof(*wait) + size);
    wait->sample = *leaving;
    wait->sample.frames = memcpy(wait->frames, leaving->frames, size);
    struct hashmap_entry *entry =
        hashmap_entry(&waits->by_thread, &leaving->tid, sizeof(leaving->tid));
    free(entry->value); /* its return was lost, which is counted with the lost samples */
    entry->value = wait;
}

/* The kernel lists a blocked thread's frames as "[<0>] name+0x1c/0x40". */
static size_t read_kernel_frames(struct machine *machine, int32_t tid, uint64_t *frames) {
    struct strbuf text = {0};
    size_t count = 0;
    char *rest = proc_read_file(tid, "stack", &text) ? text.data : NULL;
    for (char *line; count < MAX_KERNEL_FRAMES && (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *name = strsep(&line, "+");
        uint64_t start = line ? machine_kernel_address(machine, name) : 0;
        if (start)
            frames[count++] = start + strtoull(line, NULL, 16);
    }
    strbuf_free(&text);
    return count;
}

/* The last two numbers of /proc/TID/syscall are sp and pc; a running thread has none. */
static bool read_registers(int32_t tid, struct unwind_registers *registers) {
    struct strbuf text = {0};
    char *pc = proc_read_file(tid, "syscall", &text) ? strrchr(strbuf_text(&text), ' ') : NULL;
    char *sp = pc ? memrchr(text.data, ' ', pc - text.data) : NULL;
    if (sp) {
        unwind_set(registers, arch_frames.pc, strtoull(pc, NULL, 16));
        unwind_set(registers, arch_frames.sp, strtoull(sp, NULL, 16));
    }
    strbuf_free(&text);
    return sp && registers->values[arch_frames.pc];
}

void waits_begin_blocked(struct waits *waits, struct machine *machine, struct sample sample) {
    struct unwind_input input = {sample.pid};
    if (!read_registers(sample.tid, &input.registers))
        return;
    struct iovec ours = {xmalloc(BLOCKED_STACK_SIZE), BLOCKED_STACK_SIZE};
    struct iovec theirs = {(void *)input.registers.values[arch_frames.sp], BLOCKED_STACK_SIZE};
    ssize_t got = process_vm_readv(sample.tid, &ours, 1, &theirs, 1, 0);
    input.stack = ours.iov_base;
    input.stack_size = MAX(got, 0);

    uint64_t frames[MAX_SAMPLE_FRAMES];
    size_t kernel = sample.kernel_frame_count = read_kernel_frames(machine, sample.tid, frames);
    sample.frame_count = kernel + unwind(machine_processes(machine), &input, frames + kernel,
                                         MAX_SAMPLE_FRAMES - kernel, &sample.is_cut);
    sample.frames = frames;
    sample.ip = frames[0];
    sample.in_kernel = kernel > 0;
    sample.has_stack = true;
    waits_begin(waits, &sample);
    free(ours.iov_base);
}

static void finish(struct wait *wait, uint64_t time, sample_handler *take, void *context) {
    if (wait && take && time > wait->sample.time) {
        wait->sample.period = time - wait->sample.time;
        wait->sample.time = time;
        take(context, &wait->sample);
    }
    free(wait);
}

void waits_end(struct waits *waits, int32_t tid, uint64_t time, sample_handler *take,
               void *context) {
    finish(hashmap_remove(&waits->by_thread, &tid, sizeof(tid)), time, take, context);
}

void waits_end_all(struct waits *waits, uint64_t time, sample_handler *take, void *context) {
    hashmap_each (entry, &waits->by_thread)
        finish(entry->value, time, take, context);
    hashmap_free(&waits->by_thread);
}
