// Two comparisons that bound one value become one, and hold for just the same values.
#include <limits.h>
#include <stdint.h>
#include "check.h"

static int calls;
NOINLINE void count(void) { calls++; }
NOINLINE int digit(int c) { return '0' <= c && c <= '9'; }
NOINLINE int outside(long x) { if (x < -3 || x > 4) return 7; count(); return 8; }
NOINLINE int strictly(uint32_t x) { if (x < 0xfffffff0 && x > 5) { count(); return x < 0xfffffff0; } return 2; }
NOINLINE int unlike(int x) { if (x < 0) return 1; if (x > 9) return 2; return 3; }
NOINLINE int mixed(int x) { return x > -5 && (unsigned)x < 100; }

int main(void) {
    CHECK(!digit('/') && digit('0') && digit('9') && !digit(':') && !digit(INT_MIN) && !digit(INT_MAX));
    CHECK(outside(-4) == 7 && outside(-3) == 8 && outside(4) == 8 && outside(5) == 7 && outside(LONG_MIN) == 7 && calls == 2);
    CHECK(strictly(5) == 2 && strictly(6) == 1 && strictly(0xffffffef) == 1 && strictly(0xfffffff0) == 2 && calls == 4);
    CHECK(unlike(-1) == 1 && unlike(10) == 2 && unlike(9) == 3 && !mixed(-1) && mixed(0) && !mixed(100));
    return 0;
}
