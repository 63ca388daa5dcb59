// Paths that end in the same instructions, on values of different widths or with the flags of different tests.
#include "check.h"

static volatile int one = 1, trace;
static unsigned long long seen;

NOINLINE void first(void) { trace = 1; }
NOINLINE void second(void) { trace = 2; }
NOINLINE void see(unsigned long long value, int weight) { seen = value * weight; }

NOINLINE int passes(int is_short, const unsigned *small, const unsigned long long *large) {
    if (is_short) { unsigned long long value = *small; first(); see(value, 1); }
    else { unsigned long long value = *large; second(); see(value, 1); }
    return 0;
}

NOINLINE int compares(int which, int a, int b, long c, long d) {
    if (which) { trace = 3; return a < b ? 0 : which + 40; }
    trace = 4;
    return c < d ? 0 : which + 40;
}

int main(void) {
    const unsigned small = 0x7788;
    const unsigned long long large = 0x1122334455667788;
    CHECK(passes(one, &small, &large) == 0 && seen == small && trace == 1);
    CHECK(passes(!one, &small, &large) == 0 && seen == large && trace == 2);
    CHECK(compares(one, 1, 2, 2, 1) == 0 && compares(one, 2, 1, 1, 2) == 41);
    CHECK(compares(!one, 2, 1, 1, 2) == 0 && compares(!one, 1, 2, 2, 1) == 40);
    return 0;
}
