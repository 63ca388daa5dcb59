// What outlives a call: values in memory that the callee cannot write, and the results of functions that write nothing.
#include "check.h"

struct pair { int left; long right; };
static int hidden, other, exposed, *volatile to_exposed = &exposed;
static volatile int one = 1;

NOINLINE static void bump_hidden(void) { hidden++; }
NOINLINE static void bump_other(void) { other++; }
NOINLINE static void bump_through(int *place) { ++*place; }
NOINLINE static void bump_right(struct pair *pair) { pair->right++; }
NOINLINE static void clear_bytes(void *place, unsigned size) { for (char *byte = place; size--;) *byte++ = 0; }
NOINLINE static void odd(int depth);
NOINLINE static void even(int depth) { if (depth) odd(depth - 1); else other++; }
NOINLINE static void odd(int depth) { if (depth) even(depth - 1); else bump_hidden(); }
NOINLINE static void call(void (*action)(void)) { action(); }
NOINLINE static struct pair make(int value) { struct pair made = {value, value}; return made; }
// Once its argument is shared, it writes by name what its caller had passed by address.
static void bump_often(int *place) { for (int i = 0; i < one; i++) if (one) ++*place; else bump_often(place); }

NOINLINE static int sum(const int *values, int count) { int all = 0; while (count--) all += *values++; return all; }
NOINLINE static int read_hidden(void) { return hidden; }
__attribute__((const)) NOINLINE static int divide(int a, int b) { return a / b; }

NOINLINE static int sums_while_writing(int *values, int count) {
    int all = 0;
    for (int i = 0; i < count; i++) { all += sum(values, 2); values[i & 1]++; }
    return all;
}
NOINLINE static int reads_while_counting(int count) {
    int all = 0;
    for (int i = 0; i < count; i++) { all += read_hidden(); hidden++; }
    return all;
}
NOINLINE static int guarded(int divisor, const int *values, int count) {
    int all = 0;
    for (int i = 0; i < count; i++) { if (divisor) all += divide(12, divisor); if (values) all += sum(values, 1); }
    return all;
}

NOINLINE static void accumulate(int *total, const int *values, int count) { for (int i = 0; i < count; i++) *total += values[i]; }
NOINLINE static void accumulate_some(long *total, const int *values, int count) {
    for (int i = 0; i < count; i++) if (values[i] > 100) *total += values[i];
}

__attribute__((weak, const)) int absent(void);
NOINLINE static int asks_if_present(int count) { int all = 0; for (int i = 0; i < count; i++) all += absent ? absent() : i; return all; }

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static int depth_of(const int *outer, int n) { int own = *outer + 1; return n ? depth_of(&own, n - 1) + own : 0; }

NOINLINE static unsigned long mix(unsigned long a, unsigned long b, const unsigned long *words, int count) {
    for (int i = 0; i < count; i++) {
        unsigned long next = a + (b * b & 0xffff) + words[i] + 0x1234;
        a = (b ^ next ^ words[0] ^ (unsigned)i) & 0xffffff;
        b = (next + next + a + words[1]) & 0xffffff;
    }
    return a + b;
}

int main(void) {
    int before = hidden = one;
    bump_other();
    CHECK(hidden == before && other == 1);
    bump_hidden();
    CHECK(hidden == before + 1);
    even(3);
    CHECK(hidden == before + 2 && other == 1);
    odd(3);
    CHECK(hidden == before + 2 && other == 2);
    call(bump_hidden);
    CHECK(hidden == before + 3);
    bump_often(&hidden);
    CHECK(hidden == before + 4);
    exposed = one;
    bump_through(to_exposed);
    CHECK(exposed == 2);

    struct pair pair = {one, one};
    bump_right(&pair);
    CHECK(pair.left == 1 && pair.right == 2);
    bump_through(&pair.left);
    CHECK(pair.left == 2);
    pair = make(7);
    CHECK(pair.left == 7 && pair.right == 7);
    clear_bytes(&pair, sizeof pair);
    CHECK(pair.left == 0 && pair.right == 0);

    int values[3] = {one, 2, 3}, first = sum(values, 3);
    CHECK(first == 6 && sum(values, 3) == 6 && sum(values, 2) == 3);
    if (one) values[1] = 5;
    CHECK(sum(values, 3) == 9);
    CHECK(sums_while_writing(values, 3 * one) == 6 + 7 + 8);
    before = read_hidden();
    bump_hidden();
    CHECK(read_hidden() == before + 1);
    CHECK(reads_while_counting(2 * one) == 2 * before + 3);
    CHECK(guarded(one - 1, one ? 0 : values, 3) == 0 && guarded(4 * one, values, 2) == 12);

    accumulate(&values[1], values, 3 * one);
    CHECK(values[1] == 21);
    accumulate_some(one ? 0 : &pair.right, values, 3 * one);
    CHECK(asks_if_present(4 * one) == 6);
    CHECK(fibonacci(10 * one) == 55 && depth_of(&first, 4 * one) == 7 + 8 + 9 + 10);
    const unsigned long words[3] = {3, 0x50005, 77};
    CHECK(mix(one, 2, words, 3 * one) == 3950409);
    return 0;
}
