// A checked operation overflows at each target's own width.
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define CHECK(condition) if (!(condition)) return __LINE__

volatile int two = 2;

int main(void) {
    int i;
    long l;
    size_t size;
    uint8_t byte;
    uint64_t wide;
    long long longest;
    CHECK(__builtin_add_overflow(INT_MAX - 1, two, &i) && i == INT_MIN && !__builtin_sadd_overflow(two, -3, &i));
    CHECK(__builtin_add_overflow(INT_MAX, two, &l) == (sizeof l == sizeof i));
    CHECK(__builtin_sub_overflow((size_t)1, (size_t)two, &size) && size == SIZE_MAX);
    CHECK(__builtin_mul_overflow(SIZE_MAX / 2 + 1, (size_t)two, &size) && size == 0);
    CHECK(!__builtin_mul_overflow(LONG_MIN / 2, (long)two, &l) && l == LONG_MIN);
    CHECK(__builtin_mul_overflow(two, 128, &byte) && !__builtin_mul_overflow(two, 127, &byte) && byte == 254);
    uint64_t factor = two;
    CHECK(__builtin_mul_overflow(factor++, UINT64_C(1) << 63, &wide) && wide == 0 && factor == 3);
    CHECK(!__builtin_mul_overflow(factor, UINT64_C(1) << 62, &wide) && wide == UINT64_C(3) << 62);
    CHECK(__builtin_smulll_overflow(LLONG_MIN, 1 - two, &longest) && !__builtin_mul_overflow_p(LLONG_MAX, 1 - two, 0LL));
    return 0;
}
