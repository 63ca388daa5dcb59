// ceil, floor and trunc fold once inlining has made their arguments constants, and keep the sign of a zero.
#include <math.h>
#include "check.h"

static inline double up(double x) { return ceil(x); }
static inline float down(float x) { return floorf(x); }

int main(void) {
    volatile double half = 0.5;
    CHECK(up(2.25) == 3 && up(-2.75) == -2 && up(1e30) == 1e30 && signbit(up(-0.25)) && up(half) == 1);
    CHECK(down(2.75f) == 2 && down(-2.25f) == -3 && down(-half) == -1);
    CHECK(trunc(-2.75) == -2 && trunc(2.75) == 2 && isnan(up(NAN)));
    return 0;
}
