/* Calls getppid 30 times from one function and 10 times from another. */
// flags: -fomit-frame-pointer
#include <unistd.h>

static volatile int sink;

__attribute__((weak)) void often(void) {
    sink = getppid();
}

__attribute__((weak)) void seldom(void) {
    sink = getppid();
}

int main(void) {
    for (int i = 0; i < 30; i++)
        often();
    for (int i = 0; i < 10; i++)
        seldom();
    return 0;
}
