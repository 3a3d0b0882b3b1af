/* handoff N: two processes pass a byte back and forth N times, each waking the other. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int there[2], back[2];
    if (argc != 2 || pipe(there) != 0 || pipe(back) != 0)
        return 2;
    pid_t child = fork();
    char byte = 0;
    prctl(PR_SET_NAME, child ? "ping" : "pong");
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        if (child ? write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1
                  : read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1)
            return 1;
    }
    return child && wait(NULL) != child;
}
