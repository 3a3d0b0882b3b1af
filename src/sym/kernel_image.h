#pragma once

#include "sym/elf.h"

/* The vmlinux of one build of the kernel, from where distributions put it; or NULL. */
struct elf_file *kernel_image_find(const struct build_id *id, const char *release);
