#include "out/ftrace/styles.h"

#include "base/escape.h"
#include "base/text.h"
#include "out/ftrace/columns.h"

#include <stdio.h>

#define STYLE(name)                                                                                \
    static void name(struct style_context *context, const struct style *style,                     \
                     const struct trace_event *event, struct strbuf *out)
/* The value of the nth field that the style's row names. */
#define FIELD(n) event_number(&event->data, style->fields[n])

void style_print_formatted(struct style_context *context, const struct style *style,
                           const struct trace_event *event, struct strbuf *out) {
    (void)style;
    event_print(tracing_data_printer(context->data, event->type), &event->data, out);
}

void style_print_raw(struct style_context *context, const struct style *style,
                     const struct trace_event *event, struct strbuf *out) {
    (void)style;
    event_print_fields(tracing_data_printer(context->data, event->type), &event->data, out);
}

/* "COMM:PID [PRIO]", from three fields. The name also serves a task that has none yet. */
static void print_task(struct style_context *context, const struct event_field *const *fields,
                       const struct event_data *data, struct strbuf *out) {
    struct event_data name = event_string(data, fields[0]);
    int32_t pid = (int32_t)event_number(data, fields[1]);
    if (pid && !tracing_data_task_name(context->data, pid))
        tracing_data_name_task(context->data, pid, (const char *)name.bytes, name.size);
    escape_text(out, (const char *)name.bytes, name.size);
    strbuf_putc(out, ':');
    strbuf_i64(out, pid);
    strbuf_add(out, " [", 2);
    strbuf_i64(out, (int32_t)event_number(data, fields[2]));
    strbuf_putc(out, ']');
}

STYLE(print_sched_switch) {
    static const char letters[] = "SDTtZXxW"; /* trace-cmd keeps those of Linux before 4.14 */
    print_task(context, style->fields, &event->data, out);
    uint64_t state = FIELD(6) % 256;
    if (!state)
        strbuf_add(out, " R", 2);
    for (char between = ' '; state; state &= state - 1, between = '|')
        strbuf_add(out, (char[]){between, letters[__builtin_ctzll(state)]}, 2);
    strbuf_add(out, " ==> ", 5);
    print_task(context, style->fields + 3, &event->data, out);
}

STYLE(print_wakeup) {
    print_task(context, style->fields, &event->data, out);
    if (style->fields[4])
        strbuf_printf(out, " success=%ld", FIELD(4));
    strbuf_add(out, " CPU:", 5);
    column_number(out, FIELD(3), 3, '0');
}

/* A function is one deeper than the last function on this CPU that had its caller's name. */
static size_t guess_depth(struct style_context *context, size_t source, uint64_t caller,
                          uint64_t function) {
    enum { MAX_DEPTH = 256 };
    struct arena *arena = &context->data->arena;
    while (context->callers.len <= source)
        vec_push_in(arena, &context->callers, (caller_vec){0});
    caller_vec *stack = &context->callers.items[source];
    size_t depth = 0;
    while (depth < stack->len && stack->items[depth] != caller)
        depth++;
    if (depth == stack->len || depth == MAX_DEPTH)
        depth = 0;
    while (stack->len < depth + 2)
        vec_push_in(arena, stack, 0);
    stack->items[depth] = caller;
    stack->items[depth + 1] = function;
    return depth;
}

STYLE(print_function) {
    const struct print_env *env = &context->data->env;
    struct address_name function, caller;
    if (!context->without_indent && env->find_symbol(env->context, FIELD(0), &function) &&
        env->find_symbol(env->context, FIELD(1), &caller))
        strbuf_repeat(out, ' ',
                      3 * guess_depth(context, event->source_index, caller.start, function.start));
    print_address(env, FIELD(0), context->with_offsets, out);
    if (context->with_parents) {
        strbuf_puts(out, " <-- ");
        print_address(env, FIELD(1), context->with_offsets, out);
    }
}

STYLE(print_kernel_stack) {
    const struct print_env *env = &context->data->env;
    strbuf_puts(out, "<stack trace >");
    uint64_t frames[MAX_STACK_FRAMES];
    (void)style;
    for (size_t i = 0, count = stack_frames(context->data, event, frames); i < count; i++) {
        uint64_t address = frames[i];
        struct address_name symbol;
        bool found = env->find_symbol(env->context, address, &symbol);
        strbuf_puts(out, "\n=> ");
        if (found) {
            escape_text(out, symbol.name, strlen(symbol.name));
            strbuf_add(out, " (", 2);
        }
        strbuf_hex(out, address);
        strbuf_add(out, ")", found);
    }
}

STYLE(print_allocation) {
    size_t start = out->len;
    strbuf_putc(out, '(');
    if (print_address(&context->data->env, FIELD(0), true, out))
        strbuf_add(out, ") ", 2);
    else
        strbuf_truncate(out, start);
    style_print_formatted(context, style, event, out);
}

static void print_timer_function(const struct print_env *env, uint64_t address,
                                 struct strbuf *out) {
    struct address_name symbol;
    strbuf_puts(out, " function=");
    if (!env->find_symbol(env->context, address, &symbol)) {
        strbuf_printf(out, "0x%08lx", address);
        return;
    }
    escape_text(out, symbol.name, strlen(symbol.name));
    strbuf_puts(out, "/0x");
    strbuf_hex(out, address - symbol.start);
}

