#include "analyze/machine.h"

#include "sym/debug_info.h"
#include "sym/kernel.h"
#include "sym/kernel_image.h"
#include "sys/privilege.h"

#include <stdio.h>
#include <sys/utsname.h>

struct machine {
    struct processes *processes;
    struct module *kernel;        /* holds the recorded symbols of its modules too */
    struct symtab kernel_modules; /* the ranges that they take, by path */
    struct kernel_symbols *running;

    /* Whether, and how, the running kernel can stand in for the recorded one. */
    enum { KERNEL_UNCHECKED, KERNEL_SAME, KERNEL_OTHER } kernel_match;
    struct build_id kernel_build;
    char release[65], anchor[32]; /* the anchor is a symbol, whose address shows where it was put */
    uint64_t anchor_address, slide;

    struct elf_file *image; /* its vmlinux, or NULL */
    bool sought_image;
    uint64_t image_shift;

    char unnamed_thread[16];
};

struct machine *machine_new(enum processes_source source) {
    struct machine *machine = xcalloc(1, sizeof(*machine));
    machine->processes = processes_new(source);
    machine->kernel =
        module_set_get(processes_modules(machine->processes), &(struct module_id){KERNEL_PATH});
    machine->running = kernel_symbols_new();
    machine->kernel_match = source == PROCESSES_RECORDED ? KERNEL_UNCHECKED : KERNEL_SAME;
    return machine;
}

void machine_free(struct machine *machine) {
    if (!machine)
        return;
    processes_free(machine->processes);
    symtab_free(&machine->kernel_modules);
    kernel_symbols_free(machine->running);
    elf_close(machine->image);
    free(machine);
}

struct processes *machine_processes(struct machine *machine) {
    return machine->processes;
}

struct module_set *machine_modules(struct machine *machine) {
    return processes_modules(machine->processes);
}

void machine_expect_kernel(struct machine *machine, const struct build_id *id,
                           const char *release) {
    machine->kernel_build = *id;
    if (*release)
        snprintf(machine->release, sizeof(machine->release), "%s", release);
}

uint64_t machine_kernel_address(struct machine *machine, const char *name) {
    return kernel_address_of(machine->running, name);
}

static bool apply_kernel_mapping(struct machine *machine, const struct perf_event_header *record) {
    struct mapping mapping;
    struct module_id id;
    pid_t pid;
    if (!mapping_decode(record, &pid, &mapping, &id))
        return false;
    if (!starts_with(id.path, KERNEL_PATH)) {
        symtab_insert(&machine->kernel_modules, mapping.start, mapping.end - mapping.start,
                      id.path);
        return true;
    }
    snprintf(machine->anchor, sizeof(machine->anchor), "%s", id.path + strlen(KERNEL_PATH));
    machine->anchor_address = mapping.place;
    if (id.build_id.size)
        machine->kernel_build = id.build_id;
    return true;
}

/* Names a BPF program. */
static bool apply_kernel_symbol(struct machine *machine, const struct perf_event_header *record) {
    struct cursor c = record_body(record);
    uint64_t start = cursor_u64(&c);
    uint32_t size = cursor_u32(&c);
    cursor_u32(&c);
    symtab_insert(&machine->kernel->recorded, start, size, cursor_string(&c));
    return !c.overrun;
}

