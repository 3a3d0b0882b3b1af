/* Scripts and their C declarations, from text to bytecode, for a machine that has every probe. */
#include "fuzz/fuzz.h"

#include "lang/reformat.h"
#include "script/compile.h"

static struct arena arena;

/* "Did you mean" would otherwise spend most of the time on the kernel's 100,000 names. */
__typeof__(kernel_btf_each_name) __wrap_kernel_btf_each_name;
void __wrap_kernel_btf_each_name(struct kernel_btf *btf, const char *module, enum btf_names kind,
                                 name_visitor *visit, void *context) {
    (void)btf;
    (void)module;
    (void)kind;
    visit(context, "task_struct");
}

static bool import(struct host *host, const struct source *importer, const char *name,
                   source_vec *out, struct error *err) {
    static const char text[] = "macro imported(x) { x + 1 }";
    (void)host;
    (void)importer;
    vec_push_in(&arena, out, (struct source){name, text, strlen(text)});
    return ends_with(name, ".bt") || fail(err, ENOENT, NULL, "Cannot import %s", name);
}

static bool expand(struct host *host, const struct point *pattern, point_vec *out,
                   struct error *err) {
    (void)host;
    (void)err;
    vec_push_in(&arena, out, *pattern);
    if (point_has_wildcard(pattern)) {
        vec_push_in(&arena, out, *pattern);
        vec_last(out).function = "other";
        point_set_name(&arena, &vec_last(out));
    }
    return true;
}

static bool describe(struct host *host, struct point *point, struct error *err) {
    static const struct argument arguments[] = {
        {"ret", "long ret", .type_text = "long", .offset = 8, .size = 8, .is_signed = true},
        {"pid", "pid_t pid", .type_text = "pid_t", .offset = 16, .size = 4},
        {"comm", "char comm[16]", .type_text = "char", .offset = 20, .size = 16, .count = 16},
        {"filename", "const char *filename", .type_text = "const char *", .offset = 40, .size = 8},
        {"name", "char[] name", .type_text = "char", .where = ARGUMENT_DATA_LOC, .size = 4},
        {"gone", "int gone", .type_text = "int", .where = ARGUMENT_MISSING},
    };
    (void)err;
    for (size_t i = 0; !point->is_described && i < ARRAY_LEN(arguments); i++)
        vec_push_in(&arena, &point->arguments, arguments[i]);
    point->result = kernel_btf_type(host->btf, BTF_TYPEDEFS, "int");
    point->is_described = true;
    return true;
}

static bool number_of(struct host *host, const char *name, uint64_t *out, struct error *err) {
    (void)host;
    *out = strlen(name) << 12;
    return *out || fail(err, ENOENT, NULL, "no name");
}

static bool user_symbol(struct host *host, const struct point *point, const char *name,
                        struct user_symbol *out, struct error *err) {
    *out = (struct user_symbol){.size = strlen(name), .is_relative = point->is_optional};
    return number_of(host, name, &out->address, err);
}

static const struct ctype *user_type(struct host *host, const struct point *point,
                                     enum ctype_kind tag, const char *name) {
    (void)host;
    (void)point;
    (void)tag;
    (void)name;
    return NULL;
}

static bool may_call(struct host *host, const struct point *point, const struct btf_symbol *kfunc) {
    (void)host;
    (void)kfunc;
    return !point->is_optional;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct host host = {import,    expand,    describe, number_of,     user_symbol,
                               user_type, number_of, may_call, .cpu_count = 2};
    static const char *positional[] = {"12", "text"};
    static char *environment[] = {NULL};
    if (!host.btf)
        host.btf = kernel_btf_new("/sys/kernel/btf/vmlinux");
    struct compile_options options = {.positional = {positional, ARRAY_LEN(positional)},
                                      .environment = environment,
                                      .unsafe = true};
    struct source source = {"fuzz.bt", arena_copy(&arena, data, size), size};
    struct compilation c;
    compilation_start(&c, &arena, &host, &options);
    if (compile_parse(&c, &source)) {
        reformat_script(&source, &c.dump, &(struct error){0});
        if (compile_expand(&c) && compile_check(&c))
            compile_lower(&c, size % 2);
    }
    compilation_free(&c);
    arena_free(&arena);
    return 0;
}
