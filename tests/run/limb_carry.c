// A four-limb addition becomes one add and a chain of add-with-carry, whether the carry
// is found by comparing, by the overflow builtin, or in a double-width sum.
#include <stdint.h>
#define NOINLINE __attribute__((noinline))
#if UINTPTR_MAX > 0xffffffff
typedef uint64_t limb; typedef unsigned __int128 twice;
#elif UINTPTR_MAX > 0xffff
typedef uint32_t limb; typedef uint64_t twice;
#else
typedef uint16_t limb; typedef uint32_t twice;
#endif

#define COMPARE(i) { limb part = sum[i] + add[i], whole = part + carry; \
                     carry = (part < add[i]) | (whole < part); sum[i] = whole; }
#define BUILTIN(i) { limb part, first = __builtin_add_overflow(sum[i], add[i], &part); \
                     carry = first + __builtin_add_overflow(part, carry, &sum[i]); }
#define WIDEN(i) { twice whole = (twice)sum[i] + add[i] + carry; \
                   sum[i] = (limb)whole; carry = whole >> 8 * sizeof(limb); }
#define FOUR(step) limb carry = 0; step(0) step(1) step(2) step(3) (void)carry;

NOINLINE void by_compare(limb *restrict sum, const limb *restrict add) { FOUR(COMPARE) }
NOINLINE void by_builtin(limb *restrict sum, const limb *restrict add) { FOUR(BUILTIN) }
NOINLINE void by_widening(limb *restrict sum, const limb *restrict add) { FOUR(WIDEN) }

#define M ((limb)-1)
const limb rows[][3][4] = {
    {{1, 2, 3, 4}, {10, 20, 30, 40}, {11, 22, 33, 44}},
    {{M, M, M, 5}, {1, 0, 0, 0}, {0, 0, 0, 6}},
    {{M, M, M, M}, {M, M, M, M}, {M - 1, M, M, M}},
    {{1, 0, 7, 0}, {M, M, 0, M}, {0, 0, 8, M}},
    {{M, M - 1, M, 0}, {0, 1, 1, 0}, {M, M, 0, 1}},
};
void (*volatile ways[])(limb *restrict, const limb *restrict) = {by_compare, by_builtin, by_widening};

int main(void) {
    for (int way = 0; way < 3; way++)
        for (int row = 0; row < 5; row++) {
            limb sum[4];
            for (int i = 0; i < 4; i++) sum[i] = rows[row][0][i];
            ways[way](sum, rows[row][1]);
            for (int i = 0; i < 4; i++)
                if (sum[i] != rows[row][2][i]) return 1 + 5 * way + row;
        }
    return 0;
}
