// An overflow check that can never fire disappears. One that can fire costs a single
// test of the addition's own flag, whether written with the builtin or by hand.
#include <limits.h>
#define NOINLINE __attribute__((noinline))

volatile unsigned char overflowed;
#define CHECKED(a, b, out) do { if (__builtin_add_overflow(a, b, out)) overflowed = 1; } while (0)

NOINLINE unsigned dead_below_limit(unsigned i, unsigned limit) {
    if (i < limit) CHECKED(i, 1u, &i);
    return i;
}

NOINLINE int dead_narrow(unsigned char a, signed char b) {
    int sum;
    CHECKED((int)a, (int)b, &sum);
    CHECKED(sum, 1000, &sum);
    return sum;
}

NOINLINE unsigned dead_in_loop(const volatile unsigned char *bytes, unsigned count) {
    unsigned nonzero = 0;
    for (unsigned i = 0; i < count;) {
        CHECKED(nonzero, (unsigned)(bytes[i] & 1), &nonzero);
        CHECKED(i, 1u, &i);
    }
    return nonzero;
}

NOINLINE unsigned live_builtin(unsigned a, unsigned b) { CHECKED(a, b, &a); return a; }
NOINLINE unsigned live_by_hand(unsigned a, unsigned b) { if (a + b < a) overflowed = 1; return a + b; }
NOINLINE int signed_builtin(int a, int b) { CHECKED(a, b, &a); return a; }

NOINLINE int signed_by_hand(int a, int b) {
    int sum = (int)((unsigned)a + (unsigned)b);
    if (((a ^ sum) & (b ^ sum)) < 0) overflowed = 1;
    return sum;
}

static int fired(void) { int was = overflowed; overflowed = 0; return was; }
volatile unsigned top = UINT_MAX;
volatile unsigned char sample[5] = {1, 2, 3, 255, 0};

int main(void) {
    int most = top / 2;
    if (dead_below_limit(top - 1, top) != UINT_MAX || dead_below_limit(top, top) != UINT_MAX) return 1;
    if (dead_narrow(top, -128) != 1127 || dead_in_loop(sample, top & 5) != 3 || fired()) return 2;
    if (live_builtin(top, 0) != UINT_MAX || fired() || live_builtin(top, 2) != 1 || !fired()) return 3;
    if (live_by_hand(top, 0) != UINT_MAX || fired() || live_by_hand(2, top) != 1 || !fired()) return 4;
    for (int n = 0; n < 2; n++) {
        int (*add)(int, int) = n ? signed_by_hand : signed_builtin;
        if (add(most, -most) != 0 || add(-most, -1) != INT_MIN || fired()) return 5 + n;
        if (add(most, 1) != INT_MIN || !fired() || add(-most, -2) != INT_MAX || !fired()) return 7 + n;
    }
    return 0;
}
