/* usage: throws COUNT. Throws and catches that many exceptions, and rethrows the last once. */
#include <cstdlib>

int main(int, char **argv) {
    for (int left = atoi(argv[1]); left > 0; left--) {
        try {
            try {
                throw left;
            } catch (int) {
                if (left == 1)
                    throw;
            }
        } catch (int) {
        }
    }
    return 0;
}
