// Mask arithmetic written to run in constant time stays free of branches on every
// target: recognising a mask as a choice must never turn it into a jump.
#include <stdint.h>
#define NOINLINE __attribute__((noinline))

NOINLINE uint32_t blend(uint32_t secret, uint32_t a, uint32_t b) {
    uint32_t mask = 0 - (secret & 1);
    return (a & mask) | (b & ~mask);
}

NOINLINE uint16_t bit_to_level(uint8_t secret) {
    uint16_t mask = 0u - ((secret >> 2) & 1u);
    return mask & 3841;
}

NOINLINE uint16_t reduce_once(uint16_t secret) {
    uint16_t less = secret - 7681u;
    uint16_t mask = 0u - (less >> 15);
    return less + (mask & 7681u);
}

NOINLINE void swap_if_equal(uint16_t *a, uint16_t *b, uint8_t secret, uint8_t wanted) {
    uint16_t equal = (uint16_t)((secret ^ wanted) - 1u) >> 15;
    uint16_t change = (*a ^ *b) & (0u - equal);
    *a ^= change;
    *b ^= change;
}

volatile uint8_t first = 0;

int main(void) {
    for (uint16_t n = first; n < 256; n++) {
        uint16_t a = 0x1234, b = 0xfedc, x = n * 60u;
        if (blend(n, 0x89abcdef, 0x13572468) != (n & 1 ? 0x89abcdef : 0x13572468)) return 1;
        if (bit_to_level(n) != (n & 4 ? 3841 : 0)) return 2;
        if (reduce_once(x) != (x < 7681 ? x : x - 7681)) return 3;
        swap_if_equal(&a, &b, n, 200);
        if (a != (n == 200 ? 0xfedc : 0x1234) || (a ^ b) != (0x1234 ^ 0xfedc)) return 4;
    }
    return 0;
}
