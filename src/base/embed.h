#pragma once

/* Declares `name` as the text of a file, given by its path from the project's root. The folder's
 * rules.mk must make the object depend on that file. */
#define EMBED_TEXT(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char name[] __attribute__((visibility("hidden")))
