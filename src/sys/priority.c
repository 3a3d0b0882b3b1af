#include "sys/priority.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sys/syscall.h>
#include <unistd.h>

void favour_reader(void) {
    struct sched_attr attr = {sizeof(attr), SCHED_NORMAL, SCHED_FLAG_RESET_ON_FORK,
                              .sched_nice = -20};
    if (syscall(SYS_sched_getscheduler, 0) == SCHED_NORMAL) /* else the user has chosen */
        syscall(SYS_sched_setattr, 0, &attr, 0);
}
