#include "cli/install/commands.h"

#include "base/escape.h"
#include "base/text.h"
#include "cli/install/checks.h"
#include "sys/output.h"

#include <bpf/libbpf.h>

// clang-format off
#define EACH_CHECK(X)                                                                              \
    X(kernel) X(privileges) X(container) X(lockdown) X(bpf) X(btf) X(tracepoints) X(kprobes)       \
    X(uprobes) X(tracers) X(sampling) X(counters) X(symbols) X(fanotify) X(leftovers)
// clang-format on
#define CHECK_ROW(name) {#name, check_##name},
#define CHECK_WORD(name) #name " "

static const struct check {
    char name[12];
    void (*run)(struct findings *f);
} checks[] = {EACH_CHECK(CHECK_ROW)};

void finding_add(struct findings *f, enum verdict verdict, const char *fix, const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    vec_push_in(&f->arena, &f->list,
                (struct finding){verdict, arena_vprintf(&f->arena, fmt, args),
                                 fix && *fix ? arena_strdup(&f->arena, fix) : NULL});
    va_end(args);
}

static void put_line(struct strbuf *out, const char *verdict, const char *name, const char *lead,
                     const char *text) {
    strbuf_printf(out, "%-5s %-12s %s", verdict, name, lead);
    escape_controls(out, text, strlen(text));
    strbuf_putc(out, '\n');
}

/* Prints a check's findings, and tells whether all were good. */
static bool run_check(const struct check *check, struct output *out) {
    static const char verdicts[][5] = {"ok", "note", "no"};
    struct findings f = {0};
    bool all_good = true;
    check->run(&f);
    vec_each (finding, &f.list) {
        put_line(&out->buf, verdicts[finding->verdict], check->name, "", finding->text);
        if (finding->fix)
            put_line(&out->buf, "", "", "fix: ", finding->fix);
        all_good &= finding->verdict == VERDICT_OK;
    }
    arena_free(&f.arena);
    output_flush(out);
    return all_good;
}

static const struct check *find_check(const char *name, struct error *err) {
    struct suggestion near = {.wanted = name};
    for (size_t i = 0; i < ARRAY_LEN(checks); i++) {
        if (streq(checks[i].name, name))
            return &checks[i];
        suggestion_offer(&near, checks[i].name);
    }
    fail(err, 0, suggestion_advice(&near, "`trowel doctor` runs them all"),
         "there is no check called '%s'", name);
    return NULL;
}

static int run(struct arguments *args, struct error *err) {
    if (option_next(args, err) == OPTION_ERROR)
        return 1;
    vec_each (name, &args->operands)
        if (!find_check(*name, err))
            return 1;
    libbpf_set_print(NULL);
    struct output out = output_stdout();
    bool all_good = true;
    vec_each (name, &args->operands)
        all_good &= run_check(find_check(*name, err), &out);
    for (size_t i = 0; !args->operands.len && i < ARRAY_LEN(checks); i++)
        run_check(&checks[i], &out);
    return !(output_close(&out, err) && all_good);
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Say what works on this machine, and the fix for what does not.",
    .usage = "[CHECK...]",
    .details = "It changes nothing. If checks are named, the status is 1 unless all say ok.",
    .completes = EACH_CHECK(CHECK_WORD),
    .run = run,
};