static void print_labelled(struct strbuf *out, const char *label, uint64_t n) {
    strbuf_puts(out, label);
    (ends_with(label, "0x") ? strbuf_hex : strbuf_u64)(out, n);
}

STYLE(print_timer_start) {
    print_labelled(out, "hrtimer=0x", FIELD(0));
    print_timer_function(&context->data->env, FIELD(1), out);
    print_labelled(out, " expires=", FIELD(2));
    print_labelled(out, " softexpires=", FIELD(3));
}

STYLE(print_timer_expiry) {
    print_labelled(out, "hrtimer=0x", FIELD(0));
    print_labelled(out, " now=", FIELD(2));
    print_timer_function(&context->data->env, FIELD(1), out);
}

STYLE(print_tlb_flush) {
    static const char reasons[][21] = {"flush on task switch", "remote shootdown",
                                       "local shootdown", "local mm shootdown"};
    (void)context;
    strbuf_printf(out, "pages=%ld reason=%s (%ld)", FIELD(0),
                  FIELD(1) < ARRAY_LEN(reasons) ? reasons[FIELD(1)] : "", FIELD(1));
}

STYLE(print_futex) {
    /* The operation, then a letter for each argument that it uses after the address. */
    static const struct {
        char name[16], arguments[5];
    } operations[] = {
        {"WAIT", "xt"},
        {"WAKE", "v"},
        {"FD", "v"},
        {"REQUEUE", "vna"},
        {"CMP_REQUEUE", "vna3"},
        {"WAKE_OP", "vna3"},
        {"LOCK_PI", "t"},
        {"UNLOCK_PI", ""},
        {"TRYLOCK_PI", ""},
        {"WAIT_BITSET", "xt3"},
        {"WAKE_BITSET", "v3"},
        {"WAIT_REQUEUE_PI", "xta3"},
        {"CMP_REQUEUE_PI", "vna3"},
    };
    enum { PRIVATE = 128, REALTIME = 256 };
    uint32_t op = FIELD(1), command = op & ~(PRIVATE | REALTIME);
    if (command >= ARRAY_LEN(operations)) {
        style_print_formatted(context, style, event, out);
        return;
    }
    strbuf_printf(out, "op=FUTEX_%s%s%s uaddr=0x%08lx", operations[command].name,
                  op & PRIVATE ? "|FUTEX_PRIVATE_FLAG" : "",
                  op & REALTIME ? "|FUTEX_CLOCK_REALTIME" : "", FIELD(0));
    for (const char *letter = operations[command].arguments; *letter; letter++) {
        if (*letter == 'v' || *letter == 'x')
            strbuf_printf(out, *letter == 'v' ? " val=%lu" : " val=0x%08lx", FIELD(2));
        else if (*letter == 't' || *letter == 'n')
            strbuf_printf(out, *letter == 'n' ? " val2=%lu" : " utime=0x%08lx", FIELD(3));
        else
            strbuf_printf(out, *letter == 'a' ? " uaddr2=0x%08lx" : " val3=0x%08lx",
                          FIELD(*letter == 'a' ? 4 : 5));
    }
}

static const struct {
    char category[9], name[24];
    char fields[80]; /* one that may be absent ends in a question mark */
    style_printer *print;
} styles[] = {
    {"sched", "sched_switch",
     "prev_comm prev_pid prev_prio next_comm next_pid next_prio prev_state", print_sched_switch},
    {"sched", "sched_wakeup*", "comm pid prio target_cpu success?", print_wakeup},
    {"ftrace", "function", "ip parent_ip", print_function},
    {"ftrace", "kernel_stack", "caller", print_kernel_stack},
    {"kmem", "k*", "call_site", print_allocation},
    {"timer", "hrtimer_start", "hrtimer function expires softexpires", print_timer_start},
    {"timer", "hrtimer_expire_entry", "hrtimer function now", print_timer_expiry},
    {"tlb", "tlb_flush", "pages reason", print_tlb_flush},
    {"syscalls", "sys_enter_futex", "uaddr op val utime uaddr2 val3", print_futex},
};

static bool find_fields(const struct event_format *format, const char *names, struct style *style) {
    for (size_t i = 0; *names; i++) {
        char name[32];
        size_t len = strcspn(names, " ?");
        snprintf(name, sizeof(name), "%.*s", (int)len, names);
        style->fields[i] = event_format_field(format, name);
        if (!style->fields[i] && names[len] != '?')
            return false;
        names += len + strspn(names + len, " ?");
    }
    return true;
}

struct style style_for(const struct event_type *type) {
    for (size_t i = 0; i < ARRAY_LEN(styles); i++) {
        struct style style = {styles[i].print, .uses_history = styles[i].print == print_function};
        if (streq(type->category, styles[i].category) &&
            wildcard_match(styles[i].name, type->name) &&
            find_fields(type->format, styles[i].fields, &style))
            return style;
    }
    return (struct style){style_print_formatted};
}
