/* The machine that was profiled, as far as its records tell: it names the frames of samples. */
#pragma once

#include "model/profile.h"
#include "model/sample.h"
#include "sym/processes.h"

#define KERNEL_PATH "[kernel.kallsyms]"

struct machine;

/* `source` is PROCESSES_IN_STEP or PROCESSES_RECORDED. */
struct machine *machine_new(enum processes_source source);
/* Accepts NULL. */
void machine_free(struct machine *machine);
struct processes *machine_processes(struct machine *machine);
/* The kernel is the first of them. */
struct module_set *machine_modules(struct machine *machine);
/* Says which kernel a recording is of; either may be empty. If it is the one that runs here, that
 * names the addresses which the recording does not. */
void machine_expect_kernel(struct machine *machine, const struct build_id *id, const char *release);
/* The address of a symbol in the kernel that runs here, or 0. */
uint64_t machine_kernel_address(struct machine *machine, const char *name);
/* Applies a record that is not a sample. False if it is damaged. */
bool machine_apply(struct machine *machine, const struct perf_event_header *record);

/* Takes over the recorded kernel's vmlinux, which is otherwise sought in the usual places. */
void machine_use_kernel_image(struct machine *machine, struct elf_file *image);
/* The vmlinux that holds an address of the kernel, and that address in it; or NULL. */
struct elf_file *machine_kernel_image(struct machine *machine, uint64_t address,
                                      uint64_t *in_image);
/* Reads a function of the recorded kernel from the running one, if they are the same. */
bool machine_read_kernel(struct machine *machine, uint64_t start, void *out, size_t size,
                         struct error *err);

/* As module_symbol_at, for the kernel too. */
struct module_symbol machine_symbol_at(struct machine *machine, struct module *module,
                                       uint64_t place);

struct named_frame {
    struct location at;
    const char *path; /* of the file or the kernel's module; "[unknown]" if there is none */
    enum frame_kind kind;
    bool is_return_address;
};

struct named_frame machine_name_frame(struct machine *machine, const struct sample *sample,
                                      size_t frame);
/* The name of a sample's thread, or ":TID". Valid until the next call. */
const char *machine_thread_name(struct machine *machine, const struct sample *sample);

enum { MAX_INLINED = 32 };
struct source_frame;
/* As elf_source_frames, for up to MAX_INLINED frames. */
size_t frame_sources(const struct named_frame *frame, struct source_frame *sources);
