// A va_list is an array, a record or a pointer by target. It is passed on, copied, and reached through a pointer.
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

struct pair { char tag; long value; };
struct reader { int left; va_list list; };

__attribute__((noinline)) static long sum_list(int count, va_list list) {
    long sum = 0;
    while (count--) sum += va_arg(list, long);
    return sum;
}

__attribute__((noinline)) static int next(va_list *list) { return va_arg(*list, int); }

__attribute__((noinline)) static int first_two(va_list list) {
    va_list own;
    va_copy(own, list);
    int sum = next(&own);
    sum += next(&own);
    va_end(own);
    return sum;
}

static long twice(int count, ...) {
    struct reader reader = {count};
    va_list again;
    va_start(reader.list, count);
    va_copy(again, reader.list);
    long (*volatile sum)(int, va_list) = sum_list;
    long total = sum(reader.left, reader.list) + sum_list(count, again);
    va_end(again);
    va_end(reader.list);
    return total;
}

static int two(int unused, ...) {
    va_list list;
    va_start(list, unused);
    int sum = first_two(list);
    va_end(list);
    return sum;
}

static int mixed(int unused, ...) {
    va_list list;
    va_start(list, unused);
    int right = va_arg(list, int) == 'x' && va_arg(list, double) == 1.5 && va_arg(list, uint64_t) == UINT64_C(1) << 40;
    right = right && va_arg(list, struct pair).value == 70000 && va_arg(list, size_t) == sizeof(int);
    right = right && va_arg(list, long double) == 0.25L;
    va_end(list);
    return right;
}

int main(void) {
    if (twice(10, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 100000L) != 200090) return 1;
    if (two(0, 3, 4) != 7) return 2;
    return mixed(0, (char)'x', 1.5f, UINT64_C(1) << 40, (struct pair){'p', 70000}, sizeof(int), 0.25L) ? 0 : 3;
}
