#include "fuzz/fuzz.h"

#include "out/flame/flame.h"
#include "sym/elf.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    elf_allow_downloads(false);
    return 0;
}

const char *fuzz_file(const uint8_t *data, size_t size) {
    static char path[32];
    static int fd = -1;
    if (fd < 0) {
        fd = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    }
    require(pwrite(fd, data, size, 0) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
    return path;
}

char *fuzz_text(const uint8_t *data, size_t size) {
    return memcpy(xcalloc(1, size + 1), data, size);
}

void fuzz_profile(struct profile *profile) {
    struct output out = output_stdout();
    struct error err;
    flame_write_folded(profile, &out);
    flame_append_data(profile, &out.buf);
    output_close(&out, &err);
    profile_free(profile);
}
