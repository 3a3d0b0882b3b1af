#include "cli/install/candidates.h"

#include "arch/constants.h"
#include "cli/commands.h"
#include "cli/tools/toolbox.h"
#include "perf/event_names.h"
#include "perf/pmu.h"
#include "script/machine.h"
#include "sym/procfs.h"
#include "tracefs/events.h"
#include "tracefs/tracefs.h"

#include <ctype.h>
#include <glob.h>

/* Names come from strangers' programs, and end up on a command line. */
static bool is_plain(const char *text) {
    while (isalnum((unsigned char)*text) || (*text && strchr("_-.:/,=+@", *text)))
        text++;
    return !*text;
}

void candidates_offer(struct candidates *c, const char *text, const char *help) {
    c->seen.arena = &c->arena;
    if (!starts_with(text, c->part) || !is_plain(text + strlen(c->part)) ||
        hashmap_entry(&c->seen, text, strlen(text))->number++)
        return;
    strbuf_printf(&c->lines, "%.*s%s\t", (int)(c->part - c->word), c->word, text);
    for (; help && *help; help++)
        strbuf_putc(&c->lines, isprint((unsigned char)*help) ? *help : '?');
    strbuf_putc(&c->lines, '\n');
}

/* Offers a name only as far as its next colon, so that thousands become a few categories. */
static void offer_next_part(struct candidates *c, const char *text) {
    const char *colon = starts_with(text, c->part) ? strchr(text + strlen(c->part), ':') : NULL;
    candidates_offer(c, colon ? arena_copy(&c->arena, text, colon + 1 - text) : text, NULL);
}

static void offer_tools(struct candidates *c) {
    for (struct tool tool = {0}; tool_next(&tool);)
        candidates_offer(c, tool.name, tool.purpose);
}

void candidates_offer_commands(struct candidates *c, const struct command *const *commands) {
    for (; *commands; commands++)
        candidates_offer(c, (*commands)->name, (*commands)->summary);
}

static void offer_subcommands(struct candidates *c) {
    candidates_offer_commands(c, trowel_command.subcommands);
}

static void offer_peers(struct candidates *c) {
    candidates_offer_commands(c, peer_commands);
}

static void offer_processes(struct candidates *c) {
    int_vec pids = {0};
    struct strbuf name = {0};
    proc_list_processes(&pids);
    vec_each (pid, &pids)
        if (*pid != getpid() && proc_read_name(*pid, &name))
            candidates_offer(c, arena_printf(&c->arena, "%d", *pid), strbuf_text(&name));
    strbuf_free(&name);
    vec_free(&pids);
}

static void offer_system_calls(struct candidates *c) {
    for (int number = 0; number < syscall_limit(); number++)
        if (syscall_name(number))
            candidates_offer(c, syscall_name(number), NULL);
}

static void offer_tracepoints(struct candidates *c) {
    event_name_vec events = {0};
    tracefs_list_events(&c->arena, "*", "*", &events, &(struct error){0});
    vec_each (event, &events)
        offer_next_part(c, arena_printf(&c->arena, "%s:%s", event->category, event->name));
}

static void offer_tracers(struct candidates *c) {
    struct strbuf text = {0};
    tracefs_read("available_tracers", &text, &(struct error){0});
    string_vec names = split_text(&c->arena, strbuf_text(&text), " \n");
    vec_each (name, &names)
        candidates_offer(c, *name, NULL);
    strbuf_free(&text);
}

static void offer_kernel_functions(struct candidates *c) {
    kernel_function_vec all = {0};
    kernel_functions_load(&c->arena, NULL, &all, &(struct error){0});
    vec_each (function, &all)
        candidates_offer(c, function->name, NULL);
}

