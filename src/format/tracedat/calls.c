#include "format/tracedat/calls.h"

enum { MAX_DEPTH = 255, TASKS_KEPT = 256, MAX_FRAMES = 1 << 20 };

typedef VEC(struct call_frame) frame_vec; /* by depth */

struct graph_format {
    const struct event_type *type;
    const struct event_field *function, *depth, *start, *end, *result;
};

struct task_key {
    const char *instance;
    int32_t pid;
    uint32_t cpu; /* every CPU's idle task has pid 0 */
};

struct calls {
    struct graph_format entry, exit;
    struct hashmap stacks;
    size_t frames; /* that all stacks have room for */
    bool has_said_limit;
    struct hashmap root_depths; /* of the tasks that are inside a stray call */
};

struct calls *calls_new(void) {
    return xcalloc(1, sizeof(struct calls));
}

/* Keeps the table small when tasks come and go. */
static void forget_tasks(struct calls *calls, bool only_idle) {
    struct hashmap kept = {0};
    hashmap_each (entry, &calls->stacks) {
        frame_vec *stack = entry->value;
        if (only_idle && stack->len) {
            hashmap_entry(&kept, entry->key, entry->key_len)->value = stack;
        } else {
            calls->frames -= stack->cap;
            vec_free(stack);
            free(stack);
        }
    }
    hashmap_free(&calls->stacks);
    calls->stacks = kept;
}

void calls_free(struct calls *calls) {
    forget_tasks(calls, false);
    hashmap_free(&calls->root_depths);
    free(calls);
}

static bool is_of_format(struct graph_format *known, const struct event_type *type,
                         const char *name) {
    if (!known->type && type->name[0] == name[0] && streq(type->name, name)) {
        const struct event_format *f = type->format;
        *known = (struct graph_format){type,
                                       event_format_field(f, "func"),
                                       event_format_field(f, "depth"),
                                       event_format_field(f, "calltime"),
                                       event_format_field(f, "rettime"),
                                       event_format_field(f, "retval")};
    }
    return type == known->type;
}

static bool decode(struct calls *calls, const struct trace_event *event, struct graph_step *step) {
    if (!event || !event->type)
        return false;
    bool is_entry = is_of_format(&calls->entry, event->type, "funcgraph_entry");
    if (!is_entry && !is_of_format(&calls->exit, event->type, "funcgraph_exit"))
        return false;
    const struct graph_format *format = is_entry ? &calls->entry : &calls->exit;
    const struct event_data *data = &event->data;
    int64_t depth = (int64_t)event_number(data, format->depth);
    *step = (struct graph_step){
        .kind = is_entry ? STEP_OPEN : STEP_CLOSE,
        .event = event,
        .function = event_number(data, format->function),
        .duration = event_number(data, format->end) - event_number(data, format->start),
        .result = event_number(data, format->result),
        .depth = MIN(MAX(depth, 0), MAX_DEPTH),
        .has_result = format->result,
    };
    return true;
}

bool calls_draw(struct calls *calls, struct merge *merge, const struct trace_event *event,
                step_handler *handler, void *context) {
    struct graph_step step, next;
    if (!decode(calls, event, &step))
        return false;
    if (step.kind == STEP_OPEN && decode(calls, merge_peek(merge), &next) &&
        next.kind == STEP_CLOSE && next.function == step.function &&
        next.event->pid == event->pid && !next.event->lost) {
        merge_skip_peeked(merge);
        step = next;
        step.kind = STEP_LEAF;
        step.event = event;
    }
    handler(context, &step);
    return true;
}

static struct task_key task_of(const struct trace_event *event) {
    return (struct task_key){event->source->instance, event->pid,
                             event->pid ? 0 : event->source->cpu};
}

static bool could_be_root(const struct hashmap *roots, const struct print_env *env,
                          uint64_t function) {
    struct address_name symbol;
    return !env->find_symbol(env->context, function, &symbol) ||
           hashmap_find(roots, symbol.name, strlen(symbol.name));
}

bool calls_is_stray(struct calls *calls, const struct hashmap *roots, const struct print_env *env,
                    const struct trace_event *event) {
    if (event->lost) { /* a root's entry may be among the lost */
        hashmap_free(&calls->root_depths);
        return false;
    }
    struct graph_step step;
    if (!decode(calls, event, &step))
        return false;
    struct task_key key = task_of(event);
    const struct hashmap_entry *known = hashmap_find(&calls->root_depths, &key, sizeof(key));
    uint64_t root_depth = known ? known->number : 0;
    if (step.kind == STEP_OPEN && step.depth <= root_depth) {
        root_depth = could_be_root(roots, env, step.function) ? step.depth : MAX_DEPTH + 1;
        if (root_depth)
            hashmap_entry(&calls->root_depths, &key, sizeof(key))->number = root_depth;
    }
    if (known && (!root_depth || (step.kind == STEP_CLOSE && !step.depth)))
        hashmap_remove(&calls->root_depths, &key, sizeof(key));
    return step.depth < root_depth;
}

