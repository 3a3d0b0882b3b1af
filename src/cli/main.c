#include "cli/commands.h"

#include "sys/cpus.h"
#include "sys/file.h"

#include <signal.h>
#include <stdio.h>

/* Whatever could not be opened has looked absent, so this may be the cause of any other message. */
static void name_shortage(const struct error *err) {
    struct error shortage;
    if (!descriptors_ran_out() || err->cause == EMFILE || err->cause == ENFILE)
        return;
    fail(&shortage, EMFILE, "raise `ulimit -n`", "some files and names could not be read");
    error_print(&shortage);
}

int main(int argc, char **argv) {
    /* A write that fails must return, so that the kernel's state is put back before we end. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    const struct command *command = command_for_program(argc ? path_base(argv[0]) : "");
    struct error err = {0};
    int status = command_run(command, command->name, argv + (argc > 0), &err);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !err.what[0]) {
        fail(&err, errno, NULL, "cannot write to standard output");
        status = status ? status : 1;
    }
    if (err.cause == EPIPE) /* the reader has had enough, as `head` does: that needs no message */
        return 128 + SIGPIPE;
    if (err.cause == EMFILE && !err.advice[0])
        error_advise(&err, "raise `ulimit -n`");
    if (err.what[0])
        error_print(&err);
    name_shortage(&err);
    cpus_name_uncovered();
    return status;
}