bool machine_apply(struct machine *machine, const struct perf_event_header *record) {
    bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
    if (is_mapping && (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        return apply_kernel_mapping(machine, record);
    if (record->type == PERF_RECORD_KSYMBOL)
        return apply_kernel_symbol(machine, record);
    return processes_apply(machine->processes, record);
}

static void check_kernel(struct machine *machine) {
    struct build_id ours = kernel_build_id();
    struct utsname system;
    uname(&system);
    bool is_same = machine->kernel_build.size ? build_id_equal(&ours, &machine->kernel_build)
                                              : streq(system.release, machine->release);
    machine->kernel_match = is_same ? KERNEL_SAME : KERNEL_OTHER;
    if (machine->kernel_build.size && !ours.size)
        notice("/sys/kernel/notes gives no build id, so this kernel cannot name the recorded one");
    else
        machine->kernel->is_mismatched = !is_same;
    if (is_same && machine->anchor_address) {
        uint64_t now = kernel_address_of(machine->running, machine->anchor);
        machine->slide = now ? now - machine->anchor_address : 0;
    }
}

void machine_use_kernel_image(struct machine *machine, struct elf_file *image) {
    machine->image = image;
}

static void describe_running_kernel(struct machine *machine) {
    struct utsname system;
    uname(&system);
    struct build_id ours = kernel_build_id();
    machine_expect_kernel(machine, &ours, system.release);
}

static void seek_image(struct machine *machine) {
    if (machine->kernel_match == KERNEL_SAME)
        describe_running_kernel(machine);
    if (!machine->image)
        machine->image = kernel_image_find(&machine->kernel_build, machine->release);
    if (!machine->image)
        return;
    const char *anchor = *machine->anchor ? machine->anchor : "_text";
    uint64_t was_at = machine->anchor_address;
    if (!was_at && machine->kernel_match == KERNEL_SAME)
        was_at = kernel_address_of(machine->running, anchor);
    struct elf_symbol symbol;
    if ((!machine->kernel_build.size ||
         build_id_equal(&machine->kernel_build, elf_build_id(machine->image))) &&
        elf_find_symbol(machine->image, anchor, ELF_ANY, &symbol)) {
        machine->image_shift = was_at ? symbol.address - was_at : 0;
        return;
    }
    notice("%s is not the recorded kernel, and was not used", elf_path(machine->image));
    elf_close(machine->image);
    machine->image = NULL;
}

struct elf_file *machine_kernel_image(struct machine *machine, uint64_t address,
                                      uint64_t *in_image) {
    if (machine->kernel_match == KERNEL_UNCHECKED)
        check_kernel(machine);
    if (!machine->sought_image)
        seek_image(machine);
    machine->sought_image = true;
    uint64_t offset;
    *in_image = address + machine->image_shift;
    return machine->image && elf_address_to_offset(machine->image, *in_image, &offset)
               ? machine->image
               : NULL;
}

static struct module_symbol image_symbol(struct machine *machine, uint64_t address) {
    uint64_t in_image;
    struct elf_file *image = machine_kernel_image(machine, address, &in_image);
    struct elf_symbol found;
    if (!image || !elf_symbol_at(image, in_image, &found))
        return (struct module_symbol){0};
    return (struct module_symbol){found.name, found.name, found.address - machine->image_shift,
                                  found.size};
}

static struct module_symbol kernel_symbol(struct machine *machine, uint64_t address) {
    struct module_symbol recorded = module_symbol_at(machine->kernel, address);
    if (recorded.name)
        return recorded;
    if (machine->kernel_match == KERNEL_UNCHECKED)
        check_kernel(machine);
    struct kernel_symbol found;
    /* After a reboot the kernel has moved as a whole, but its modules have not. */
    if (machine->kernel_match != KERNEL_SAME ||
        (machine->slide && symtab_find(&machine->kernel_modules, address)) ||
        !kernel_symbol_at(machine->running, address + machine->slide, &found))
        return image_symbol(machine, address);
    return (struct module_symbol){found.name, found.name, found.address - machine->slide,
                                  found.size};
}

struct module_symbol machine_symbol_at(struct machine *machine, struct module *module,
                                       uint64_t place) {
    return module == machine->kernel ? kernel_symbol(machine, place)
                                     : module_symbol_at(module, place);
}

bool machine_read_kernel(struct machine *machine, uint64_t start, void *out, size_t size,
                         struct error *err) {
    if (machine->kernel_match == KERNEL_UNCHECKED)
        check_kernel(machine);
    if (machine->kernel_match != KERNEL_SAME)
        return fail(err, 0, "name its vmlinux with -k",
                    machine->kernel->is_mismatched ? "it is in another kernel than this"
                                                   : "it is in a kernel that may not be this one");
    const char *advice =
        kernel_is_locked_down() ? LOCKDOWN_ADVICE : "run as root, or name the vmlinux with -k";
    /* A recording says where to read, so what is there must be the function that it names. */
    const char *name = kernel_symbol(machine, start).name;
    struct kernel_symbol now;
    if (!name || !kernel_symbol_at(machine->running, start + machine->slide, &now) ||
        now.address != start + machine->slide || now.size < size || !streq(now.name, name))
        return fail(err, 0, advice, "the running kernel hides it, or has it in another place");
    return kernel_read(now.address, out, size) ||
           fail(err, errno, advice, "the kernel's code cannot be read");
}

struct named_frame machine_name_frame(struct machine *machine, const struct sample *sample,
                                      size_t frame) {
    uint64_t address = sample->frames[frame];
    struct named_frame named = {.is_return_address = sample_frame_is_return_address(sample, frame)};
    if (frame < sample->kernel_frame_count) {
        const struct symbol *module = symtab_find(&machine->kernel_modules, address);
        named.at = (struct location){machine->kernel, address,
                                     kernel_symbol(machine, address - named.is_return_address)};
        named.at.offset = address - named.at.symbol.start;
        named.path = module ? module->name : KERNEL_PATH;
        named.kind = FRAME_KERNEL;
        return named;
    }
    named.at = processes_locate(machine->processes, sample->pid, address, named.is_return_address);
    named.path = named.at.module ? named.at.module->id.path : "[unknown]";
    named.kind = named.at.module && named.at.module->kind == MODULE_JIT ? FRAME_JIT : FRAME_USER;
    return named;
}

const char *machine_thread_name(struct machine *machine, const struct sample *sample) {
    const char *name =
        sample->tid ? processes_thread_name(machine->processes, sample->tid) : "swapper";
    if (name)
        return name;
    snprintf(machine->unnamed_thread, sizeof(machine->unnamed_thread), ":%d", sample->tid);
    return machine->unnamed_thread;
}

size_t frame_sources(const struct named_frame *frame, struct source_frame *sources) {
    struct module *module = frame->at.module;
    uint64_t address;
    if (!module || !module_address(module, frame->at.place - frame->is_return_address, &address))
        return 0;
    return elf_source_frames(module_elf(module), address, sources, MAX_INLINED);
}
