#include <stdarg.h>

#include "shared.h"

static int count = 100;
__attribute__((noinline)) static int helper(void) { static int calls; return count++ + calls++; }
int other_count(void) { return helper(); }
const char *other_text(void) { return "other"; }

extern int twice(int x);
int scaled(int x) { return 3 * x; }
int old_style(x) { return x + 1; }
int never_called(int x) { return x * x; }
const int table[] = {10, 20, 30};

int chosen(void) { return 2; }
__attribute__((weak)) int fallback(void) { return 7; }
__attribute__((weak)) int overridden(void) { return 9; }
int second_name(void) __attribute__((alias("overridden")));

volatile int counter;
extern volatile int counter_again __attribute__((alias("counter")));

__attribute__((common)) int pool[8];
int *other_pool(void) { pool[7] = 77; return pool; }

struct point moved(struct point from, long by) { from.x += by; from.level++; return from; }

int total(int count, ...) {
    va_list list;
    va_start(list, count);
    int sum = 0;
    while (count--) sum += va_arg(list, int);
    va_end(list);
    return sum;
}
