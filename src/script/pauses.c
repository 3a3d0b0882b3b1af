#include "script/pauses.h"

#include "sys/child.h"
#include "sys/file.h"
#include "sys/guardian.h"

#include <signal.h>
#include <sys/syscall.h>

static bool send_signal(const struct pauses *pauses, int number) {
    return syscall(SYS_pidfd_send_signal, pauses->target, number, NULL, 0) == 0;
}

/* A target that someone else has stopped stays so. */
static void end_all(void *context) {
    const struct pauses *pauses = context;
    if (__atomic_load_n(&pauses->control->pauses, __ATOMIC_SEQ_CST))
        send_signal(pauses, SIGCONT);
}

bool pauses_guard(struct pauses *pauses, struct control *control, pid_t target, struct error *err) {
    *pauses = (struct pauses){control, process_open(target)};
    if (pauses->target < 0)
        return fail(err, errno, NULL, "cannot watch process %d", target);
    if (!send_signal(pauses, 0) && errno == EPERM)
        return fail(err, 0, "run it with CAP_KILL, or use asyncwatchpoint",
                    "a watchpoint would stop process %d, and could not let it go on", target);
    pauses->guardian =
        guardian_start((struct guardian_task){"watch-guardian", end_all, pauses, pauses->target});
    return pauses->guardian > 0 ||
           fail(err, errno, NULL, "cannot start the process that guards the target");
}

void pauses_end_one(struct pauses *pauses) {
    if (__atomic_load_n(&pauses->control->pauses, __ATOMIC_SEQ_CST) <= 1)
        send_signal(pauses, SIGCONT);
    __atomic_fetch_sub(&pauses->control->pauses, 1, __ATOMIC_SEQ_CST);
}

void pauses_end_lost(struct pauses *pauses) {
    for (; pauses->control && pauses->known_losses < pauses->control->lost_pauses;
         pauses->known_losses++)
        pauses_end_one(pauses);
}

void pauses_close(struct pauses *pauses) {
    if (!pauses->control)
        return;
    end_all(pauses);
    guardian_dismiss(pauses->guardian);
    close_if_open(pauses->target);
}
