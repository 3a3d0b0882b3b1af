/* Calls getppid 25 times, and needs no other file to run. */
// flags: -static
#include <unistd.h>

static volatile int sink;

__attribute__((weak)) void ask(void) {
    sink = getppid();
}

int main(void) {
    for (int i = 0; i < 25; i++)
        ask();
    return 0;
}
