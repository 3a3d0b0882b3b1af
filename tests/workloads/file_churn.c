/* usage: file_churn COUNT. Creates, writes, renames and deletes files in the
 * working directory, which gives four lines of events for each, or more if none are merged. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    long count = argc > 1 ? atol(argv[1]) : 0;
    for (long i = 0; i < count; i++) {
        char first[32], second[32];
        snprintf(first, sizeof(first), "new-%ld", i);
        snprintf(second, sizeof(second), "old-%ld", i);
        int fd = open(first, O_WRONLY | O_CREAT | O_EXCL, 0644);
        if (fd < 0 || write(fd, "data\n", 5) != 5 || close(fd) != 0 || rename(first, second) != 0 ||
            unlink(second) != 0)
            err(1, "%s", first);
    }
    return 0;
}
