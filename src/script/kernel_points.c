/* Finds the points in the kernel that a pattern matches, and their arguments. */
#include "script/machine.h"

#include "base/text.h"
#include "sys/file.h"
#include "tracefs/events.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>

bool load_kernel_functions(struct machine *m, struct error *err) {
    if (!m->has_functions)
        m->has_functions =
            kernel_functions_load(m->arena, m->options.traceable_functions, &m->functions, err);
    return m->has_functions;
}

static bool match_functions(struct machine *m, const struct point *pattern,
                            kernel_function_vec *found, struct error *err) {
    if (!load_kernel_functions(m, err))
        return false;
    kernel_functions_match(m->arena, &m->functions, pattern->target[0] ? pattern->target : NULL,
                           pattern->function, found);
    if (!found->len)
        kernel_functions_no_match(&m->functions, pattern->function, err);
    m->nothing_matched = !found->len;
    return found->len > 0;
}

void explain_missing_function(struct machine *m, const struct point *point, struct error *err) {
    kernel_function_vec found = {0};
    struct error reason;
    if (point->function[0] && !match_functions(m, point, &found, &reason) && m->nothing_matched)
        *err = reason;
}

bool expand_kernel_function(struct machine *m, const struct point *pattern, point_vec *out,
                            struct error *err) {
    if (!m->options.traceable_functions &&
        access("/sys/bus/event_source/devices/kprobe", F_OK) != 0)
        return fail(err, 0, "use a tracepoint, or a kernel that is built with CONFIG_KPROBE_EVENTS",
                    "This kernel has no kprobes");
    if (pattern->address && !m->options.unsafe)
        return fail(err, 0, "run with --unsafe to allow it", "A kprobe on an address is unsafe");
    /* The list of functions takes long to read. One plain name is left for the kernel to judge. */
    if (pattern->address || (!pattern->is_optional && !m->options.is_listing &&
                             !m->options.traceable_functions && !pattern->target[0])) {
        vec_push_in(m->arena, out, *pattern);
        if (pattern->address)
            vec_last(out).shown_function = pattern->name + strlen(pattern->provider_name) + 1;
        return true;
    }
    kernel_function_vec found = {0};
    if (!match_functions(m, pattern, &found, err))
        return false;
    vec_each (function, &found) {
        const char *module = function->module ? function->module : "vmlinux";
        add_match(m, pattern, pattern->target[0] ? module : "", function->name, out);
    }
    return true;
}

bool expand_tracepoint(struct machine *m, const struct point *pattern, point_vec *out,
                       struct error *err) {
    event_name_vec events = {0};
    if (!tracefs_list_events(m->arena, pattern->target, pattern->function, &events, err))
        return false;
    vec_each (event, &events)
        add_match(m, pattern, event->category, event->name, out);
    if (!events.len)
        tracefs_no_such_event(pattern->target, pattern->function, err);
    m->nothing_matched = !events.len;
    return events.len > 0;
}

/* A search through the names in BTF that begin with `prefix`. */
struct search {
    struct machine *machine;
    const struct point *pattern;
    point_vec *out;
    const char *prefix, *module;
    enum btf_names kind;
    struct suggestion near;
};

static bool add_if_in_btf(struct search *s, const char *module, const char *name) {
    struct machine *m = s->machine;
    const char *full = arena_printf(m->arena, "%s%s", s->prefix, name);
    struct btf_symbol symbol;
    if (!(s->kind == BTF_TYPEDEFS ? kernel_btf_typedef : kernel_btf_function)(m->host.btf, module,
                                                                              full, &symbol))
        return false;
    bool is_iterator = s->pattern->provider == PROVIDER_ITER;
    if (is_iterator &&
        !kernel_btf_type(m->host.btf, BTF_STRUCTS, arena_printf(m->arena, "bpf_iter__%s", name)))
        return false;
    if (!streq(symbol.module, "vmlinux"))
        kernel_btf_prefer_module(m->host.btf, symbol.module);
    add_match(m, s->pattern, is_iterator ? "" : symbol.module, arena_strdup(m->arena, name), s->out)
        ->btf_id = symbol.id;
    return true;
}

static bool visit_name(void *context, const char *name) {
    struct search *s = context;
    if (!starts_with(name, s->prefix))
        return true;
    name += strlen(s->prefix);
    if (wildcard_match(s->pattern->function, name))
        add_if_in_btf(s, s->module, name);
    else if (!strchr(s->pattern->function, '*'))
        suggestion_offer(&s->near, name);
    return true;
}

static bool visit_module(void *context, const char *module) {
    struct search *s = context;
    s->module = arena_strdup(s->machine->arena, module);
    if (!s->pattern->target[0] || wildcard_match(s->pattern->target, module))
        kernel_btf_each_name(s->machine->host.btf, module, s->kind, visit_name, s);
    return true;
}

/* Adds the functions of one loaded BPF program that match. */
static void match_bpf_program(struct machine *m, const struct point *pattern, uint32_t id,
                              point_vec *out) {
    struct bpf_func_info functions[256];
    struct bpf_prog_info info = {.nr_func_info = ARRAY_LEN(functions),
                                 .func_info_rec_size = sizeof(functions[0]),
                                 .func_info = (uintptr_t)functions};
    uint32_t size = sizeof(info);
    int fd = bpf_prog_get_fd_by_id(id);
    struct btf *btf = fd >= 0 && bpf_obj_get_info_by_fd(fd, &info, &size) == 0 && info.btf_id
                          ? btf__load_from_kernel_by_id(info.btf_id)
                          : NULL;
    for (size_t i = 0; btf && i < MIN(info.nr_func_info, ARRAY_LEN(functions)); i++) {
        const char *name =
            btf__name_by_offset(btf, btf__type_by_id(btf, functions[i].type_id)->name_off);
        if (!wildcard_match(pattern->function, name))
            continue;
        struct point *point = add_match(m, pattern, arena_printf(m->arena, "bpf:%u", id),
                                        arena_strdup(m->arena, name), out);
        point->btf_id = functions[i].type_id;
        point->program_id = id;
    }
    btf__free(btf);
    close_if_open(fd);
}

