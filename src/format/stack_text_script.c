/* An entry of a map spans lines. Frames are indented, the leaf first; what is not holds other keys:
 *
 *     @[
 *         vfs_read+5
 *     ,
 *         read+13
 *     , cat]: 7
 */
#include "format/stack_text.h"

#include <ctype.h>

enum { MAX_STACKS = 8, MAX_ENTRY_SIZE = 16 << 20 };

struct key_stack {
    string_vec frames;
    bool is_kernel;
};

struct entry {
    const char *map;
    string_vec labels;
    struct key_stack stacks[MAX_STACKS];
    size_t stack_count;
    bool in_stack;
    uint64_t count;
};

struct parser {
    struct profile *profile;
    struct arena scratch, lasting;
    struct entry entry;          /* `map` is NULL between entries */
    struct hashmap stack_maps;   /* the names of those that had a stack */
    VEC(struct entry) stackless; /* which count only if their map turns out to be one of those */
    size_t unfinished;
};

/* The length of "@name[", or 0. */
static size_t opening_length(const char *text, size_t len) {
    size_t at = 1;
    while (at < len && (isalnum((unsigned char)text[at]) || text[at] == '_'))
        at++;
    return at < len && text[0] == '@' && text[at] == '[' ? at + 1 : 0;
}

bool is_script_text(const char *start, size_t len) {
    for (size_t at = 0; at < len; at++) {
        bool starts_line = !at || start[at - 1] == '\n' || start[at - 1] == '\r' ||
                           (at == 3 && start[0] == '\xef');
        if (starts_line && opening_length(start + at, len - at))
            return memmem(start + at, len - at, "]:", 2);
    }
    return false;
}

static bool is_kernel_root(const char *name) {
    static const char roots[][20] = {"entry_", "asm_", "ret_from_",         "secondary_startup",
                                     "el0",    "el1",  "common_startup_64", "__secondary_switch",
                                     "0xffff", "ffff", "__primary_switch"};
    for (size_t i = 0; i < ARRAY_LEN(roots); i++)
        if (starts_with(name, roots[i]))
            return true;
    return false;
}

/* A frame is "name+12", or in perf's style "7f3a name+12 (/lib/libc.so.6)". */
static const char *frame_name(char *text) {
    text += strspn(text, " \t");
    size_t address = strspn(text, "0123456789abcdef");
    if (address >= 4 && text[address] == ' ') {
        text += address + 1;
        char *file = ends_with(text, ")") ? strstr(text, " (/") : NULL;
        file = file ? file : strstr(text, " ([");
        if (file)
            *file = '\0';
    }
    char *plus = strrchr(text, '+');
    if (plus && plus > text && isdigit((unsigned char)plus[1]))
        *plus = '\0';
    return text;
}

static void add_frame(struct parser *p, char *text) {
    struct entry *entry = &p->entry;
    if (!entry->in_stack && entry->stack_count < MAX_STACKS)
        entry->stack_count++;
    entry->in_stack = true;
    struct key_stack *stack = &entry->stacks[entry->stack_count - 1];
    vec_push_in(&p->scratch, &stack->frames, frame_name(text));
    stack->is_kernel = is_kernel_root(vec_last(&stack->frames));
}

static void add_labels(struct parser *p, char *text) {
    p->entry.in_stack = false;
    for (char *label; (label = strsep(&text, ","));)
        if (*(label += strspn(label, " ")))
            vec_push_in(&p->scratch, &p->entry.labels, label);
}

static uint32_t descend(struct profile *profile, uint32_t node, const char *name,
                        enum frame_kind kind) {
    return profile_child(profile, node, profile_frame(profile, name, strlen(name), kind));
}

static void add_entry(struct profile *profile, const struct entry *entry) {
    uint32_t node = PROFILE_ROOT;
    /* A key with a backslash has been escaped, and as a label would be escaped again. */
    vec_each (label, &entry->labels)
        node = descend(profile, node, *label, strchr(*label, '\\') ? FRAME_USER : FRAME_LABEL);
    for (int kernel = 0; kernel < 2; kernel++) {
        for (size_t i = entry->stack_count; i-- > 0;) {
            const struct key_stack *stack = &entry->stacks[i];
            for (size_t at = stack->frames.len; stack->is_kernel == kernel && at-- > 0;)
                node = descend(profile, node, stack->frames.items[at],
                               kernel ? FRAME_KERNEL : FRAME_USER);
        }
    }
    profile_add(profile, node, entry->count);
}

static void forget_entry(struct parser *p) {
    p->entry = (struct entry){0};
    arena_free(&p->scratch);
}

static void finish_entry(struct parser *p) {
    if (p->entry.stack_count) {
        hashmap_put_str(&p->stack_maps, p->entry.map, p);
        add_entry(p->profile, &p->entry);
    } else {
        struct entry kept = {arena_strdup(&p->lasting, p->entry.map), .count = p->entry.count};
        vec_each (label, &p->entry.labels)
            vec_push_in(&p->lasting, &kept.labels, arena_strdup(&p->lasting, *label));
        vec_push(&p->stackless, kept);
    }
    forget_entry(p);
}

static char *find_closing(char *text) {
    char *last = NULL;
    for (char *at = text; (at = strstr(at, "]:")); at++)
        last = at;
    return last;
}

static void parse_line(struct parser *p, struct text_line line) {
    size_t opening = opening_length(line.text, line.len);
    if (opening || p->scratch.total > MAX_ENTRY_SIZE) {
        p->unfinished += p->entry.stack_count > 0;
        forget_entry(p);
    }
    if (opening)
        p->entry.map = arena_copy(&p->scratch, line.text, opening);
    if (!p->entry.map || !line.len)
        return;
    char *text = arena_copy(&p->scratch, line.text + opening, line.len - opening);
    if (!opening && (*text == ' ' || *text == '\t')) {
        add_frame(p, text);
        return;
    }
    char *closing = find_closing(text), *end;
    if (closing)
        *closing = '\0';
    add_labels(p, text);
    if (!closing)
        return;
    const char *value = closing + 2 + strspn(closing + 2, " ");
    p->entry.count = strtoull(value, &end, 10);
    if (isdigit((unsigned char)*value) && !*end) {
        finish_entry(p);
    } else {
        p->unfinished += p->entry.stack_count > 0;
        forget_entry(p);
    }
}

bool read_script_text(struct input *in, struct profile *profile, struct error *err) {
    struct parser p = {profile};
    for (struct text_line line; input_line(in, &line);)
        parse_line(&p, line);
    p.unfinished += p.entry.stack_count > 0;
    vec_each (entry, &p.stackless)
        if (hashmap_get_str(&p.stack_maps, entry->map))
            add_entry(profile, entry);
    if (p.unfinished)
        notice("%s: left out %zu stack%s whose value is missing or is no count", in->name,
               p.unfinished, p.unfinished == 1 ? "" : "s");
    if (p.stack_maps.len > 1)
        notice("%s: the stacks of %zu maps were added together", in->name, p.stack_maps.len);
    vec_free(&p.stackless);
    hashmap_free(&p.stack_maps);
    arena_free(&p.scratch);
    arena_free(&p.lasting);
    return !in->failure || fail(err, in->failure, NULL, "cannot read %s", in->name);
}
