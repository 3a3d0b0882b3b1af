#include "lang/settings.h"

#include "base/text.h"

#include <stdio.h>

enum { HEAD_RELEASE = 99 };

#define PREFIX "BPFTRACE_"

const char *const stack_modes[] = {"bpftrace", "perf", "raw", "build_id", NULL};
static const char *const missing_choices[] = {"error", "warn", "ignore", NULL};
static const char *const unstable_choices[] = {"enable", "warn", "error", NULL};
static const char *const cache_choices[] = {"PER_PID", "PER_PROGRAM", "NONE", "0", "1", NULL};
static const char *const licenses[] = {
    "GPL",          "GPL v2", "GPL and additional rights", "Dual BSD/GPL", "Dual MIT/GPL",
    "Dual MPL/GPL", NULL};

static const struct row {
    const char *name;
    enum { NUMBER, SWITCH, CHOICE, TEXT, RELEASE, FORMER_NUMBER, FORMER_NEGATED, IGNORED } kind;
    size_t offset;
    uint64_t least, most;
    const char *const *choices;
} rows[] = {
// clang-format off
#define AT(field) offsetof(struct settings, field)
#define ROW(field, kind) #field, kind, AT(field)
    {ROW(max_strlen, NUMBER), 1, 32768},
    {ROW(max_map_keys, NUMBER), 1, MAX_MAP_KEYS},
    {ROW(max_probes, NUMBER), 0, UINT64_MAX},
    {ROW(max_bpf_progs, NUMBER), 0, UINT64_MAX},
    {ROW(max_cat_bytes, NUMBER), 0, UINT64_MAX},
    {ROW(perf_rb_pages, NUMBER), 1, 1 << 18},
    {ROW(log_size, NUMBER), 0, UINT64_MAX},
    {ROW(stack_mode, CHOICE), .choices = stack_modes},
    {ROW(missing_probes, CHOICE), .choices = missing_choices},
    {ROW(cache_user_symbols, CHOICE), .choices = cache_choices},
    {ROW(license, CHOICE), .choices = licenses},
    {ROW(unstable_tseries, CHOICE), .choices = unstable_choices},
    {ROW(unstable_dw_ustack, CHOICE), .choices = unstable_choices},
    {ROW(unstable_typeinfo, CHOICE), .choices = unstable_choices},
    {ROW(unstable_import_statement, CHOICE), .choices = unstable_choices},
    {ROW(cpp_demangle, SWITCH)},
    {ROW(print_maps_on_exit, SWITCH)},
    {ROW(show_debug_info, SWITCH)},
    {ROW(escape_strings, SWITCH)},
    {ROW(fast_paths, SWITCH)},
    {ROW(str_trunc_trailer, TEXT)},
    {ROW(compat, RELEASE)},
    {"strlen", FORMER_NUMBER, AT(max_strlen), 1, 32768},
    {"map_keys_max", FORMER_NUMBER, AT(max_map_keys), 1, MAX_MAP_KEYS},
    {"cat_bytes_max", FORMER_NUMBER, AT(max_cat_bytes), 0, UINT64_MAX},
    {"no_cpp_demangle", FORMER_NEGATED, AT(cpp_demangle)},
    {"no_user_symbols", FORMER_NEGATED, AT(user_symbols)},
    {"lazy_symbolication", IGNORED}, {"on_stack_limit", IGNORED}, {"use_blazesym", IGNORED},
    {"symbol_source", IGNORED}, {"max_ast_nodes", IGNORED}, {"max_type_res_iterations", IGNORED},
    {"unstable_macro", IGNORED}, {"unstable_map_decl", IGNORED}, {"unstable_import", IGNORED},
    {"unstable_addr", IGNORED},
    // clang-format on
};

struct settings settings_default(void) {
    return (struct settings){
        .max_strlen = 1024,
        .max_map_keys = 131072,
        .max_probes = 1024,
        .max_bpf_progs = 1024,
        .max_cat_bytes = 10240,
        .perf_rb_pages = 2048,
        .log_size = 1000000,
        .missing_probes = MISSING_BY_BLOCK,
        .cpp_demangle = true,
        .print_maps_on_exit = true,
        .user_symbols = true,
        .escape_strings = true,
        .fast_paths = true,
        .unstable_tseries = UNSTABLE_WARN,
        .unstable_dw_ustack = UNSTABLE_WARN,
        .unstable_typeinfo = UNSTABLE_ERROR,
        .unstable_import_statement = UNSTABLE_ERROR,
        .str_trunc_trailer = "..",
    };
}