static void forget_open_calls(struct calls *calls) {
    if (!calls->has_said_limit)
        notice("the graph is past the limit of 1,048,576 unfinished calls: some calls will lack "
               "their callers");
    calls->has_said_limit = true;
    forget_tasks(calls, false);
}

static frame_vec *stack_of(struct calls *calls, const struct trace_event *event) {
    if (calls->frames > MAX_FRAMES)
        forget_open_calls(calls);
    struct task_key key = task_of(event);
    frame_vec *stack = hashmap_get(&calls->stacks, &key, sizeof(key));
    if (stack)
        return stack;
    size_t count = calls->stacks.len;
    if (count >= TASKS_KEPT && (count & (count - 1)) == 0)
        forget_tasks(calls, true);
    stack = xcalloc(1, sizeof(*stack));
    hashmap_entry(&calls->stacks, &key, sizeof(key))->value = stack;
    return stack;
}

/* Follows one step. For an exit, returns the stack, with the finished frame just past its end. The
 * kernel's depth is trusted over ours, so lost events spoil only the calls that they belong to. */
static frame_vec *follow(struct calls *calls, const struct graph_step *step) {
    frame_vec *stack = stack_of(calls, step->event);
    calls->frames -= stack->cap;
    while (stack->len <= step->depth)
        vec_push(stack, (struct call_frame){0});
    calls->frames += stack->cap;
    struct call_frame *frame = &stack->items[step->depth];
    if (step->kind == STEP_OPEN) {
        *frame = (struct call_frame){step->function, .entry = *step->event};
        stack->len = step->depth + 1;
        return NULL;
    }
    if (frame->function && frame->function != step->function)
        *frame = (struct call_frame){0};
    stack->len = step->depth;
    if (stack->len)
        vec_last(stack).time_in_callees += step->duration;
    return stack;
}

bool calls_draw_slow(struct calls *calls, const struct trace_event *event, uint64_t least,
                     step_handler *handler, void *context) {
    struct graph_step step;
    if (!decode(calls, event, &step))
        return false;
    frame_vec *stack = follow(calls, &step);
    if (!stack || step.duration < least)
        return true;
    vec_each (caller, stack) { /* each will take longer still */
        if (caller->function && !caller->shown)
            handler(context, &(struct graph_step){STEP_OPEN, &caller->entry, caller->function,
                                                  .depth = caller - stack->items});
        caller->shown = true;
    }
    const struct call_frame *frame = &stack->items[stack->len];
    if (frame->function && !frame->shown) {
        step.kind = STEP_LEAF;
        step.event = &frame->entry;
    }
    handler(context, &step);
    return true;
}

bool calls_complete(struct calls *calls, const struct trace_event *event, struct call *out) {
    struct graph_step step;
    frame_vec *stack = decode(calls, event, &step) ? follow(calls, &step) : NULL;
    if (!stack)
        return false;
    uint64_t in_callees = MIN(stack->items[stack->len].time_in_callees, step.duration);
    *out = (struct call){event->pid,   step.function, step.duration, step.duration - in_callees,
                         stack->items, stack->len};
    return true;
}

void calls_each_unfinished(const struct calls *calls, step_handler *handler, void *context) {
    hashmap_each (entry, &calls->stacks) {
        const frame_vec *stack = entry->value;
        for (size_t depth = stack->len; depth-- > 0;) {
            const struct call_frame *frame = &stack->items[depth];
            if (frame->function)
                handler(context, &(struct graph_step){STEP_OPEN, &frame->entry, frame->function,
                                                      .depth = depth});
        }
    }
}

/* A stack is as long as its record, whatever the format says. */
size_t stack_frames(const struct tracing_data *data, const struct trace_event *event,
                    uint64_t frames[MAX_STACK_FRAMES]) {
    const struct event_field *field = event_format_field(event->type->format, "caller");
    size_t size = data->env.long_size, count = 0;
    uint64_t end_mark = UINT64_MAX >> (64 - 8 * size);
    for (; field && count < MAX_STACK_FRAMES; count++) {
        frames[count] = event_number_at(&event->data, field->offset + count * size, size);
        if (!frames[count] || frames[count] == end_mark)
            break;
    }
    return count;
}
