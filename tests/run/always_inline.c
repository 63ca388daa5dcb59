// These inline definitions provide no symbols, so the program links only if no call of one is left.
#include "check.h"

inline __attribute__((always_inline)) int square(int x) { return x * x; }
extern inline __attribute__((always_inline, gnu_inline)) int fourth(int x) { return square(square(x)); }

inline __attribute__((always_inline)) int by_way_of_the_stack(int x) {
    volatile int *cell = __builtin_alloca(sizeof *cell);
    *cell = x;
    return *cell;
}

int main(void) {
    volatile int three = 3;
    CHECK(square(three) == 9 && fourth(three) == 81 && by_way_of_the_stack(three) == 3);
    return 0;
}
