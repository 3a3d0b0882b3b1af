/* usage: getppid [COUNT]. Makes that system call COUNT times, and nothing else. */
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    for (long count = argc > 1 ? atol(argv[1]) : 0; count > 0; count--)
        getppid();
    return 0;
}
