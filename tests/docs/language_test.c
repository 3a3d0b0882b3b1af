/* Runs the examples of the manual: each ```bpftrace block, against the ```text block after it. */
#include "script/scripts.h"

/* Returns the next block that is fenced so, and moves *text past it; NULL if there is none. */
static char *next_block(char **text, const char *fence) {
    char *start = strstr(*text, fence);
    if (!start)
        return NULL;
    start += strlen(fence);
    char *end = strstr(start, "```\n");
    expect(end != NULL);
    *text = end + strlen("```\n");
    return xstrndup(start, end - start);
}

/* One that shows no output traces the whole system, and only has to attach. */
GUEST_TEST(the_examples_of_the_language_reference_run) {
    char *text = load_file(project_path("docs/language.md"));
    int count = 0;
    for (char *script; (script = next_block(&text, "```bpftrace\n")); count++) {
        bool shows_output = starts_with(text, "```text\n");
        struct result r =
            shows_output ? TROWEL("-q", "-e", script) : TROWEL("-q", "--dry-run", "-e", script);
        expect_empty(r.err);
        expect_status(&r, 0);
        expect_text(without_blank_lines(r.out), shows_output ? next_block(&text, "```text\n") : "");
    }
    expect_int(count, 5);
}

TEST(the_first_example_prints_a_histogram) {
    struct result r = TROWEL(project_path("docs/examples/read-sizes.bt"), "-c",
                             "dd if=/dev/zero of=/dev/null bs=5000 count=3 status=none");
    expect_match(r.out, "^@bytes\\[dd\\]:$");
    expect_match(r.out, "^\\[4K, 8K\\) +3 \\|");
}
