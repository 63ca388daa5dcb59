// A function that must be inlined needs no definition to call, at any level.
#include "check.h"

inline __attribute__((always_inline)) int twice(int x) { return 2 * x; }
extern inline __attribute__((always_inline, gnu_inline)) int thrice(int x) { return twice(x) + x; }

int main(void) {
    volatile int two = 2;
    CHECK(thrice(two) == 6);
    return 0;
}
