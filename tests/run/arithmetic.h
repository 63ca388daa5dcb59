// Every integer operation at one width, on values at the edges of each byte, with variable and with constant operands.
// The results of each group are hashed. The file that includes this gives the types and the hashes, which gcc confirms.
#include <stdint.h>
#include "check.h"

#define WIDTH (8 * (int)sizeof(U))
#define COUNT(array) (int)(sizeof array / sizeof *array)

static const U values[] = {
    0, 1, 2, 10, 0x7f, 0x80, (U)-1, (U)-2, (U)-100, (U)((U)-1 / 2), (U)((U)-1 / 2 + 1), (U)((U)-1 >> WIDTH / 2),
    (U)((U)1 << WIDTH / 2), (U)0x0123456789abcdef, (U)0xff00a50080005a00,
};

static uint16_t hash;

NOINLINE static void mix(U value) {
    for (int i = 0; i < (int)sizeof value; i++) hash = (uint16_t)(hash << 5 | hash >> 11) + ((uint8_t *)&value)[i] + 1u;
}

// `1u *` keeps a narrow operand from becoming a signed int, which could overflow.
NOINLINE static void sums(U a, U b) { mix(1u * a + b); mix(1u * a - b); mix(-(1u * a)); mix(a & b); mix(a | ~b); mix(a ^ b); }
NOINLINE static void products(U a, U b) { mix(1u * a * b); mix((U)(1u * (uint8_t)a * (uint8_t)b)); mix((U)(int8_t)a * (1u * (U)(int16_t)b)); }

NOINLINE static void quotients(U a, U b) {
    if (b) mix(a / b), mix(a % b);
    if (b && (S)b != -1) mix((S)a / (S)b), mix((S)a % (S)b);
}

NOINLINE static void comparisons(U a, U b) {
    mix((a == b) | (a < b) << 1 | (a <= b) << 2 | ((S)a < (S)b) << 3 | ((S)a <= (S)b) << 4 | ((S)a > (S)b) << 5);
    mix(a > b ? a : b);
    mix((S)a >= (S)b ? 3 : a);
    if (a & b) mix(1);
    if ((U)(1u * a + b) < a) mix(2);
}

NOINLINE static void shifts(U a, U b) {
    int count = b % WIDTH;
    mix(1u * a << count); mix(a >> count); mix((S)a >> count); mix(1u * a << count | a >> (-count & (WIDTH - 1)));
}

#define SHIFT(n) if (n < WIDTH) mix(1u * a << n % WIDTH), mix(a >> n % WIDTH), mix((S)a >> n % WIDTH), mix(a >> n % WIDTH & 1);
NOINLINE static void constant_shifts(U a) {
    SHIFT(1) SHIFT(2) SHIFT(3) SHIFT(4) SHIFT(5) SHIFT(6) SHIFT(7) SHIFT(8) SHIFT(9) SHIFT(12) SHIFT(14) SHIFT(15)
    SHIFT(16) SHIFT(17) SHIFT(23) SHIFT(24) SHIFT(31) SHIFT(32) SHIFT(45) SHIFT(63)
}

#define WITH(k) mix(1u * a + (U)(k)); mix((U)(k) - 1u * a); mix(a & (U)(k)); mix(a | (U)(k)); mix(a ^ (U)(k)); \
    mix((a == (U)(k)) | (a < (U)(k)) << 1 | (a > (U)(k)) << 2 | ((S)a < (S)(k)) << 3 | ((S)a > (S)(k)) << 4);
NOINLINE static void constant_operands(U a) { WITH(0) WITH(1) WITH(-1) WITH(8) WITH(0x80) WITH(0xff00) WITH(0x7fffffff) WITH(-100) }

#define BY(k) mix(1u * a * (U)(k)); mix(a / (U)(k)); mix(a % (U)(k)); mix((S)a / (S)(k)); mix((S)a % (S)(k));
NOINLINE static void constant_factors(U a) { BY(2) BY(3) BY(10) BY(64) BY(-7) BY(257) }

NOINLINE static void widths(U a) {
    mix((int8_t)a); mix((int16_t)a); mix((int32_t)a); mix((uint8_t)a); mix((uint16_t)a); mix((_Bool)a);
    mix((int64_t)(S)a >> 40); mix(__builtin_bswap64(a) >> (64 - WIDTH)); mix(__builtin_popcountll(a));
    if (a) mix(__builtin_clzll(a)), mix(__builtin_ctzll(a));
}

int main(void) {
    static void (*const of_two[])(U, U) = {sums, products, quotients, comparisons, shifts};
    static void (*const of_one[])(U) = {constant_shifts, constant_operands, constant_factors, widths};
    static const uint16_t hashes[] = HASHES;
    for (int group = 0; group < COUNT(hashes); group++) {
        hash = 0;
        for (int i = 0; i < COUNT(values); i++) {
            if (group >= COUNT(of_two)) of_one[group - COUNT(of_two)](values[i]);
            else for (int j = 0; j < COUNT(values); j++) of_two[group](values[i], values[j]);
        }
        if (hash != hashes[group]) return group + 1;
    }
    return 0;
}
