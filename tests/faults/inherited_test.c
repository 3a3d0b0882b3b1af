/* What trowel inherits from a careless parent, and what it hands on to the command that it runs. */
#include "faults/meters.h"

TEST(an_ignored_sigchld_does_not_lose_the_commands_status) {
    static const char *const commands[] = {"stat -e faults", "record -q", "trace -e getppid"};
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        expect_int(
            shell("env --ignore-signal=CHLD trowel %s -- sh -c 'exit 3'", commands[i]).status, 3);
}

TEST(a_closed_stderr_is_not_replaced_by_the_output_file) {
    MUST("trowel -o out -e 'BEGIN { print(1); warnf(\"stray\\n\"); print(2); }' -q <&- 2>&-");
    expect_lacks(load_file("out"), "stray");
    expect_contains(load_file("out"), "1\n2\n");
}

TEST(a_closed_stdout_is_an_error) {
    struct result r = shell("trowel -q -e 'BEGIN { print(1); }' >&-");
    expect_error(&r, "standard output: Bad file descriptor");
}

TEST(a_command_gets_the_descriptor_limit_that_we_were_given) {
    static const char *const commands[] = {"-q -e 'BEGIN {}' -c", "stat -e faults", "record -q"};
    save_file("limit", "#!/bin/sh\nulimit -n\n");
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        expect_match(
            shell("chmod +x limit; prlimit --nofile=300: trowel %s ./limit", commands[i]).out,
            "^300$");
}
