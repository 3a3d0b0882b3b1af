#pragma once

/* Declares `name` as the text of a file, given by its path from the project's root. The folder's
 * rules.mk must make the object depend on that file. */
#define EMBED_TEXT(name, path) EMBED_JOINED(name, EMBEDDED(path))

/* The same for several files, end to end: EMBED_JOINED(name, EMBEDDED(a) EMBEDDED(b)). */
#define EMBED_JOINED(name, files)                                                                  \
    __asm__(".pushsection .rodata\n" #name ": " files ".byte 0\n.popsection");                     \
    extern const char name[] __attribute__((visibility("hidden")))
#define EMBEDDED(path) ".incbin \"" path "\"\n"
