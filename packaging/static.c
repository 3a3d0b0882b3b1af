/* Takes the place, in the static binary, of what the C library would load at run time. The files
 * that it would find belong to the machine's own C library, which may be any other release. */
#include <pwd.h>
#include <stdio.h>
#include <string.h>

struct passwd *__wrap_getpwnam(const char *name);
void *__wrap_dlopen(const char *path, int flags);

struct passwd *__wrap_getpwnam(const char *name) {
    FILE *file = fopen("/etc/passwd", "re");
    struct passwd *entry = NULL;
    while (file && (entry = fgetpwent(file)) && strcmp(entry->pw_name, name) != 0)
        continue;
    if (file)
        fclose(file);
    return entry;
}

void *__wrap_dlopen(const char *path, int flags) {
    (void)path;
    (void)flags;
    return NULL;
}
