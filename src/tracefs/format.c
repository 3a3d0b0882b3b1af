#include "tracefs/format.h"

#include "base/error.h"
#include "base/strbuf.h"

#include <traceevent/event-parse.h>

/* libtraceevent loses a token or two when it meets text that it cannot parse. */
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING)
#include <sanitizer/lsan_interface.h>
#else
#define __lsan_disable()
#define __lsan_enable()
#endif

static enum field_kind kind_of(const struct tep_format_field *field) {
    if (starts_with(field->type, "__data_loc"))
        return FIELD_DATA_LOC;
    if (starts_with(field->type, "__rel_loc"))
        return FIELD_REL_LOC;
    return field->flags & TEP_FIELD_IS_ARRAY || field->size == 0 ? FIELD_ARRAY : FIELD_SCALAR;
}

/* The bytes of a type such as "u32", or 0. */
static unsigned size_in_name(const char *type) {
    if (*type != 's' && *type != 'u')
        return 0;
    return streq(type + 1, "16") ? 2 : streq(type + 1, "32") ? 4 : streq(type + 1, "64") ? 8 : 0;
}

static struct event_field convert_field(struct arena *arena, const struct tep_format_field *from) {
    struct event_field field = {
        .name = arena_strdup(arena, from->name),
        .kind = kind_of(from),
        .offset = from->offset,
        .size = from->size,
        .element_size = MAX(from->elementsize, 1),
        .is_signed = from->flags & TEP_FIELD_IS_SIGNED,
    };
    /* libtraceevent gives "char[16]" and "__data_loc char[]". */
    bool located = field.kind == FIELD_DATA_LOC || field.kind == FIELD_REL_LOC;
    const char *type = from->type + (located ? strcspn(from->type, " ") : 0);
    type += strspn(type, " ");
    size_t len = strcspn(type, "[");
    const char *brackets = type + len;
    while (len && type[len - 1] == ' ')
        len--;
    field.type = arena_copy(arena, type, len);
    field.declaration = located ? arena_printf(arena, "%s %s", from->type, field.name)
                                : arena_printf(arena, "%s %s%s", field.type, field.name, brackets);
    field.is_string = field.kind != FIELD_SCALAR &&
                      (streq(field.type, "char") || streq(field.type, "const char"));
    if (field.is_string)
        field.element_size = 1;
    /* A probe declares its arrays as "s16 name[]", of which libtraceevent makes bytes. */
    if (field.kind == FIELD_ARRAY && streq(brackets, "[]") && size_in_name(field.type))
        field.element_size = size_in_name(field.type);
    if (field.kind == FIELD_ARRAY)
        field.array_len = field.size / field.element_size;
    return field;
}

/* After a field that it could not parse, libtraceevent's own count is wrong. */
static size_t count_fields(const struct tep_format_field *field) {
    size_t count = 0;
    for (; field; field = field->next)
        count++;
    return count;
}

/* Whether a `print fmt` has "NAME=0x%lx", "NAME={0x%x,...}", "NAME=%pS" or the like. */
static bool is_shown_in_hex(const char *print_fmt, const char *name) {
    for (const char *at = print_fmt; *name && (at = strstr(at, name)); at++) {
        const char *next = at + strlen(name);
        if (at == print_fmt || !strchr(" \"(", at[-1]) || *next++ != '=')
            continue;
        bool is_list = *next == '{';
        next += strspn(next, "{0x");
        if (*next++ != '%')
            continue;
        next += strspn(next, "#0123456789hlLz");
        return *next == 'x' || *next == 'X' || (*next == 'p' && (is_list || next[1] != 'I'));
    }
    return false;
}

static const struct event_format *convert(struct arena *arena, const struct tep_event *event,
                                          const char *print_fmt) {
    struct event_field *fields =
        arena_array(arena, struct event_field,
                    count_fields(event->format.common_fields) + count_fields(event->format.fields));
    size_t count = 0;
    for (const struct tep_format_field *f = event->format.common_fields; f; f = f->next) {
        fields[count] = convert_field(arena, f);
        fields[count++].is_common = true;
    }
    for (const struct tep_format_field *f = event->format.fields; f; f = f->next) {
        fields[count] = convert_field(arena, f);
        fields[count++].is_hex = is_shown_in_hex(print_fmt, f->name);
    }
    struct event_format *format = arena_new(arena, struct event_format);
    *format = (struct event_format){arena_strdup(arena, event->system),
                                    arena_strdup(arena, event->name), event->id, fields, count};
    return format;
}

static size_t size_of_fields(const char *text, size_t size) {
    static const char marker[] = "\nprint";
    const char *print_fmt = memmem(text, size, marker, strlen(marker));
    return print_fmt ? (size_t)(print_fmt - text) : size;
}

/* Whether an attribute at `at` would be the first word of a field's type. */
static bool starts_a_type(const char *text, const char *at) {
    static const char special[] = "special"; /* which old kernels put before the type */
    while (at > text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    size_t len = strlen(special);
    return at == text || at[-1] == ':' || (at >= text + len && !memcmp(at - len, special, len));
}

/* The one guard of libtraceevent. It has no token for an unprintable byte or for the end, and
 * crashes at one in [], where a quote can hide the ]. It also does at a leading attribute. */
static bool would_crash_the_library(const char *text) {
    bool in_brackets = false;
    for (const char *at = text; *at; at++) {
        if (((*at < ' ' || *at > '~') && *at != '\t' && *at != '\n') ||
            (in_brackets && (*at == '"' || *at == '\'')) ||
            (*at == '_' && starts_with(at, "__attribute__") && starts_a_type(text, at)))
            return true;
        in_brackets = *at == '[' || (in_brackets && *at != ']');
    }
    return in_brackets;
}

/* Fields are sought by name, one by one. */
static bool has_too_many_fields(const char *text) {
    enum { MAX_FIELDS = 1024 };
    size_t count = 0;
    for (; (text = strstr(text, "field:")); text++)
        count++;
    if (count > MAX_FIELDS)
        notice("an event's format is past the limit of 1,024 fields");
    return count > MAX_FIELDS;
}

const struct event_format *event_format_parse(struct arena *arena, const char *category,
                                              const char *text, size_t size) {
    struct strbuf fields_only = {0};
    size_t fields_size = size_of_fields(text, size);
    strbuf_add(&fields_only, text, fields_size);
    if (memchr(text, '\0', fields_size) || would_crash_the_library(fields_only.data) ||
        has_too_many_fields(fields_only.data)) {
        strbuf_free(&fields_only);
        return NULL;
    }
    strbuf_puts(&fields_only, "\nprint fmt: \"\"\n");
    tep_set_loglevel(TEP_LOG_NONE);
    struct tep_handle *tep = tep_alloc();
    if (!tep)
        abort();
    tep_set_long_size(tep, sizeof(long));
    struct tep_event *event = NULL;
    __lsan_disable();
    bool ok = tep_parse_format(tep, &event, fields_only.data, fields_only.len, category) == 0;
    __lsan_enable();
    char *print_fmt = xstrndup(text + fields_size, size - fields_size);
    const struct event_format *format = ok && event ? convert(arena, event, print_fmt) : NULL;
    free(print_fmt);
    tep_free(tep);
    strbuf_free(&fields_only);
    return format;
}
