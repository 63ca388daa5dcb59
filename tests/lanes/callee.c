#include "calls.h"

#define DEFINE(T) \
    T pick_##T(int which, T a, float f, T b, T c, T d, T e, T g, T h, T i, T j) { \
        T all[] = {a, b, c, d, e, g, h, i, j}; \
        return all[which + (int)f - 2]; \
    } \
    T last_##T(int count, ...) { \
        va_list list; \
        va_start(list, count); \
        T last = va_arg(list, T); \
        while (--count) \
            last = va_arg(list, T); \
        va_end(list); \
        return last; \
    }
SHAPES(DEFINE)
