/* What the fuzz targets share. A target only parses: it loads nothing into the kernel, writes no
 * file and runs no program. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* libFuzzer's entry points. Each target defines the second. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file in memory that holds these bytes, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);
/* A copy from malloc that ends in a NUL. */
char *fuzz_text(const uint8_t *data, size_t size);
/* Puts a profile through its views, and frees it. */
void fuzz_profile(struct profile *profile);

/* Something that must hold for any input. */
#define require(condition) ((condition) ? (void)0 : abort())
