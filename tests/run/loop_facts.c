// What is proved of a loop's variables is true: tests that can fail stay, and formulas give what the trips would.
#include <stdint.h>

#include "check.h"

volatile int zero, seen;

// The counter wraps if the bound is the greatest, and starts beyond the bound if the caller says so.
NOINLINE int passes(uint8_t first, uint8_t last) {
    int beyond = 0, trips = 0;
    uint8_t at = first;
    do beyond += (at > last) + 2 * (at < first); while (++at <= last && ++trips < 300);
    return beyond;
}

NOINLINE int meets(uint8_t at, uint8_t end) {
    int beyond = 0;
    for (; at != end; at++) beyond += at > end;
    return beyond;
}

// The follower is faster than the counter, or starts ahead of it.
NOINLINE int follows(uint8_t start, uint8_t count, uint8_t step) {
    uint8_t sum = start;
    int wraps = 0;
    for (uint8_t i = 0; i < count; i++) wraps += __builtin_add_overflow(sum, (uint8_t)(step & 1), &sum);
    return wraps;
}

NOINLINE unsigned triangle(unsigned from, unsigned to) { unsigned sum = 7; for (unsigned i = from; i < to; i++) sum += 3 * i + 1; return sum; }
NOINLINE uint8_t countdown(uint8_t n, uint8_t by) { uint8_t sum = 1; do sum -= by; while (--n); return sum; }
NOINLINE long long widened(int from, int to) { long long sum = 0; for (int i = from; i <= to; i++) sum += i; return sum; }
NOINLINE char *skipped(char *p, int n) { while (n-- > 0) p += 3; return p; }
NOINLINE unsigned doubled(unsigned n) { unsigned x = 1; for (unsigned i = 0; i < n; i++) x += x; return x; }

NOINLINE void switched(int *a, int n, int negate) {
    for (int i = 0; i < n; i++)
        if (negate) a[i] = -a[i]; else seen += a[i];
}

NOINLINE int row_sum(const int *table, int row, int from, int to) {
    int sum = 0;
    for (int i = from; i < to; i++) sum += table[row + i] - table[row - i + 1];
    return sum;
}

NOINLINE int twins(const signed char *a, int n) {
    int sum = 0, j = 0;
    for (int i = 0; i < n; i++) { if (a[j] < 0) break; sum += a[i]; j++; }
    return 10 * sum + j;
}

// `copy` is made from a restricted pointer, and so may reach the same object.
int *volatile copy;
NOINLINE int based(int *restrict p, int *restrict q) { copy = p; *p = 1; *q = 2; *copy = 3; return *p + *q; }

int main(void) {
    CHECK(passes(zero + 3, 9) == 0 && passes(zero + 9, 3) == 1 && passes(zero + 250, 255) == 2 * (250 + 38));
    CHECK(meets(zero + 3, 9) == 0 && meets(zero + 250, 2) == 6);
    CHECK(follows(zero, 255, 1) == 0 && follows(zero + 1, 255, 1) == 1);
    CHECK(triangle(zero + 2, 6) == 53 && triangle(zero + 6, 2) == 7 && triangle(zero, 1) == 8);
    CHECK(countdown(zero + 3, 2) == 251 && countdown(zero, 1) == 1);
    CHECK(widened(zero - 3, 1000) == 500494 && widened(zero + 1, 0) == 0 && doubled(zero + 5) == 32);
    char text[16];
    CHECK(skipped(text, zero + 5) == text + 15 && skipped(text, zero - 1) == text);
    int a[8] = {1, 2, 4, 8, 16, 32, 64, 128};
    CHECK(row_sum(a, zero + 3, -2, 2) == 30 - 120);
    switched(a, zero + 3, 1), switched(a, zero + 4, 0);
    CHECK(seen == 1);
    CHECK(twins((const signed char[]){1, 2, -1, 4}, zero + 4) == 32 && based(a, a + 1) == 5);
    return 0;
}
