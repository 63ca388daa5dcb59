// A division, load or store that a test protects never runs when the test fails: not
// as one arm of a select, and not lifted out of a loop that would not have reached it.
#include <limits.h>
#include <stddef.h>
#define NOINLINE __attribute__((noinline))

NOINLINE int divide_or(int a, int b, int otherwise) { return b != 0 ? a / b : otherwise; }
NOINLINE int remainder_or_zero(int a, int b) { return b == -1 ? 0 : a % b; }
NOINLINE int load_or(const int *p, int otherwise) { return p ? *p : otherwise; }
NOINLINE int both_positive(const int *p, const int *q) { return *p > 0 && *q > 0; }
NOINLINE void raise_to(int *p, int floor) { if (*p < floor) *p = floor; }

NOINLINE int repeated(int times, int a, int b, const int *p) {
    int sum = 0;
    for (int i = 0; i < times; i++) sum += (a / b + *p) ^ i;
    return sum;
}

NOINLINE int where_marked(const char *marks, int count, int a, int b, const int *p) {
    int sum = 0;
    for (int i = 0; i < count; i++)
        if (marks[i]) sum += a / b + *p;
    return sum;
}

volatile int zero = 0;
int *volatile nowhere = NULL;
static const int read_only = 50;

int main(void) {
    int five = 5, negative = -1;
    int *volatile fixed = (int *)&read_only;
    if (divide_or(7, zero, 3) != 3 || divide_or(-7, zero + 2, 3) != -3) return 1;
    if (remainder_or_zero(INT_MIN + zero, zero - 1) != 0 || remainder_or_zero(-7, zero + 4) != -3) return 2;
    if (load_or(nowhere, 9) != 9 || load_or(&five, zero) != 5) return 3;
    if (both_positive(&negative, nowhere) || !both_positive(&five, fixed)) return 4;
    if (repeated(zero, 1, zero, nowhere) != 0 || repeated(zero + 2, 9, 3, &five) != 17) return 5;
    if (where_marked("\0\0\0", zero + 3, 1, zero, nowhere) != 0) return 6;
    if (where_marked("\1\0\1", zero + 3, 9, 3, &five) != 16) return 7;
    raise_to(fixed, zero + 50);
    raise_to(&five, zero + 6);
    return five == 6 ? 0 : 8;
}
