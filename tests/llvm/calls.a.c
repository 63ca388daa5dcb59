#include "calls.h"

static int32_t last(int count, va_list list) {
    while (--count) va_arg(list, int);
    return va_arg(list, int);
}

int main(void) {
    if (extended(-1, 255, -300, 65535, 1, 0x80000001) != 65491 || !is_odd(255) || is_odd(254)) return 1;
    struct bytes bytes = next_bytes((struct bytes){{1, 2, 3}});
    if (bytes.a[0] != 2 || bytes.a[1] != 3 || bytes.a[2] != 2) return 2;
    struct floats floats = turned((struct floats){1, 2, 3});
    if (floats.x != 2 || floats.y != 3 || floats.z != -1) return 3;
    struct mixed mixed = scaled(-3, (struct mixed){0.5f, 100000});
    if (mixed.x != -1.5f || mixed.n != -300000) return 4;
    struct large large = {{1, 2, 3, 4, 5, 6, 7}}, back = reversed(large);
    if (back.a[0] != 7 || back.a[6] != 1 || large.a[6] != 7) return 5;
    struct wide wide = crowded(1, 2, 3, 4, 5, (union either){.whole = {1ll << 40, -8}}, 6);
    if (wide.low != (1ll << 40) + 15 || wide.high != -2) return 6;
    if (sum_twice(2, (int32_t)100000, 2.0, (int32_t)30, 4.0) != 200036) return 7;
    return apply(last, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9, -10) != -10 ? 8 : 0;
}
