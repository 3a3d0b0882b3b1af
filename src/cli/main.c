#include "cli/commands.h"

#include "sys/cpus.h"
#include "sys/file.h"

#include <signal.h>

/* Whatever could not be opened has looked absent, so this may be the cause of any other message. */
static void name_shortage(const struct error *err) {
    struct error shortage;
    if (!descriptors_ran_out() || err->cause == EMFILE || err->cause == ENFILE)
        return;
    fail(&shortage, EMFILE, "raise `ulimit -n`", "some files and names could not be read");
    error_print(&shortage);
}

/* If one of them were closed, a recording could get its number, and our messages with it. The
 * stand-in can be neither read nor written. */
static void reserve_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open_at(AT_FDCWD, "/", O_PATH);
}

/* The kernel hands over the rest of a #! line as one word, with the CR if the script has CRLF. */
static char **without_line_end(char **words) {
    if (!words[0] || !words[1] || !ends_with(words[0], "\r"))
        return words;
    size_t len = strlen(words[0]);
    while (len && strchr(" \t\r", words[0][len - 1]))
        words[0][--len] = '\0';
    return words + !len;
}

int main(int argc, char **argv) {
    reserve_standard_descriptors();
    /* A write that fails must return, so that the kernel's state is put back before we end. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* ignored, as a parent may leave it, it discards a child's status */

    const struct command *command = command_for_program(argc ? path_base(argv[0]) : "");
    struct error err = {0};
    int status = command_run(command, command->name, without_line_end(argv + (argc > 0)), &err);
    status = command_conclude(status, &err);
    if (err.cause != EPIPE) {
        name_shortage(&err);
        cpus_name_uncovered();
    }
    return status;
}
