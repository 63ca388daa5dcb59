#include "scalars.h"

long double listed(const char *kinds, ...) {
    va_list list;
    va_start(list, kinds);
    long double sum = from_list(kinds, list);
    va_end(list);
    return sum;
}

static int weigh(int a, int b, int c, int d, int e, int f, int g) { return a + b + c + d + e + 10 * f + 100 * g; }

int main(void) {
    widest high = (widest)1 << HALF;
    if (narrow(-1, 255, -2, 65535, 1, -3, -4, -5) != 65776) return 1;
    if (wide(high, -1, 2 * high, 5 * high + 1, 7, -high) != 6 * high + 8) return 2;
    if (extended(1, 9, 2, 0x1p-60L) != 5.5L - 0x1p-60L) return 3;
    if (floats(1, 2, 3, 4, 5, 6, 7, 8, 9, 10) != 10936) return 4;
    if (listed("iwLiwdi", 1, high, 1.0L, 1, high, 1.0, 1) != 127) return 5;
    if (listed("dddddddddLd", 1., 1., 1., 1., 1., 1., 1., 1., 1., 1.L, 1.) != 2047) return 6;
    if (call_back(weigh, 1) != 776) return 7;
    return 0;
}
