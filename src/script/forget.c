/* A long run must not remember every process that there has been: only those that a map still
 * holds an address of. */
#include "script/session.h"

enum { LEAST_GROWTH = 256 };

static bool has_user_address(const struct type *type) {
    for (size_t i = 0; type && type_has_fields(type) && i < type->size; i++)
        if (has_user_address(type->fields[i].type))
            return true;
    return type && (type->kind == TYPE_USTACK || type->kind == TYPE_USYM);
}

static void keep_owners(struct processes *processes, const struct type *type, const uint8_t *data) {
    struct stack_header stack;
    uint64_t symbol[2];
    if (!has_user_address(type))
        return;
    if (type->kind == TYPE_USTACK) {
        memcpy(&stack, data, sizeof(stack));
        processes_keep(processes, (pid_t)stack.pid);
    } else if (type->kind == TYPE_USYM) {
        memcpy(symbol, data, sizeof(symbol));
        processes_keep(processes, (pid_t)symbol[1]);
    } else {
        for (size_t i = 0; i < type->size; i++)
            keep_owners(processes, type->fields[i].type, data + type_field_offset(type, i));
    }
}

static void keep_for_map(struct session *s, const struct map_layout *map) {
    struct snapshot elements;
    if (!store_read(&s->kernel, map, false, &elements, s->err))
        session_fail(s);
    for (size_t i = 0; i < elements.count; i++) {
        keep_owners(s->decoder.processes, map->key, snapshot_key(&elements, i));
        keep_owners(s->decoder.processes, map->value, snapshot_value(&elements, i));
    }
    snapshot_free(&elements);
}

/* The maps are read only once the list has grown by a share of itself, so the cost is in step. */
void forget_ended_processes(void *session) {
    struct session *s = session;
    struct processes *processes = s->decoder.processes;
    if (processes_count(processes) < s->kept_tasks + s->kept_tasks / 4 + LEAST_GROWTH)
        return;
    vec_each (map, &s->object->maps)
        if (has_user_address((*map)->key) || has_user_address((*map)->value))
            keep_for_map(s, *map);
    processes_forget_ended(processes);
    s->kept_tasks = processes_count(processes);
}
