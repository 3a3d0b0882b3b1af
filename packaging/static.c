/* Takes the place, in the static binary, of what the C library would load at run time. The files
 * that it would find belong to the machine's own C library, which may be any other release. */
#include <netdb.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

struct passwd *__wrap_getpwnam(const char *name);
void *__wrap_dlopen(const char *path, int flags);
int __wrap_getaddrinfo(void);
void *__wrap_getservbyname(void);
void *__wrap_getprotobynumber(void);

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

/* libevent's HTTP client refers to these three. We use only its server, and no names. */

int __wrap_getaddrinfo(void) {
    return EAI_FAIL;
}

void *__wrap_getservbyname(void) {
    return NULL;
}

void *__wrap_getprotobynumber(void) {
    return NULL;
}
