/* Symbols and stacks. */
#include "script/decode.h"

#include "model/profile.h"
#include "sym/debug_info.h"
#include "sym/demangle.h"
#include "unwind/unwind.h"

enum { MAX_FRAMES = 1024, MAX_INLINED = 16, MAX_WAITING = 4096 };

/* Stands in a stack's ticket once it is redeemed, if the frames do not reach the thread's start. */
#define CUT_TICKET UINT64_MAX

struct place {
    const char *function, *file; /* or NULL */
    uint64_t offset;
    struct location location;
};

static const char *readable_name(struct decoder *d, const struct module_symbol *symbol) {
    if (!symbol->name || !symbol->mangled || streq(symbol->name, symbol->mangled))
        return symbol->name;
    if (!d->object->settings.cpp_demangle)
        return symbol->mangled;
    struct hashmap_entry *entry =
        hashmap_entry(&d->cache, symbol->mangled, strlen(symbol->mangled));
    if (!entry->value)
        entry->value = demangle(symbol->mangled, true);
    return entry->value ? entry->value : symbol->name;
}

static struct place locate(struct decoder *d, bool is_kernel, uint32_t pid, uint64_t address,
                           bool is_return_address) {
    struct kernel_symbol symbol;
    if (is_kernel)
        return kernel_symbol_at(d->kernel, address - is_return_address, &symbol)
                   ? (struct place){symbol.name, NULL, address - symbol.address}
                   : (struct place){0};
    if (!d->processes || !d->object->settings.user_symbols)
        return (struct place){0};
    struct location at = processes_locate(d->processes, (pid_t)pid, address, is_return_address);
    return (struct place){readable_name(d, &at.symbol), at.module ? at.module->id.path : NULL,
                          at.offset, at};
}

struct datum decode_symbol(struct decoder *d, const struct type *type, const uint64_t *words) {
    struct place place = locate(d, type->kind == TYPE_KSYM, words[1], words[0], false);
    return text_datum(place.function ? place.function : arena_printf(&d->arena, "0x%lx", words[0]),
                      TEXT_NAME);
}

typedef VEC(struct datum) datum_vec;

static void add_frame(struct decoder *d, datum_vec *frames, const char *text,
                      const char *function) {
    struct datum frame = text_datum(text, TEXT_NAME);
    frame.label = function;
    vec_push_in(&d->arena, frames, frame);
}

/* Adds the calls that were inlined at a place, and returns "@file:line" for the place itself. */
static const char *add_inlined_frames(struct decoder *d, datum_vec *frames,
                                      const struct place *place, bool is_return_address) {
    struct source_frame sources[MAX_INLINED];
    struct module *module = place->location.module;
    uint64_t address;
    if (!d->object->settings.show_debug_info || !module || !module_elf(module) ||
        !module_address(module, place->location.place, &address))
        return "";
    size_t count =
        elf_source_frames(module_elf(module), address - is_return_address, sources, MAX_INLINED);
    for (size_t i = 0; i < count; i++) {
        const char *line = sources[i].file
                               ? arena_printf(&d->arena, "@%s:%d", sources[i].file, sources[i].line)
                               : "";
        if (i + 1 == count)
            return line;
        add_frame(d, frames,
                  arena_printf(&d->arena, "[inlined] %s%s",
                               sources[i].function ? sources[i].function : "?", line),
                  sources[i].function);
    }
    return "";
}

static void add_named_frame(struct decoder *d, datum_vec *frames, const struct type *type,
                            uint32_t pid, uint64_t address, bool is_return_address) {
    struct arena *arena = &d->arena;
    bool is_kernel = type->kind == TYPE_KSTACK;
    struct place place = locate(d, is_kernel, pid, address, is_return_address);
    const char *line = add_inlined_frames(d, frames, &place, is_return_address);
    const char *text = place.function
                           ? arena_printf(arena, "%s+%lu%s", place.function, place.offset, line)
                           : arena_printf(arena, "0x%lx", address);
    if (type->stack_mode == STACK_PERF)
        text = is_kernel ? arena_printf(arena, "%lx %s", address, text)
                         : arena_printf(arena, "%lx %s (%s)", address, text,
                                        place.file ? place.file : "[unknown]");
    add_frame(d, frames, text, place.function);
}

