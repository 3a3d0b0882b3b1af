#include "probe/request.h"

#include "base/text.h"
#include "lang/point.h"

#include <ctype.h>

#define FORMS                                                                                      \
    "write it as [NAME=]FUNCTION[@SOURCE][:LINE|+OFFSET|%return|;PATTERN], SOURCE:LINE or "        \
    "sdt_PROVIDER:NAME"

enum { LONGEST_CHOSEN_NAME = 52 }; /* the kernel takes 63, and we may add an ending */

static bool is_word_character(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

bool is_identifier(const char *name) {
    size_t len = 0;
    while (is_word_character(name[len]))
        len++;
    return len && !name[len] && !isdigit((unsigned char)name[0]);
}

const char *to_identifier(struct arena *arena, const char *name, size_t limit) {
    char *text = arena_alloc(arena, limit + 1);
    size_t len = 0;
    if (!*name || isdigit((unsigned char)*name))
        text[len++] = '_';
    for (; *name && len < limit; name++)
        if (!starts_with(name, "::"))
            text[len++] = is_word_character(*name) ? *name : '_';
    return text;
}

/* The length up to the first of `stops` that no quotes, brackets or backslash protect. A C++ name's
 * `::` is no stop either. */
static size_t span_until(const char *text, const char *stops) {
    size_t len = 0;
    bool quoted = false;
    for (int depth = 0; text[len]; len++) {
        if ((text[len] == '\\' && text[len + 1]) || starts_with(text + len, "::"))
            len++;
        else if (text[len] == '"')
            quoted = !quoted;
        else if (!quoted && !depth && strchr(stops, text[len]))
            break;
        else if (!quoted)
            depth = MAX(0, depth + (text[len] == '(') - (text[len] == ')'));
    }
    return len;
}

static const char *take_name(struct arena *arena, const char **text, const char *stops) {
    const char *end = *text + span_until(*text, stops);
    char *name = arena_alloc(arena, end - *text + 1), *next = name;
    for (; *text < end; ++*text)
        if (**text != '"')
            *next++ = *(*text += **text == '\\' && *text + 1 < end);
    return name;
}

static const char *split_off_arguments(struct arena *arena, const char *text,
                                       struct probe_request *out) {
    text += strspn(text, " \t\n");
    size_t len = span_until(text, " \t\n");
    out->arguments = split_text(arena, text + len, " \t\r\n");
    return arena_copy(arena, text, len);
}

static bool take_chosen_name(struct arena *arena, const char **text, struct probe_request *out,
                             struct error *err) {
    size_t len = span_until(*text, "=;");
    if ((*text)[len] != '=')
        return true;
    char *rest = arena_copy(arena, *text, len);
    out->group = strchr(rest, ':') ? strsep(&rest, ":") : NULL;
    out->event = rest;
    *text += len + 1;
    const char *names[] = {out->group, out->event};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (names[i] && (!is_identifier(names[i]) || strlen(names[i]) > LONGEST_CHOSEN_NAME))
            return fail(err, 0, "use up to 52 letters, digits and _, and no digit first",
                        "an event cannot be called '%s'", names[i]);
    return true;
}

/* %NAME, %PROVIDER:NAME, %sdt_PROVIDER:NAME or sdt_PROVIDER:NAME */
static bool parse_static(struct arena *arena, const char *text, struct probe_request *out) {
    char *rest = arena_strdup(arena, text + (*text == '%'));
    const char *provider = strchr(rest, ':') ? strsep(&rest, ":") : "*";
    out->kind = PROBE_STATIC;
    out->provider = provider + (starts_with(provider, STATIC_PREFIX) ? strlen(STATIC_PREFIX) : 0);
    out->function = rest;
    return *out->provider && *rest;
}

static bool is_source_name(const char *name) {
    static const char endings[][6] = {".c",  ".h",   ".cc", ".cpp", ".cxx", ".hh", ".hpp",
                                      ".rs", ".tcc", ".go", ".S",   ".s",   ".C",  ".zig"};
    for (size_t i = 0; i < ARRAY_LEN(endings); i++)
        if (ends_with(name, endings[i]))
            return true;
    return strchr(name, '/');
}

static bool parse_suffix(struct arena *arena, const char **text, struct probe_request *out) {
    char mark = *(*text)++;
    if (mark == ';') {
        out->line_pattern = *text;
        *text += strlen(*text);
        return *out->line_pattern;
    }
    const char *word = take_name(arena, text, mark == '@' ? ":;%" : "@:+;%");
    uint64_t line;
    switch (mark) {
    case '@':
        return !out->source && *(out->source = word);
    case '+':
        return parse_u64(word, 0, &out->offset);
    case '%':
        return (out->is_return = streq(word, "return"));
    default:
        out->has_line = parse_u64(word, 10, &line) && line < INT32_MAX / 2;
        out->line = out->has_line ? (int)line : 0;
        return out->has_line;
    }
}

static bool parse_place(struct arena *arena, const char *text, struct probe_request *out) {
    const char *name = take_name(arena, &text, "@:+;%");
    if (starts_with(name, "0x") && parse_u64(name, 16, &out->address))
        name = NULL;
    else if (*name)
        *(is_source_name(name) && *text != '@' ? &out->source : &out->function) = name;
    while (*text)
        if (!parse_suffix(arena, &text, out))
            return false;
    bool names_lines = out->has_line || out->line_pattern;
    if (!name)
        return out->address && !names_lines && !out->source && !out->offset;
    return (out->function || (out->source && names_lines)) &&
           out->has_line + !!out->line_pattern + !!out->offset + out->is_return <= 1;
}

bool probe_request_parse(struct arena *arena, const char *text, const char *file, bool is_module,
                         struct probe_request *out, struct error *err) {
    *out = (struct probe_request){file && !is_module ? PROBE_USER : PROBE_KERNEL, .file = file};
    out->text = split_off_arguments(arena, text, out);
    if (!take_chosen_name(arena, &out->text, out, err))
        return false;
    bool is_static =
        out->text[0] == '%' || (starts_with(out->text, STATIC_PREFIX) && strchr(out->text, ':'));
    return (is_static ? parse_static : parse_place)(arena, out->text, out) ||
           fail(err, 0, FORMS, "cannot understand the probe '%s'", text);
}

bool is_probe_point(const char *text) {
    static const char providers[][12] = {
        "kprobe:", "kretprobe:", "uprobe:", "uretprobe:", "usdt:", "k:", "kr:", "u:", "ur:", "U:"};
    for (size_t i = 0; i < ARRAY_LEN(providers); i++)
        if (starts_with(text, providers[i]))
            return true;
    return false;
}

static const char *unless_empty(const char *text) {
    return *text ? text : NULL;
}

bool probe_point_parse(struct arena *arena, const char *text, struct probe_request *out,
                       struct error *err) {
    *out = (struct probe_request){.is_point = true};
    out->text = split_off_arguments(arena, text, out);
    point_vec points = {0};
    if (!point_parse(arena, out->text, false, true, &points, err))
        return false;
    const struct point *point = points.items;
    out->kind = provider_in(point->provider, IN_KPROBES) ? PROBE_KERNEL
                : point->provider == PROVIDER_USDT       ? PROBE_STATIC
                                                         : PROBE_USER;
    out->file = unless_empty(point->target);
    out->provider = point->group[0] ? point->group : "*";
    out->function = unless_empty(point->function);
    out->source = point->source_file;
    out->has_line = point->source_file;
    out->line = point->line;
    out->column = point->column;
    out->offset = point->offset;
    out->address = point->address;
    out->is_return = provider_in(point->provider, IN(KRETPROBE) | IN(URETPROBE));
    out->is_cpp = point->is_cpp;
    return true;
}
