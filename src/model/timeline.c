#include "model/timeline.h"

void timeline_init(struct timeline *timeline) {
    *timeline = (struct timeline){.title = "Timeline", .string_ids.arena = &timeline->arena};
    timeline_name(timeline, "");
    vec_push(&timeline->tasks, (struct timeline_task){-1, -1});
    vec_push(&timeline->frames, (struct timeline_frame){0});
}

uint32_t timeline_string(struct timeline *timeline, const char *text, size_t len) {
    struct hashmap_entry *entry = hashmap_entry(&timeline->string_ids, text, len);
    if (!entry->number) {
        vec_push(&timeline->strings, entry->key);
        entry->number = timeline->strings.len;
    }
    return entry->number - 1;
}

uint32_t timeline_stack(struct timeline *timeline, struct timeline_frame frame) {
    struct hashmap_entry *entry = hashmap_entry(&timeline->frame_ids, &frame, sizeof(frame));
    if (!entry->number) {
        entry->number = timeline->frames.len;
        vec_push(&timeline->frames, frame);
    }
    return entry->number;
}

void timeline_note(struct timeline *timeline, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    vec_push_in(&timeline->arena, &timeline->notes, arena_vprintf(&timeline->arena, fmt, args));
    va_end(args);
}

void timeline_free(struct timeline *timeline) {
    vec_free(&timeline->tasks);
    vec_free(&timeline->events);
    vec_free(&timeline->spans);
    vec_free(&timeline->wakeups);
    vec_free(&timeline->frames);
    vec_free(&timeline->strings);
    hashmap_free(&timeline->frame_ids);
    arena_free(&timeline->arena);
}
