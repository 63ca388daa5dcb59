// The builtins for bits, overflow and floating classes agree at run time and as constants.
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include "check.h"

_Static_assert(__builtin_popcount(0xf0) == 4 && __builtin_ctzll(1ull << 40) == 40 && __builtin_bswap16(0x1234) == 0x3412, "");
_Static_assert(__builtin_types_compatible_p(const int, int) && !__builtin_types_compatible_p(int *, long *), "");
_Static_assert(__builtin_constant_p(1 + 2) && sizeof __builtin_choose_expr(0, 1.0, 'a') == sizeof(int), "");

int main(void) {
    volatile uint64_t bits = 0x00f0000000000100;
    volatile int minus = -1, least = INT_MIN;
    CHECK(__builtin_clzll(bits) == 8 && __builtin_ctzll(bits) == 8 && __builtin_popcountll(bits) == 5);
    CHECK(__builtin_parityll(bits) == 1 && __builtin_ffsll(bits) == 9 && __builtin_ffs(minus + 1) == 0);
    CHECK(__builtin_clrsb(minus) == sizeof(int) * 8 - 1 && __builtin_clrsb(least) == 0);
    CHECK(__builtin_bswap64(bits) == 0x000100000000f000 && __builtin_bswap32(bits) == 0x10000);

    int i; unsigned u; int8_t small; int64_t wide; uint64_t huge;
    CHECK(__builtin_add_overflow(least, minus, &i) && i == INT_MAX && !__builtin_sub_overflow(least, minus, &i));
    CHECK(__builtin_mul_overflow(least, minus, &i) && i == INT_MIN && !__builtin_smul_overflow(minus, 7, &i) && i == -7);
    CHECK(__builtin_add_overflow(minus, 0, &u) && u == UINT_MAX && !__builtin_add_overflow(minus, 1u, &u));
    CHECK(__builtin_mul_overflow(minus, -128, &small) && small == -128 && !__builtin_mul_overflow(minus, 128, &small));
#ifdef __SIZEOF_INT128__
    CHECK(__builtin_mul_overflow(bits, 512, &huge) && !__builtin_mul_overflow(bits, 256, &huge) && huge == bits << 8);
    CHECK(__builtin_mul_overflow(bits, 256, &wide) && __builtin_usub_overflow(1, 2, &u));
#endif

    volatile double zero = 0;
    CHECK(__builtin_isnan(zero / zero) && __builtin_isinf(-1 / zero) && __builtin_isfinite(zero) && __builtin_signbit(-zero));
    CHECK(__builtin_isunordered(zero, zero / zero) && !__builtin_isless(zero / zero, 1) && !__builtin_isgreater(zero / zero, 1));
#ifdef __linux__
    CHECK(isnan(zero / zero) && isinf(-1 / zero) == -1 && isfinite(zero) && !isnormal(zero) && isnormal(zero + 1));
    CHECK(signbit(-zero) && !signbit((float)zero) && signbit((long double)-zero) && isinf(HUGE_VAL) && isnan(NAN));
    CHECK(fpclassify(zero) == FP_ZERO && fpclassify(zero + 1e-320) == FP_SUBNORMAL && fpclassify(1 / zero) == FP_INFINITE);
    CHECK(isunordered(zero, NAN) && !islessgreater(zero, NAN) && isless(zero, 1) && __builtin_fabs(zero - 2) == 2);
#endif

    char text[8];
    CHECK(__builtin_memset(text, 'a', 8) == text && __builtin_memcpy(text, "xyz", 3) == text);
    __builtin_memmove(text + 1, text, 4);
    __builtin_prefetch(text, 1);
    CHECK(__builtin_memcmp(text, "xxyzaaaa", 8) == 0 && __builtin_strlen("four") == 4 && __builtin_abs(minus) == 1);
    CHECK(__builtin_expect(minus, 0) == -1 && !__builtin_constant_p(minus));
    return 0;
}
