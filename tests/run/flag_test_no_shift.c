// Moving or testing one flag bit needs no long run of shifts and no shift loop on
// machines that shift one place at a time, however the source spells it.
#include <stdint.h>
#define NOINLINE __attribute__((noinline))

NOINLINE uint16_t copy_by_shift(uint16_t to, uint16_t from) { return to | ((from >> 13) & 1u) << 6; }

NOINLINE uint16_t copy_by_test(uint16_t to, uint16_t from) {
    if (from & 0x2000u) to |= 0x40u;
    return to;
}

NOINLINE uint16_t raise_by_shift(uint16_t status) { return (status & 0x20u) << 6; }
NOINLINE uint16_t raise_by_test(uint16_t status) { return status & 0x20u ? 0x800u : 0; }
NOINLINE uint8_t long_by_shift(uint32_t status) { return (status >> 21) & 1; }
NOINLINE uint8_t long_by_test(uint32_t status) { return (status & 0x200000ul) != 0; }

volatile uint32_t one = 1;

int main(void) {
    uint32_t bit = one;
    for (int n = 0; n < 32; n++, bit += bit) {
        uint16_t low = (uint16_t)bit, rest = (uint16_t)~bit;
        if (copy_by_shift(0x8001, low) != (n == 13 ? 0x8041 : 0x8001)) return 1;
        if (copy_by_test(0x8001, rest) != (n == 13 ? 0x8001 : 0x8041)) return 2;
        if (copy_by_shift(0x40, rest) != 0x40 || copy_by_test(0x40, low) != 0x40) return 3;
        if (raise_by_shift(low) != (n == 5 ? 0x800 : 0)) return 4;
        if (raise_by_test(rest) != (n == 5 ? 0 : 0x800)) return 5;
        if (long_by_shift(bit) != (n == 21) || long_by_shift(~bit) != (n != 21)) return 6;
        if (long_by_test(bit) != (n == 21) || long_by_test(~bit) != (n != 21)) return 7;
    }
    return 0;
}
