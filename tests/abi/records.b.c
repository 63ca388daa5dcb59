#include "records.h"

#define DEFINE(name, ...) \
    name early_##name(name value, int add) { \
        value.b += add; \
        return value; \
    } \
    name late_##name(long a, long b, long c, long d, long e, double f, double g, double h, double i, double j, \
                     double k, double l, name value, int add, double more) { \
        value.b += add + (int)more + (a + b + c + d + e) + (int)(f + g + h + i + j + k + l); \
        return value; \
    } \
    long listed_##name(int count, ...) { \
        va_list list; \
        va_start(list, count); \
        long sum = 0; \
        while (count--) { \
            name value = va_arg(list, name); \
            sum = 3 * sum + (long)value.a + 2 * (long)value.b; \
            sum += va_arg(list, int); \
        } \
        va_end(list); \
        return sum; \
    }
RECORDS(DEFINE)
