/* What a test has to spell differently on each CPU. */
#pragma once

#ifdef __x86_64__
#define CPU_NAME "x86_64"
#define SYSCALL_ENTRY "__x64_sys_"
#define BARE_SYSCALL "__do_sys_" /* the function of a call without arguments */
#define SECOND_ARGUMENT "%si"
#define SECOND_INSTRUCTION "1" /* its offset, in a function that begins with a push */
#else
#define CPU_NAME "aarch64"
#define SYSCALL_ENTRY "__arm64_sys_"
#define BARE_SYSCALL SYSCALL_ENTRY
#define SECOND_ARGUMENT "%x1"
#define SECOND_INSTRUCTION "4"
#endif
