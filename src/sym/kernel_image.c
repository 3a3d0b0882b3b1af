#include "sym/kernel_image.h"

struct elf_file *kernel_image_find(const struct build_id *id, const char *release) {
    static const char places[][48] = {
        "/usr/lib/debug/boot/vmlinux-%s",
        "/usr/lib/debug/lib/modules/%s/vmlinux",
        "/lib/modules/%s/build/vmlinux",
        "/boot/vmlinux-%s",
    };
    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        char *path = xasprintf(places[i], release);
        struct elf_file *image = elf_open(path, &(struct error){0});
        free(path);
        if (image && build_id_equal(elf_build_id(image), id))
            return image;
        elf_close(image);
    }
    return NULL;
}
