// Rotation, invariant motion and the facts about counters keep what a loop does, whichever way it is left.
#include "check.h"

static int calls;
NOINLINE int next(void) { return 5 - calls++; }

NOINLINE int test_has_effects(void) { int sum = 0, it; while ((it = next()) > 0) sum += it; return sum * 10 + it; }
NOINLINE int never_entered(const int *p, int n) { int sum = 7; for (int i = 0; i < n; i++) sum += *p; return sum; }
NOINLINE int swapped(int n) { int a = 1, b = 2; while (n--) { int t = a; a = b; b = t; } return a * 10 + b + n; }
NOINLINE int from_below_zero(const int *middle) { int sum = 0; for (int i = -2; i < 2; i++) sum = sum * 10 + middle[i] + i / 2; return sum; }
NOINLINE unsigned wraps(unsigned char from) { unsigned count = 0; for (signed char c = from; c >= 0; c++) count++; return count; }

NOINLINE int three_ways_out(const int *p, int n) {
    int i, kept = 0;
    for (i = 0; i < n; i++) {
        if (p[i] == 0) continue;
        if (p[i] < 0) { kept = -1; break; }
        for (int j = 0; j < i; j++) if (p[j] == p[i]) goto twice;
        if (p[i] > 99) return 99;
        kept++;
    }
    return kept * 10 + i;
twice:
    return -100 - i;
}

NOINLINE int changed_only_when_leaving(int n) {
    int mark = 1, sum = 0;
    while (n) { sum += mark; if (--n == 2) { mark = 50; break; } }
    return sum + mark;
}

int main(void) {
    static const int a[] = {1, 0, 2, 3}, b[] = {1, -1}, c[] = {4, 5, 4}, d[] = {100};
    CHECK(test_has_effects() == 150 && calls == 6 && test_has_effects() == -1 && calls == 7);
    CHECK(never_entered(0, 0) == 7 && never_entered(a + 3, 2) == 13 && swapped(3) == 20 && swapped(0) == 11);
    CHECK(from_below_zero(a + 2) == 23 && wraps(120) == 8);
    CHECK(three_ways_out(a, 4) == 34 && three_ways_out(b, 2) == -9 && three_ways_out(c, 3) == -102);
    CHECK(three_ways_out(d, 1) == 99 && three_ways_out(d, 0) == 0);
    CHECK(changed_only_when_leaving(5) == 53 && changed_only_when_leaving(2) == 3);
    return 0;
}