static void offer_functions(struct candidates *c) {
    if (!c->program) {
        offer_kernel_functions(c);
        return;
    }
    struct error ignored;
    struct user_file file;
    struct elf_file *elf =
        user_file_find(c->program, 0, &file, &ignored) ? elf_open_user_file(&file, &ignored) : NULL;
    size_t count = 0;
    const struct elf_symbol *functions = elf ? elf_functions(elf, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        candidates_offer(c, functions[i].name, NULL);
    elf_close(elf);
    user_file_close(&file);
}

/* Probes */

/* `head` is the provider as typed, with its colon. */
static void offer_probed_files(struct candidates *c, const char *head) {
    glob_t found;
    if (glob(arena_printf(&c->arena, "%s*", c->part + strlen(head)), GLOB_MARK, NULL, &found) != 0)
        return;
    for (char **path = found.gl_pathv; *path; path++)
        candidates_offer(
            c, arena_printf(&c->arena, "%s%s%s", head, *path, ends_with(*path, "/") ? "" : ":"),
            NULL);
    globfree(&found);
}

/* A provider and a file stay as they were typed, since either may be short for something. */
static void offer_point(struct candidates *c, const char *head, const struct point *point) {
    const char *name = point->function, *first = NULL;
    if (point->provider == PROVIDER_TRACEPOINT)
        first = point->target;
    else if (point->provider == PROVIDER_USDT)
        first = point->group;
    else if (provider_in(point->provider, IN_KERNEL_CODE) && strchr(c->part + strlen(head), ':'))
        first = *point->target ? point->target : "vmlinux";
    offer_next_part(
        c, arena_printf(&c->arena, "%s%s%s%s", head, first ? first : "", first ? ":" : "", name));
}

static void offer_matching_points(struct candidates *c, const char *head, const char *pattern) {
    struct machine m;
    struct error ignored;
    point_vec patterns = {0}, points = {0};
    machine_open(&m, &c->arena, (struct machine_options){.is_listing = true});
    point_parse(&c->arena, pattern, true, false, &patterns, &ignored);
    vec_each (each, &patterns)
        m.host.expand(&m.host, each, &points, &ignored);
    vec_each (point, &points)
        offer_point(c, head, point);
    machine_close(&m);
}

/* The provider that `head`, such as "t:", stands for; or PROVIDER_COUNT. */
static enum provider provider_of(struct arena *arena, const char *head) {
    struct error ignored;
    point_vec any = {0};
    if (!point_parse(arena, arena_printf(arena, "%s*", head), true, false, &any, &ignored))
        point_parse(arena, arena_printf(arena, "%sfile:*", head), true, false, &any, &ignored);
    return any.len == 1 ? any.items->provider : PROVIDER_COUNT;
}

static void offer_points(struct candidates *c) {
    const char *colon = strchr(c->part, ':');
    if (!colon)
        return;
    const char *head = arena_copy(&c->arena, c->part, colon + 1 - c->part);
    enum provider provider = provider_of(&c->arena, head);
    if (provider == PROVIDER_COUNT)
        return;
    bool names_file = provider_in(provider, IN_USER_CODE);
    if (names_file && !(colon = strchr(colon + 1, ':'))) {
        offer_probed_files(c, head);
        return;
    }
    head = arena_copy(&c->arena, c->part, colon + 1 - c->part);
    bool has_two_parts = provider_in(provider, IN(TRACEPOINT) | IN(USDT));
    offer_matching_points(c, head,
                          arena_printf(&c->arena, "%s*%s", c->part,
                                       has_two_parts && !strchr(colon + 1, ':') ? ":*" : ""));
}

static void offer_providers(struct candidates *c, unsigned providers) {
    for (enum provider provider = 0; provider < PROVIDER_COUNT; provider++)
        if (provider_in(provider, providers))
            candidates_offer(c,
                             arena_printf(&c->arena, "%s%s", provider_name(provider),
                                          provider_in(provider, IN(BEGIN) | IN(END)) ? "" : ":"),
                             NULL);
    offer_points(c);
}

static void offer_probes(struct candidates *c) {
    offer_providers(c, ~0U);
}

/* A probe may begin at a program's start, or after a comma or a block. */
static void offer_probe_in_program(struct candidates *c) {
    int depth = 0;
    for (const char *at = c->part; *at; at++) {
        depth += (*at == '{') - (*at == '}');
        if (strchr(" \t,{}", *at))
            c->part = at + 1;
    }
    if (depth == 0)
        offer_probes(c);
}

static void offer_events(struct candidates *c) {
    generic_event_vec generic = generic_events(&c->arena);
    vec_each (event, &generic)
        candidates_offer(c, event->name, NULL);
    string_vec named = pmu_list_events(&c->arena);
    vec_each (name, &named)
        candidates_offer(c, *name, NULL);
    offer_tracepoints(c);
    offer_providers(c, IN_KPROBES | IN_USER_CODE);
}

void candidates_for(struct candidates *c, const char *placeholder) {
    static const struct {
        char placeholder[12], left_to_shell[12];
        void (*offer)(struct candidates *c);
    } kinds[] = {
        {"FILE", "files"},
        {"SCRIPT", "files"},
        {"DIR", "folders"},
        {"FOLDER", "folders"},
        {"COMMAND", "commands"},
        {"USER", "users"},
        {"SUBCOMMAND", .offer = offer_subcommands},
        {"PEER", .offer = offer_peers},
        {"TOOL", .offer = offer_tools},
        {"PID", .offer = offer_processes},
        {"SYSCALL", .offer = offer_system_calls},
        {"EVENT", .offer = offer_events},
        {"TRACEPOINT", .offer = offer_tracepoints},
        {"TRACER", .offer = offer_tracers},
        {"FUNCTION", .offer = offer_functions},
        {"PLACE", .offer = offer_functions},
        {"PROBE", .offer = offer_functions},
        {"RANGE", .offer = offer_functions},
        {"POINT", .offer = offer_probes},
        {"PROGRAM", .offer = offer_probe_in_program},
    };
    elf_allow_downloads(false);
    if (islower((unsigned char)*placeholder))
        candidates_offer(c, placeholder, NULL);
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (!streq(kinds[i].placeholder, placeholder))
            continue;
        if (kinds[i].offer)
            kinds[i].offer(c);
        else if (!c->left_to_shell)
            c->left_to_shell = kinds[i].left_to_shell;
    }
}