static const char *build_id_frame(struct arena *arena, const uint8_t *data) {
    struct bpf_stack_build_id frame;
    memcpy(&frame, data, sizeof(frame));
    struct build_id id = {BPF_BUILD_ID_SIZE};
    char text[BUILD_ID_TEXT];
    memcpy(id.bytes, frame.build_id, BPF_BUILD_ID_SIZE);
    return frame.status == BPF_STACK_BUILD_ID_VALID
               ? arena_printf(arena, "%s 0x%llx", build_id_text(&id, text), frame.offset)
               : arena_printf(arena, "0x%llx", frame.ip);
}

struct datum decode_stack(struct decoder *d, const struct type *type, const uint8_t *data) {
    struct stack_header header;
    memcpy(&header, data, sizeof(header));
    datum_vec frames = {0};
    for (size_t i = 0; i < MIN(header.size / type_frame_size(type), type->size); i++) {
        const uint8_t *frame = data + sizeof(header) + i * type_frame_size(type);
        uint64_t address;
        memcpy(&address, frame, sizeof(address));
        if (type->stack_mode < STACK_RAW) {
            add_named_frame(d, &frames, type, header.pid, address, i > 0);
            continue;
        }
        const char *text = type->stack_mode == STACK_RAW ? arena_printf(&d->arena, "%lx", address)
                                                         : build_id_frame(&d->arena, frame);
        add_frame(d, &frames, text, text);
    }
    if (header.ticket == CUT_TICKET && type->stack_mode < STACK_RAW)
        add_frame(d, &frames, CUT_STACK_LABEL, CUT_STACK_LABEL);
    enum stack_indent indent = type->stack_mode == STACK_BPFTRACE ? INDENT_SPACES
                               : type->stack_mode == STACK_PERF   ? INDENT_TAB
                                                                  : INDENT_NONE;
    return (struct datum){DATUM_STACK, .indent = indent, .is_kernel = type->kind == TYPE_KSTACK,
                          .size = frames.len, .items = frames.items};
}

struct waiting_copy {
    size_t size;
    struct stack_copy copy;
};

/* A copy waits for its value, which has the kernel's own walk to go on with where the copy ends. */
void take_stack_copy(struct decoder *d, const struct stack_copy *copy, size_t size) {
    if (d->unwound.len >= MAX_WAITING) { /* their values were lost */
        hashmap_each (entry, &d->unwound)
            free(entry->value);
        hashmap_free(&d->unwound);
    }
    struct waiting_copy *waiting = xmalloc(offsetof(struct waiting_copy, copy) + size);
    waiting->size = size - sizeof(*copy);
    memcpy((char *)waiting + offsetof(struct waiting_copy, copy), copy, size);
    hashmap_put_u64(&d->unwound, copy->ticket, waiting);
}

static void redeem_ticket(struct decoder *d, const struct type *type, struct stack_header *header) {
    struct waiting_copy *waiting =
        hashmap_remove(&d->unwound, &header->ticket, sizeof(header->ticket));
    uint64_t *frames = (uint64_t *)(header + 1), unwound[MAX_FRAMES];
    header->ticket = CUT_TICKET;
    d->stacks_unwound++;
    if (!waiting) {
        d->stacks_cut++;
        return;
    }
    struct unwind_input input = {(pid_t)waiting->copy.pid,
                                 unwind_from_pt_regs(waiting->copy.registers),
                                 waiting->copy.stack,
                                 waiting->size,
                                 frames,
                                 header->size / 8};
    bool cut;
    size_t count = unwind(d->processes, &input, unwound, type->size, &cut);
    memset(frames, 0, 8 * (size_t)type->size);
    memcpy(frames, unwound, header->size = 8 * count);
    cut &= count < type->size; /* the script asked for no more */
    header->ticket = cut ? CUT_TICKET : 0;
    d->stacks_cut += cut;
    free(waiting);
}

void redeem_tickets(struct decoder *d, const struct type *type, uint8_t *data) {
    for (size_t i = 0; type_has_fields(type) && i < type->size; i++)
        redeem_tickets(d, type->fields[i].type, data + type_field_offset(type, i));
    if (type->kind == TYPE_USTACK && ((struct stack_header *)data)->ticket)
        redeem_ticket(d, type, (struct stack_header *)data);
}
