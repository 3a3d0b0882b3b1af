/* Input to list-constants: values that the kernel keeps stable, but that the build machine's
 * headers lack. Those that move between kernels (GFP_*, PF_*, REQ_*) are left out on purpose. */
#pragma once

#define NULL 0
#define PAGE_SIZE 0 /* these two are taken at run time */
#define PAGE_SHIFT 0
#define TASK_RUNNING 0
#define TASK_INTERRUPTIBLE 1
#define TASK_UNINTERRUPTIBLE 2
#define TASK_COMM_LEN 16
#define MINORBITS 20
#define MINORMASK 0xfffff
#define MAX_ERRNO 4095
#define NSEC_PER_USEC 1000
#define NSEC_PER_MSEC 1000000
#define NSEC_PER_SEC 1000000000
#define USEC_PER_SEC 1000000
#define MSEC_PER_SEC 1000

/* Errors that tracers see and programs do not. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ENOIOCTLCMD 515
#define ERESTART_RESTARTBLOCK 516
#define EPROBE_DEFER 517
#define EOPENSTALE 518
#define ENOTSUPP 524
#define EIOCBQUEUED 529

/* System calls since Linux 6.1. */
#ifdef __x86_64__
#define __NR_uretprobe 335
#define __NR_uprobe 336
#endif
#define __NR_cachestat 451
#define __NR_fchmodat2 452
#define __NR_map_shadow_stack 453
#define __NR_futex_wake 454
#define __NR_futex_wait 455
#define __NR_futex_requeue 456
#define __NR_statmount 457
#define __NR_listmount 458
#define __NR_lsm_get_self_attr 459
#define __NR_lsm_set_self_attr 460
#define __NR_lsm_list_modules 461
#define __NR_mseal 462
#define __NR_setxattrat 463
#define __NR_getxattrat 464
#define __NR_listxattrat 465
#define __NR_removexattrat 466
#define __NR_open_tree_attr 467
#define __NR_file_getattr 468
#define __NR_file_setattr 469
#define __NR_listns 470
