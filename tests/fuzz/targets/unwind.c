/* The unwind tables of an ELF file, followed from places all over its code. */
#include "fuzz/fuzz.h"

#include "format/perfdata/records.h"
#include "unwind/table.h"
#include "unwind/unwind.h"

enum { PID = 7, BASE = 0x400000, STACK = 0x7000000, PLACES = 24, STACK_WORDS = 64 };

static void unwind_from(struct processes *processes, uint64_t pc) {
    uint64_t stack[STACK_WORDS], frames[4];
    for (size_t i = 0; i < STACK_WORDS; i++)
        stack[i] = i % 3 ? pc + i : STACK + 8 * (i + 2);
    struct unwind_input input = {PID, .stack = stack, .stack_size = sizeof(stack)};
    for (int i = 0; i < arch_frames.count; i++)
        unwind_set(&input.registers, i, i == arch_frames.pc ? pc : STACK + 8 * i);
    bool cut;
    require(unwind(processes, &input, frames, ARRAY_LEN(frames), &cut) <= ARRAY_LEN(frames));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct processes *processes = processes_new(PROCESSES_RECORDED);
    struct module_id id = {fuzz_file(data, size)};
    struct strbuf record = {0};
    record_put_mapping(&record, &(struct perf_event_attr){0}, PID,
                       (struct mapping){BASE, BASE + size + 1}, &id);
    require(processes_apply(processes, (const struct perf_event_header *)record.data));
    struct module *module = processes_mapping(processes, PID, BASE)->module;
    struct elf_file *elf = module_elf(module);
    struct elf_section code;
    uint64_t start;
    if (elf && elf_section(elf, ".text", &code) && elf_address_to_offset(elf, code.address, &start))
        for (size_t i = 0; i < PLACES; i++) {
            uint64_t place = start + code.bytes.size * i / PLACES;
            struct module_symbol function;
            unwind_function_range(module, place, &function);
            unwind_from(processes, BASE + place);
        }
    strbuf_free(&record);
    processes_free(processes);
    return 0;
}
