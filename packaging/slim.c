/* Stands in for large parts of the libraries, which keeps them out of the usual binary. The static
 * binary has them. */
#include <capstone/capstone.h>

static cs_err no_disassembler(void) {
    return CS_ERR_ARCH;
}

static void *no_backend(void) {
    return NULL;
}

#ifdef __aarch64__
cs_err X86_global_init(void) __attribute__((alias("no_disassembler")));
cs_err X86_option(void) __attribute__((alias("no_disassembler")));
#else
cs_err AArch64_global_init(void) __attribute__((alias("no_disassembler")));
cs_err AArch64_option(void) __attribute__((alias("no_disassembler")));
#endif

/* libdw has a back end for every CPU, and asks it only for the unwind rules that a file leaves
 * unsaid. We read the frame's address from libdw, and files always state that. */
void *ebl_openbackend(void) __attribute__((alias("no_backend")));
void *ebl_openbackend_machine(void) __attribute__((alias("no_backend")));
