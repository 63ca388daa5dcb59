// A bit-field of more than 32 bits computes in its own width, unless the other operand is wider.
#include "check.h"

struct fields { unsigned long long low : 36, high : 44; long long negative : 40; };

int main(void) {
    volatile struct fields full = {0xfffffffff, 0xfffffffffff, -6};
    struct fields it = {full.low, full.high, full.negative};
    CHECK(it.low + 1 == 0 && it.low + 1ull == 0x1000000000 && (unsigned long long)it.low + 1 == 0x1000000000);
    CHECK(it.low + it.high == 0xffffffffe && (it.low + 2) * 3 == 3 && -it.low == 1 && ~it.high == 0);
    CHECK((it.low << 4) >> 4 == 0xffffffff && it.low == -1 && it.low / -1 == 1 && it.low != -1ll);
    CHECK(it.negative / 2 == -3 && it.negative < it.low && it.negative + it.high == 0xffffffffff9);
    CHECK(it.low * 2.0 == 137438953470.0 && (1 << (it.low + 3)) == 4);
    it.low /= -1;
    CHECK(it.low == 1);
    return 0;
}
