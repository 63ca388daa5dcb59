// Variable-length arrays: sizes are computed once, and every way out of a scope frees its arrays.
#include <alloca.h>
#include "check.h"

NOINLINE static int trace(int n, int m[n][n]) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += m[i][i];
    return sum + (int)(sizeof *m / sizeof **m);
}

NOINLINE static void touch(volatile char *bytes) { *bytes = 1; }

NOINLINE static int churn(int size) {
    int rounds = 0;
again:;
    for (int i = 0; i < 3; i++) {
        char inner[size];
        touch(inner);
        if (i == 0) continue;
        if (++rounds % 2) goto again;
        break;
    }
    char outer[size];
    touch(outer);
    if (rounds < 2000) goto again;
    return rounds;
}

int main(void) {
    int n = 3;
    typedef int row[n++];
    row matrix[3];
    CHECK(n == 4 && sizeof(row) == 3 * sizeof(int) && sizeof matrix == 9 * sizeof(int));
    for (int i = 0; i < 9; i++) matrix[i / 3][i % 3] = i;
    CHECK(trace(3, matrix) == 15);
    int (*cursor)[n - 1] = matrix;
    CHECK((*++cursor)[1] == 4 && cursor - matrix == 1 && sizeof(char[n][2]) == 8);
    CHECK(churn(sizeof(void *) > 2 ? 100000 : 1000) == 2000);
    char *blocks[4];
    for (int i = 0; i < 4; i++) *(blocks[i] = alloca(n * 10)) = (char)i;
    CHECK(*blocks[0] == 0 && *blocks[3] == 3);
    _Alignas(64) char aligned[n];
    CHECK((unsigned long)aligned % 64 == 0);
    return 0;
}
