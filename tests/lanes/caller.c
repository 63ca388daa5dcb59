#include "calls.h"

/* The bytes make a normal number in any floating format. The x87 keeps only ten of each sixteen. */
static void fill(void *object, unsigned size, int seed)
{
    for (unsigned at = 0; at < size; at++)
        ((unsigned char *)object)[at] = 0x81 + (seed * 7 + at) % 61;
}

static int same(const void *left, const void *right, unsigned size, int has_padding)
{
    for (unsigned at = 0; at < size; at++)
        if (((unsigned char *)left)[at] != ((unsigned char *)right)[at] && !(has_padding && at % 16 >= 10))
            return 0;
    return 1;
}

#define SAME(T, a, b) same(&a, &b, sizeof(T), _Generic(a, large: 1, boxed_large: 1, default: 0))
#define TRY(T) { \
        T v[9], got; \
        shape++; \
        for (int n = 0; n < 9; n++) \
            fill(&v[n], sizeof(T), n); \
        for (int n = 0; n < 9; n++) { \
            pick_##T(n, v[0], 2, v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8]); \
            got = pick_##T(n, v[0], 2, v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8]); \
            if (!SAME(T, got, v[n])) \
                return shape; \
            if (__alignof__(T) > 16) \
                continue; \
            got = last_##T(n + 1, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8]); \
            if (!SAME(T, got, v[n])) \
                return 100 + shape; \
        } \
    }

int main(void)
{
    int shape = 0;
    SHAPES(TRY)
    return 0;
}
