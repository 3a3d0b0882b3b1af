/* The examples and links of the manual. */
#include "harness/test.h"

#include "base/text.h"
#include "cli/commands.h"

#include <signal.h>

/* Whether an example looks only at its own program, or at a file that such a one wrote. */
static bool is_confined(const char *line) {
    return count_matches(
               line,
               "^trowel (flame|trace|stat|record|report|annotate|diff|script|timeline --)( |$)") &&
           !strstr(line, " -a ");
}

/* Runs lines of the sh blocks in turn, with their waits cut short. */
static void run_examples(bool confined) {
    struct arena arena = {0};
    save_file("app", "#!/bin/sh\nsleep 0.1\nexec workloads/burn split 100\n");
    shell("chmod +x app");
    /* Busy for a third of the time or more, here and emulated: an idle machine has no samples. */
    struct job running = START(
        "perl", "-e", "while (1) { $n++ for 1 .. $ARGV[0]; select undef, undef, undef, 0.02 }",
        confined ? "300000" : "15000");
    struct result r =
        shell("cat %s/{start,recipes,moving}.md | sed -n '/^```sh$/,/^```$/p' | grep -v '^```' | "
              "sed -E 's/(sleep|-d|-s) [0-9]+/\\1 1/; s/sleep 1/sleep 0.1/'",
              project_path("docs"));
    string_vec lines = split_text(&arena, r.out, "\n");
    expect_range(lines.len, 40, 100);
    vec_each (line, &lines) {
        if (is_confined(*line) != confined)
            continue;
        r = shell("PID=%d; %s", running.pid, *line);
        expect_status(&r, strstr(*line, "/no/such") ? 1 : 0);
        expect(*r.out || *r.err || strstr(*line, "trowel trace") || strstr(*line, "trowel files"));
    }
    job_finish(&running, SIGKILL);
}

TEST(the_examples_about_one_program_run) {
    run_examples(true);
}

TEST_IN("6.1", the_examples_about_the_whole_system_run) {
    run_examples(false);
}

static const struct option_spec *option_named(const struct command *command, const char *word) {
    for (const struct option_spec *option = command->options; option && option->id; option++)
        if (word[1] == '-' ? option->name && starts_with(word + 2, option->name) &&
                                 strchr("=", word[2 + strlen(option->name)])
                           : option->id == word[1])
            return option;
    return NULL;
}

/* Checks the options up to the first operand. */
static void check_options(const char *line) {
    struct arena arena = {0};
    string_vec words = split_text(&arena, line, " ");
    const struct command *command = &trowel_command;
    size_t at = 1;
    while (at < words.len && command->subcommands &&
           command_find(command->subcommands, words.items[at]))
        command = command_find(command->subcommands, words.items[at++]);
    for (; at < words.len && words.items[at][0] == '-' && !streq(words.items[at], "--"); at++) {
        const char *word = words.items[at];
        const struct option_spec *option = option_named(command, word);
        expect_that(option || streq(word, "--help"), "no option %s in: %s", word, line);
        at += option && option->value && option->value[0] != '[' && !strchr(word, '=') &&
              (word[1] == '-' || !word[2]);
    }
}

/* The reference's examples are about programs and kernels that a test does not have. */
TEST(the_reference_names_only_options_that_exist) {
    struct arena arena = {0};
    struct result r = shell("cd %s && cat README.md docs/*.md | grep -oE '(^ *|`)trowel [^`#]*' | "
                            "sed \"s/^[ \\`]*//; s/'[^']*'/X/g\"",
                            project_path("."));
    string_vec lines = split_text(&arena, r.out, "\n");
    expect_range(lines.len, 100, 1000);
    vec_each (line, &lines)
        check_options(*line);
}

TEST(every_link_of_the_manual_leads_somewhere) {
    save_file("links.pl",
              "sub text { local (@ARGV, $/) = @_; <> }"
              "for $page (<*.md docs/*.md>) { for (text($page) =~ /\\]\\(((?!http)[^) ]+)\\)/g) {"
              "  ($file, $part) = split /#/; $path = $file ? ($page =~ s|[^/]*$||r) . $file : "
              "$page; $links++;"
              "  print qq($page: $_\\n) unless -e $path && (!$part || grep { lc(s/[^\\w -]//gr =~ "
              "tr/ /-/r) eq $part } text($path) =~ /^#+ (.*)/mg) } }"
              "print qq($_ is not in the README\\n) for grep { index(text('README.md'), $_) < 0 } "
              "<docs/*.md>; exit($links < 30)");
    struct result r = shell("here=$PWD; cd %s && perl $here/links.pl", project_path("."));
    expect_status(&r, 0);
    expect_empty(r.out);
}
