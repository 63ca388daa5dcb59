// These inline definitions provide no symbols, so the program links only if no call of one is left.
#include "check.h"

inline __attribute__((always_inline)) int square(int x) { return x * x; }
extern inline __attribute__((always_inline, gnu_inline)) int fourth(int x) { return square(square(x)); }

inline __attribute__((always_inline)) int by_way_of_the_stack(int x) {
    volatile int *cell = __builtin_alloca(sizeof *cell);
    *cell = x;
    return *cell;
}

extern inline __attribute__((always_inline, gnu_inline)) int last(int n) { volatile int a[n]; a[n - 1] = n; return a[n - 1]; }

int main(void) {
    volatile int three = 3;
    CHECK(square(three) == 9 && fourth(three) == 81 && by_way_of_the_stack(three) == 3);
    // Each array is gone when its call ends, or these would overflow the stack.
    for (int i = 0; i < 300; i++) CHECK(last(three * 4000) == 12000);
    return 0;
}
