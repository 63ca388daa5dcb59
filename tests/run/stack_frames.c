/* Over-aligned locals, stack allocation beside arguments on the stack, and small copies and fills of every size. */
#include <stdint.h>
#include <string.h>

__attribute__((noinline)) static long sum(long a, long b, long c, long d, long e, long f, long g, const char *h) {
    return a + b + c + d + e + f + g + h[0];
}

__attribute__((noinline)) static int is_aligned(const void *volatile address, uintptr_t align) {
    return (uintptr_t)address % align == 0;
}

__attribute__((noinline)) static int dynamic(int size) {
    _Alignas(128) char fixed[3] = {1, 2, 3};
    char *first = __builtin_alloca(size);
    memset(first, 4, size);
    for (int round = 1; round < 5; round++) {
        char array[size + round];
        memset(array, round, sizeof array);
        if (sum(1, 2, 3, 4, 5, 6, 7, array) != 28 + round || !is_aligned(array, __BIGGEST_ALIGNMENT__)) return 0;
    }
    return is_aligned(fixed, 128) && fixed[2] == 3 && first[0] == 4 && first[size - 1] == 4;
}

static unsigned char bytes[300];

static void reset(void) {
    for (int i = 0; i < 300; i++) bytes[i] = i;
}

/* Whether just the `size` bytes from `at` have changed, to `first`, `first + step` and so on. */
__attribute__((noinline)) static int holds(int at, int size, int first, int step) {
    for (int i = 0; i < 300; i++)
        if (bytes[i] != (unsigned char)(i < at || i >= at + size ? i : first + step * (i - at))) return 0;
    reset();
    return 1;
}

#define SIZE(n) \
    memcpy(bytes + 1, bytes + 150, n); if (!holds(1, n, 150, 1)) return 2; \
    memmove(bytes + 3, bytes + 1, n); if (!holds(3, n, 1, 1)) return 3; \
    memset(bytes + 1, 0xa5, n); if (!holds(1, n, 0xa5, 0)) return 4; \
    memset(bytes + 1, byte, n); if (!holds(1, n, 0x91, 0)) return 5;

int main(void) {
    volatile int byte = 0x791;
    if (!dynamic(1) || !dynamic(100)) return 1;
    reset();
    SIZE(0) SIZE(1) SIZE(3) SIZE(6) SIZE(7) SIZE(8) SIZE(11) SIZE(15) SIZE(16) SIZE(17) SIZE(23) SIZE(31) SIZE(64) SIZE(141)
    return 0;
}
