#include "script/compile.h"

#include "base/escape.h"
#include "lang/parser.h"

void compilation_start(struct compilation *c, struct arena *arena, struct host *host,
                       const struct compile_options *options) {
    *c = (struct compilation){{.arena = arena,
                               .host = host,
                               .options = options,
                               .cdecl = cdecl_new(host->btf),
                               .settings = settings_default(),
                               .messages = &c->messages,
                               .warned = {.arena = arena}}};
}

static void dump_probe(struct compilation *c, const char *name, const struct node *predicate,
                       const struct node *body) {
    escape_controls(&c->dump, name, strlen(name));
    strbuf_putc(&c->dump, '\n');
    node_dump(predicate, 1, c->compiler.arena, &c->dump);
    node_dump(body, 1, c->compiler.arena, &c->dump);
}

bool compile_parse(struct compilation *c, const struct source *source) {
    if (setjmp(c->compiler.on_error))
        return false;
    c->tree = parse_script(&c->compiler, source);
    if (c->dumps & DUMP_TREE)
        vec_each (probe, &c->tree->probes)
            dump_probe(c, probe->points.items[0].text, probe->predicate, probe->body);
    return true;
}

bool compile_expand(struct compilation *c) {
    if (setjmp(c->compiler.on_error))
        return false;
    c->variants = expand_probes(&c->compiler, c->tree);
    return true;
}

bool compile_check(struct compilation *c) {
    if (setjmp(c->compiler.on_error))
        return false;
    c->script = check_script(&c->compiler, c->tree, c->variants, builtin_rows);
    if (c->dumps & DUMP_TYPES)
        vec_each (variant, &c->variants)
            dump_probe(c, (*variant)->points.items[0].name, (*variant)->predicate,
                       (*variant)->body);
    return true;
}

bool compile_lower(struct compilation *c, bool roomy) {
    if (setjmp(c->compiler.on_error))
        return false;
    c->object = lower_script(&c->compiler, c->script,
                             (struct lower_options){roomy, c->dumps & DUMP_IR ? &c->dump : NULL});
    for (size_t i = 0; c->dumps & DUMP_CODE && i < c->object->programs.len; i++) {
        const struct program *program = &c->object->programs.items[i];
        const char *name = program->points.items[0].name;
        escape_controls(&c->dump, name, strlen(name));
        strbuf_puts(&c->dump, ":\n");
        bytecode_dump(&program->code, &c->dump);
    }
    return true;
}

void compilation_free(struct compilation *c) {
    cdecl_free(c->compiler.cdecl);
    arena_free(&c->compiler.transient);
    strbuf_free(&c->messages);
    strbuf_free(&c->dump);
}
