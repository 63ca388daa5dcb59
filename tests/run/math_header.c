// The type-generic macros of <math.h> and <tgmath.h> work on every real type, whatever their other arms name.
// Not for avr, msp430 or riscv32, whose libraries have only part of <math.h>.
#define _GNU_SOURCE
#include <tgmath.h>
#include "check.h"

#define CLASSES(type)                                                                          \
    static int classes_##type(void) {                                                          \
        volatile type one = 1, zero = 0, huge = INFINITY, none = NAN;                          \
        return fpclassify(one) == FP_NORMAL && fpclassify(zero) == FP_ZERO                     \
            && fpclassify(huge) == FP_INFINITE && fpclassify(none) == FP_NAN                   \
            && isfinite(one) && isinf(huge) && isnan(none) && isnormal(one) && signbit(-zero)  \
            && iszero(zero) && !issubnormal(one) && !issignaling(none) && iscanonical(one)     \
            && iseqsig(one, one) && isless(zero, one) && isunordered(one, none);               \
    }

typedef long double extended;
CLASSES(float)
CLASSES(double)
CLASSES(extended)

_Complex double conjugate(_Complex double);

int main(void) {
    CHECK(classes_float() && classes_double() && classes_extended());
    CHECK(_Generic(1, int: 7, default: conjugate(1 ? 2, 3 : 4)) == 7 && __builtin_choose_expr(0, conjugate(1), 8) == 8);
    CHECK(HAS_TYPE(sqrt(4.0f), float) && HAS_TYPE(sqrt(4), double) && HAS_TYPE(pow(2.0f, 2.0L), long double));
    CHECK(HAS_TYPE(pow(2.0f, 2), double) && HAS_TYPE(ldexp(1.0f, 2), float) && HAS_TYPE(lround(1.5f), long));
    CHECK(fabs(-2.5f) == 2.5f && fabs(fabs(-2.5L)) == 2.5L);
    CHECK(isinf(HUGE_VALF) && isinf(HUGE_VALL) && issignaling(SNAN) && issignaling(SNANF) && issignaling(SNANL));
    return 0;
}