static const struct row *find_row(const char *name, size_t len) {
    if (len > strlen(PREFIX) && strncasecmp(name, PREFIX, strlen(PREFIX)) == 0)
        return find_row(name + strlen(PREFIX), len - strlen(PREFIX));
    for (const struct row *row = rows; row < rows + ARRAY_LEN(rows); row++)
        if (strncasecmp(row->name, name, len) == 0 && !row->name[len])
            return row;
    return NULL;
}

static int find_choice(const char *const *choices, const char *text) {
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(choices[i], text) == 0)
            return i;
    return -1;
}

int stack_mode_named(const char *name) {
    return find_choice(stack_modes, name);
}

static bool parse_choice(const struct row *row, const char *text, uint64_t *out,
                         struct error *err) {
    int choice = find_choice(row->choices, text);
    bool is_on;
    if (choice < 0 && row->choices == unstable_choices && parse_bool(text, &is_on))
        choice = is_on ? UNSTABLE_ENABLE : UNSTABLE_ERROR;
    *out = choice;
    if (choice >= 0)
        return true;
    char list[256] = "choose from: ";
    for (const char *const *next = row->choices; *next; next++)
        strcat(strcat(list, *next), next[1] ? ", " : "");
    return fail(err, 0, list, "Invalid value for %s: '%s'", row->name, text);
}

static bool parse_release(const char *text, uint64_t *out, struct error *err) {
    unsigned minor = HEAD_RELEASE;
    int end = 0;
    bool ok =
        streq(text, "head") || (sscanf(text + (text[0] == 'v'), "0.%2u%n", &minor, &end) == 1 &&
                                minor >= 9 && strchr(".", text[end + (text[0] == 'v')]));
    *out = minor;
    return ok || fail(err, 0, "name a release from 0.9 on, such as 0.20, or head",
                      "Invalid value for compat: '%s'", text);
}

static bool set_row(struct settings *settings, const struct row *row, const char *text,
                    struct error *err) {
    uint64_t *number = (uint64_t *)((char *)settings + row->offset);
    bool is_on;
    if (row->kind == IGNORED)
        return true;
    settings->given |= UINT64_C(1) << row->offset / sizeof(uint64_t);
    switch (row->kind) {
    case TEXT:
        settings->str_trunc_trailer = text;
        return true;
    case CHOICE:
        return parse_choice(row, text, number, err);
    case RELEASE:
        return parse_release(text, number, err);
    case SWITCH:
    case FORMER_NEGATED:
        if (!parse_bool(text, &is_on))
            return fail(err, 0, "use true or false", "Invalid value for %s: '%s'", row->name, text);
        *number = is_on == (row->kind == SWITCH);
        return true;
    default:
        return (parse_u64(text, 0, number) && *number >= row->least && *number <= row->most) ||
               fail(err, 0, NULL, "Invalid value for %s: '%s' is not a number from %lu to %lu",
                    row->name, text, row->least, row->most);
    }
}

bool settings_set(struct settings *settings, const char *name, const char *value,
                  struct error *err) {
    const struct row *row = find_row(name, strlen(name));
    if (row)
        return set_row(settings, row, value, err);
    struct suggestion near = {.wanted = name};
    for (row = rows; row->kind < FORMER_NUMBER; row++)
        suggestion_offer(&near, row->name);
    return fail(err, 0, suggestion_advice(&near, NULL), "%s: not a known configuration option",
                name);
}

bool settings_was_given(const struct settings *settings, const char *name) {
    return settings->given >> find_row(name, strlen(name))->offset / sizeof(uint64_t) & 1;
}

bool settings_finish(struct settings *settings, char *const *environment, struct error *err) {
    for (; environment && *environment; environment++) {
        const char *entry = *environment, *equals = strchr(entry, '=');
        const struct row *row =
            equals && starts_with(entry, PREFIX) ? find_row(entry, equals - entry) : NULL;
        if (row && !set_row(settings, row, equals + 1, err))
            return fail(err, 0, err->advice, "%s, from %.*s", err->what, (int)(equals - entry),
                        entry);
    }
    if (settings->compat && !settings_was_given(settings, "max_map_keys"))
        settings->max_map_keys = 4096;
    return true;
}

bool settings_describe(const struct settings *settings, size_t index, struct setting_value *out) {
    const struct row *row = &rows[index];
    if (row->kind >= RELEASE)
        return false;
    *out = (struct setting_value){row->name, SETTING_TEXT, .text = settings->str_trunc_trailer};
    if (row->kind != TEXT)
        out->number = *(const uint64_t *)((const char *)settings + row->offset);
    if (row->kind == CHOICE)
        out->text = row->choices[out->number] ? row->choices[out->number] : "warn";
    else if (row->kind != TEXT)
        out->kind = row->kind == SWITCH ? SETTING_BOOL : SETTING_NUMBER;
    return true;
}

const char *settings_license(const struct settings *settings) {
    return licenses[settings->license];
}
