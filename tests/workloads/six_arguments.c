/* usage: six_arguments A B C D E F. Calls take() once with those numbers; it calls getppid. */
// flags: -O0
#include <stdlib.h>
#include <unistd.h>

typedef unsigned long number;

number take(number a, number b, number c, number d, number e, number f) {
    return a + b + c + d + e + f + getppid();
}

int main(int argc, char **argv) {
    number n[6] = {0};
    for (int i = 1; i < argc && i <= 6; i++)
        n[i - 1] = strtoul(argv[i], NULL, 0);
    take(n[0], n[1], n[2], n[3], n[4], n[5]);
    return 0;
}
