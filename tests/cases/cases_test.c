/* Runs the language cases in this folder. README.md describes the files. */
#include "harness/test.h"

#include "base/text.h"
#include "sys/file.h"

#include <ctype.h>
#include <glob.h>
#include <libgen.h>

struct language_case {
    const char *words;  /* NAME=VALUE settings, then options */
    const char *script; /* NULL if `words` name the file */
    const char *out, *err;
    const char *folder;
    int status;
};

static struct arena arena;

/* The text without its blank lines and the spaces that end lines. */
static const char *squeezed(const char *text) {
    struct strbuf result = {0};
    string_vec lines = split_text(&arena, text, "\n");
    vec_each (line, &lines) {
        size_t length = strlen(*line);
        while (length && (*line)[length - 1] == ' ')
            length--;
        if (length)
            strbuf_printf(&result, "%.*s\n", (int)length, *line);
    }
    return strbuf_take(&result);
}

static struct result run_case(const struct language_case *c) {
    string_vec words = split_text(&arena, c->words, " \n"), argv = {0};
    size_t settings = 0;
    while (settings < words.len && isupper((unsigned char)words.items[settings][0]))
        putenv((char *)words.items[settings++]);
    vec_push_in(&arena, &argv, "trowel");
    vec_push_in(&arena, &argv, "-q");
    if (c->script) {
        vec_push_in(&arena, &argv, "-e");
        vec_push_in(&arena, &argv, c->script);
    }
    for (size_t i = settings; i < words.len; i++)
        vec_push_in(&arena, &argv, words.items[i]);
    vec_push_in(&arena, &argv, NULL);
    return run_program(argv.items);
}

static void check_case(const void *data) {
    const struct language_case *c = data;
    expect(!c->folder || chdir(c->folder) == 0);
    setenv("TZ", "UTC", 1);
    struct result r = run_case(c);
    expect_text(squeezed(r.out), squeezed(c->out));
    expect_text(squeezed(r.err), squeezed(c->err));
    expect_status(&r, c->status);
}

/* What the compiler refuses is the same on every kernel. */
static void add_case(const char *name, const char *path, struct language_case c) {
    test_register(name, path, c.status == 1 ? " here " : " here 6.1 6.12 ", check_case,
                  arena_copy(&arena, &c, sizeof(c)));
}

static char *read_or_empty(const char *path) {
    struct strbuf text = {0};
    read_file_at(AT_FDCWD, path, &text);
    char *copy = arena_strdup(&arena, strbuf_text(&text));
    strbuf_free(&text);
    return copy;
}

static void add_single_case(const char *path) {
    const char *stem = arena_copy(&arena, path, strlen(path) - strlen(".bt"));
    const char *words = read_or_empty(arena_printf(&arena, "%s.args", stem));
    if (!strstr(words, path_base(path)))
        words = arena_printf(&arena, "%s %s", words, path_base(path));
    add_case(path_base(stem), path,
             (struct language_case){words, NULL,
                                    read_or_empty(arena_printf(&arena, "%s.out", stem)), "",
                                    dirname(arena_strdup(&arena, path))});
}

/* Ends the text at a marker and returns what follows that, or "" if there is none. */
static char *cut_at(char *text, const char *marker) {
    char *found = strstr(text, marker);
    if (!found)
        return text + strlen(text);
    *found = '\0';
    return found + strlen(marker);
}

static void add_listed_cases(const char *path) {
    for (char *next = cut_at(read_or_empty(path), "=== "); *next;) {
        char *heading = next;
        next = cut_at(heading, "\n=== ");
        char *script = cut_at(heading, "\n");
        struct language_case c = {cut_at(heading, " "), script};
        c.status = atoi(cut_at(script, "\n--- status "));
        c.err = cut_at(script, "\n--- err");
        c.out = cut_at(script, "\n--- out");
        add_case(heading, path, c);
    }
}

__attribute__((constructor)) static void find_cases(void) {
    glob_t found = {0};
    glob(project_path("tests/cases/*/*.bt"), 0, NULL, &found);
    glob(project_path("tests/cases/*.cases"), GLOB_APPEND, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = arena_strdup(&arena, found.gl_pathv[i]);
        (ends_with(path, ".bt") ? add_single_case : add_listed_cases)(path);
    }
    globfree(&found);
}
