#include "lower/lowerer.h"

enum {
    PAGE = 4096,
    LEAST_RING = 16 << 10,
    SLOTS_PER_CPU = 4, /* a task, a soft interrupt, an interrupt and an NMI */
    LEAST_SLOTS = 64,  /* for probes that are preempted while they hold one */
};

static uint64_t power_of_two_from(uint64_t n) {
    uint64_t power = 1;
    while (power < n)
        power *= 2;
    return power;
}

uint32_t scratch_slot_count(const struct object *object) {
    return power_of_two_from(MAX((uint64_t)object->cpu_count * SLOTS_PER_CPU, LEAST_SLOTS));
}

/* The kernel wants whole pages, which can have 64 KB on arm64. */
static struct kernel_map ring_of(const struct assembly *a, const char *name, bool is_needed,
                                 uint64_t size) {
    uint64_t least = MAX(a->compiler->host->page_size, LEAST_RING);
    size = power_of_two_from(MIN(MAX(size, least), 1U << 30));
    return (struct kernel_map){name, BPF_MAP_TYPE_RINGBUF, .max_entries = is_needed ? size : 0};
}

static void size_kernel_maps(const struct assembly *a) {
    struct kernel_map *maps = a->object->kernel_maps.items;
    bool has_packets = false;
    vec_each (action, &a->object->actions)
        has_packets |= action->kind == ACTION_PACKET;
    maps[MAP_GLOBALS] = (struct kernel_map){
        "globals", BPF_MAP_TYPE_ARRAY, 4, align_up(a->globals_size, 8), BPF_F_MMAPABLE, 1};
    /* Faults and exit() alone do not need the large ring, which takes time to allocate. */
    uint64_t wanted =
        MAX(a->object->settings.perf_rb_pages * PAGE, 2 * (uint64_t)a->object->largest_record);
    maps[MAP_RING] = ring_of(a, "records", a->needs_ring, a->events_send ? wanted : 0);
    maps[MAP_OWN_RING] = ring_of(a, "own_records", a->straight_output, 2 * a->straight_output);
    maps[MAP_SCRATCH] =
        (struct kernel_map){"scratch", BPF_MAP_TYPE_ARRAY,
                            4,         align_up(a->scratch_size, 64),
                            0,         a->scratch_size ? scratch_slot_count(a->object) : 0};
    maps[MAP_WORKSPACE] =
        (struct kernel_map){"workspace",       BPF_MAP_TYPE_ARRAY, 4,
                            a->workspace_size, BPF_F_MMAPABLE,     a->workspace_size > 0};
    maps[MAP_PACKETS] = (struct kernel_map){"packets", BPF_MAP_TYPE_PERF_EVENT_ARRAY,         4, 4,
                                            0,         has_packets ? a->object->cpu_count : 0};
}

struct object *lower_script(struct compiler *c, const struct checked_script *script,
                            struct lower_options options) {
    struct object *object = arena_new(c->arena, struct object);
    *object = (struct object){c->settings, .notes = script->notes, .cpu_count = c->host->cpu_count};
    struct assembly a = {c, object, sizeof(struct control), .constants = {.arena = c->arena},
                         .faults = {.arena = c->arena}};
    for (int i = 0; i < FIRST_SCRIPT_MAP; i++)
        vec_push_in(c->arena, &object->kernel_maps, (struct kernel_map){0});
    plan_programs(&a, script);
    plan_maps(&a, script);
    struct lower_options roomy = {true, options.ir_dump};
    vec_each (program, &object->programs)
        if (!lower_program(&a, program, options) && !lower_program(&a, program, roomy))
            compile_error(c, program->points.items[0].span, "move some of its inner loops out",
                          "This probe nests too deeply for the kernel's stack");
    size_kernel_maps(&a);
    return object;
}