static bool expand_bpf_programs(struct machine *m, const struct point *pattern, point_vec *out,
                                struct error *err) {
    size_t before = out->len;
    for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;)
        if (!pattern->address || pattern->address == id)
            match_bpf_program(m, pattern, id, out);
    m->nothing_matched = true;
    return out->len > before || fail(err, 0, "-l 'fentry:bpf:*' lists them",
                                     "No loaded BPF program has a function %s", pattern->function);
}

bool expand_btf_point(struct machine *m, const struct point *pattern, point_vec *out,
                      struct error *err) {
    bool is_hook = provider_in(pattern->provider, IN_FUNCTION_HOOKS),
         is_raw = pattern->provider == PROVIDER_RAWTRACEPOINT;
    if (is_hook && streq(pattern->target, "bpf"))
        return expand_bpf_programs(m, pattern, out, err);
    if (!kernel_btf_open(m->host.btf, err))
        return false;
    struct search s = {m,
                       pattern,
                       out,
                       is_hook  ? ""
                       : is_raw ? "btf_trace_"
                                : "bpf_iter_",
                       .kind = is_raw ? BTF_TYPEDEFS : BTF_FUNCTIONS,
                       .near = {pattern->function}};
    size_t before = out->len;
    kernel_function_vec traceable = {0};
    if (is_hook && point_has_wildcard(pattern)) {
        if (!match_functions(m, pattern, &traceable, err))
            return false;
        vec_each (function, &traceable)
            add_if_in_btf(&s, function->module ? function->module : "vmlinux", function->name);
    } else if (point_has_wildcard(pattern) ||
               !add_if_in_btf(&s, pattern->target[0] ? pattern->target : NULL, pattern->function)) {
        kernel_btf_each_module(m->host.btf, visit_module, &s);
    }
    m->nothing_matched = true;
    return out->len > before ||
           fail(err, 0, suggestion_advice(&s.near, "-l lists the probes that there are"),
                "Nothing in the kernel's BTF matches %s", pattern->name);
}

static bool describe_tracepoint(struct machine *m, struct point *point, struct error *err) {
    const struct event_format *format =
        tracefs_event_format(m->arena, point->target, point->function, err);
    for (size_t i = 0; format && i < format->field_count; i++) {
        const struct event_field *field = &format->fields[i];
        struct argument argument = {field->name,
                                    field->declaration,
                                    .type_text = field->type,
                                    .offset = field->offset,
                                    .size = field->size,
                                    .count = field->array_len,
                                    .is_signed = field->is_signed};
        if (field->kind == FIELD_DATA_LOC || field->kind == FIELD_REL_LOC)
            argument.where = field->kind == FIELD_DATA_LOC ? ARGUMENT_DATA_LOC : ARGUMENT_REL_LOC;
        else if (!field->size)
            argument.where = ARGUMENT_MISSING;
        /* Newer kernels add copies of a system call's strings, which BPF programs are not given. */
        bool is_copy = argument.where == ARGUMENT_DATA_LOC && streq(point->target, "syscalls");
        if (!field->is_common && !is_copy)
            vec_push_in(m->arena, &point->arguments, argument);
    }
    return format != NULL;
}

void add_typed_argument(struct machine *m, struct point *point, struct argument argument) {
    struct strbuf text = {0};
    ctype_spell(&text, argument.type);
    argument.declaration = arena_printf(m->arena, "%s %s", strbuf_text(&text), argument.name);
    argument.size = ctype_size(argument.type);
    vec_push_in(m->arena, &point->arguments, argument);
    strbuf_free(&text);
}

/* Each parameter takes whole words of the context. The first `skipped` are not there. */
static void add_parameters(struct machine *m, struct point *point, const struct ctype *function,
                           size_t skipped) {
    size_t count;
    const struct ctype_member *parameters = ctype_members(function, &count);
    for (size_t i = skipped; i < count; i++) {
        add_typed_argument(m, point,
                           (struct argument){parameters[i].name, .type = parameters[i].type,
                                             .offset = point->result_offset});
        point->result_offset += (int64_t)align_up(ctype_size(parameters[i].type), 8);
    }
    point->result = function->target;
}

bool describe_kernel_point(struct machine *m, struct point *point, struct error *err) {
    struct btf_symbol symbol;
    bool is_raw = point->provider == PROVIDER_RAWTRACEPOINT;
    if (point->provider == PROVIDER_TRACEPOINT)
        return describe_tracepoint(m, point, err);
    if (!is_raw && !provider_in(point->provider, IN_FUNCTION_HOOKS))
        return true;
    /* Only the function that calls a tracepoint's probes has the names of its parameters. */
    const char *name =
        is_raw ? arena_printf(m->arena, "__probestub_%s", point->function) : point->function;
    bool found = !point->program_id &&
                 kernel_btf_function(m->host.btf, is_raw ? NULL : point->target, name, &symbol);
    if (!found &&
        !(is_raw &&
          kernel_btf_function(m->host.btf, NULL,
                              arena_printf(m->arena, "__traceiter_%s", point->function), &symbol)))
        return fail(err, 0, is_raw ? "use arg0 and so on" : NULL,
                    "The kernel's BTF does not name the arguments of %s", point->name);
    add_parameters(m, point, symbol.type, is_raw);
    return true;
}
