// Choices on two and three conditions, in each polarity, which a machine may test in one chain.
#include "check.h"

#define SHAPES(X) \
    X(both, a < b && c > 9) X(either, a < b || c == -9) X(only_first, a != b && !(c > 40)) X(unless, a >= 0 || !(c < b)) \
    X(three, a < b && (c > 9 || a == -3)) X(mixed, (unsigned)a < 5u || ((b & 4) && c <= a))
#define DEFINE(name, condition) \
    static NOINLINE int name(int a, int b, int c, int x, int y) { return __builtin_unpredictable(condition) ? x : y; } \
    static NOINLINE int is_##name(int a, int b, int c) { return condition; } \
    static NOINLINE int slowly_##name(volatile int a, volatile int b, volatile int c) { return condition; }
SHAPES(DEFINE)

int main(void) {
    static const signed char samples[] = {-9, -3, 0, 4, 10, 41};
    for (int i = 0; i < 216; i++) {
        int a = samples[i % 6], b = samples[i / 6 % 6], c = samples[i / 36];
#define TRY(name, condition) CHECK(name(a, b, c, i, ~i) == (slowly_##name(a, b, c) ? i : ~i) && is_##name(a, b, c) == slowly_##name(a, b, c));
        SHAPES(TRY)
    }
    return 0;
}
