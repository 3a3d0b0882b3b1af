/* Prints its pid and the address of main, waits a moment, and becomes the command it was given. */
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    printf("%d %p\n", getpid(), (void *)main);
    fflush(stdout);
    usleep(100000);
    return argc > 1 ? execvp(argv[1], argv + 1) : 0;
}
