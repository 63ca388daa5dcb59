// Aggregates and wide values that arrive just as the argument registers run out are
// split, skipped or stacked as the platform does it, and so is the argument after them.
#include "last_registers.h"

int main(void) {
    struct pair p = {-1234, 4321};
    struct odd o = {{0xa1, 0xb2, 0xc3}};
    struct floats s = {0.5f, -1.5f, 2.25f};
    struct mixed m = {8.5f, -70000}, n = {-9.5f, 80000};
    struct big kept = {{10, 20, 30, 40, 50}};
    if (!pair_after_3(1, 2, 3, p, 99)) return 1;
    if (!pair_after_5(1, 2, 3, 4, 5, p, 99)) return 2;
    if (!pair_after_7(1, 2, 3, 4, 5, 6, 7, p, 99)) return 3;
    if (!wide_after_1(1, 0x8877665544332211u, 200)) return 4;
    if (!wide_after_3(1, 2, 3, 0xfedcba98u, 0x8877665544332211u, 99)) return 5;
    if (!wide_after_7(1, 2, 3, 4, 5, 6, 7, 0x8877665544332211u, -5, o, 0x0102030405060708u)) return 6;
    if (!floats_after_7(1, 2, 3, 4, 5, 6, 7, s, 99)) return 7;
    if (!mixed_after_7(1, 2, 3, 4, 5, 6, 7, m, n, 99)) return 8;
    struct big got = big_result(1, 2, 3, 4, 5, p, kept);
    if (got.part[0] != 25 || got.part[1] != -1214 || got.part[2] != 30 || got.part[4] != 4371) return 9;
    if (kept.part[0] != 10 || kept.part[4] != 50) return 10;
    return 0;
}
