#include "trace/bystanders.h"

#include "sym/procfs.h"

#include <fnmatch.h>
#include <unistd.h>

#define TERMINALS                                                                                  \
    "@(sshd*|dropbear|mosh-server|tmux*|screen|SCREEN|sudo|script|*term*|konsole|kitty|alacritty|" \
    "foot)"

void bystanders_list(int output, int_vec *pids) {
    struct stat status;
    struct strbuf name = {0};
    vec_push(pids, getpid());
    if (fstat(output, &status) != 0 || S_ISREG(status.st_mode))
        return;
    for (pid_t pid = getppid(); pid > 1 && proc_read_name(pid, &name);
         pid = (pid_t)proc_status_number(pid, "PPid:")) {
        if (fnmatch(TERMINALS, strbuf_text(&name), FNM_EXTMATCH) != 0)
            continue;
        notice("%s/%d is left out, as it carries this output", name.data, pid);
        vec_push(pids, pid);
    }
    strbuf_free(&name);
}

bool bystander_reads_output(struct pipeline *pipeline, pid_t pid) {
    return S_ISFIFO(pipeline->output.st_mode) && pipeline_holds(pipeline, pid, getppid());
}
