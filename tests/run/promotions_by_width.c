// Promotions, the types of constants and the usual conversions follow the target's own
// int and long, both in folded constants and at run time: int has 16 bits on two targets.
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#define NOINLINE __attribute__((noinline))
#define SMALL_INT (INT_MAX == 32767)
#define WIDE_LONG (LONG_MAX > 2147483647)
#define IS(type, value) _Generic((value), type: 1, default: 0)

NOINLINE long difference(uint16_t a, uint16_t b) { return a - b; }
NOINLINE uint32_t sum(uint16_t a, uint16_t b) { return a + b; }
NOINLINE uint32_t product(uint16_t a, uint16_t b) { return a * b; }
NOINLINE int less(int16_t a, uint16_t b) { return a < b; }
NOINLINE int long_less(long a, unsigned b) { return a < b; }
NOINLINE uint32_t inverted(uint16_t a) { return ~a; }
NOINLINE int byte_mean(uint8_t a, uint8_t b) { return (a + b) >> 1; }
NOINLINE int8_t divided(int8_t a, uint16_t b) { a /= b; return a; }

struct fields { unsigned narrow : 15, full : 16; };
volatile struct fields fields = {1, 1};
volatile uint16_t zero = 0;

int main(void) {
    uint16_t z = zero;
    if (difference(z + 1, 2) != (SMALL_INT ? 65535 : -1)) return 1;
    if (sum(z + 65535u, 3) != (SMALL_INT ? 2 : 65538)) return 2;
    if (product(z + 300, 300) != (SMALL_INT ? 24464 : 90000)) return 3;
    if (less(-1, z + 1) != !SMALL_INT || ((int16_t)-1 < (uint16_t)1) != !SMALL_INT) return 4;
    if (long_less(-1, z + 1) != (SMALL_INT || WIDE_LONG)) return 5;
    if (inverted(z) != (SMALL_INT ? 0xffff : 0xffffffff)) return 6;
    if (byte_mean(z + 255, 253) != 254) return 7;
    if (divided(-100, z + 7) != (SMALL_INT ? -124 : -14)) return 8;
    if (IS(long, 40000) != SMALL_INT || IS(unsigned, 0x9c40) != SMALL_INT) return 9;
    if (IS(long, -32768) != SMALL_INT || IS(long, 3000000000) != WIDE_LONG) return 10;
    if (IS(unsigned, +z) != SMALL_INT || !IS(int, +(uint8_t)z) || !IS(int, (uint8_t)z << 1L)) return 11;
    if (!(fields.narrow - 2 < 0) || (fields.full - 2 < 0) != !SMALL_INT) return 12;
    if (!IS(size_t, sizeof z) || !IS(ptrdiff_t, &z - &z)) return 13;
    if (('\xff' < 0) != (CHAR_MIN < 0) || ((char)(z + 200) < 0) != (CHAR_MIN < 0)) return 14;
    return 0;
}
