// A pointer difference is an exact division, so scaling it back cancels: no divide,
// multiply or mask is left. A division that may have a remainder must not cancel.
#include <stddef.h>
#include <stdint.h>
#define NOINLINE __attribute__((noinline))

struct sample { int32_t x, y, z; };

NOINLINE struct sample *there_and_back(struct sample *a, struct sample *b) { return a + (b - a); }
NOINLINE size_t bytes_between(struct sample *a, struct sample *b) { return (b - a) * sizeof *a; }

NOINLINE struct sample *same_place(struct sample *other, struct sample *a, struct sample *b) {
    return other + (b - a);
}

NOINLINE int32_t last_z(struct sample *a, struct sample *b) {
    ptrdiff_t count = b - a;
    return a[count - 1].z;
}

NOINLINE size_t known_exact(size_t bytes) {
    if (bytes % 12 != 0) __builtin_unreachable();
    return bytes / 12 * 12;
}

NOINLINE size_t not_exact(size_t bytes) { return bytes / 12 * 12; }

struct sample left[9], right[9];
volatile int seven = 7;

int main(void) {
    struct sample *a = left + 2, *b = left + seven;
    left[6].z = -123456;
    if (there_and_back(a, b) != b || there_and_back(b, a) != a) return 1;
    if (bytes_between(a, b) != 60 || bytes_between(b, a) != (size_t)-60) return 2;
    if (same_place(right, a, b) != right + 5 || same_place(right + 8, b, a) != right + 3) return 3;
    if (last_z(a, b) != -123456) return 4;
    if (known_exact(seven * 12) != 84) return 5;
    if (not_exact(seven * 12 + 11) != 84 || not_exact(seven) != 0) return 6;
    return 0;
}
