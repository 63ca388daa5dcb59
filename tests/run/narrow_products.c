// A product by shifts whose upper bits are known to be clear: the 7 is 8 - 1, and the 8 lies above all that can be set.
#include <stdint.h>

__attribute__((noinline)) uint16_t times_7(uint8_t a, uint8_t b) { return (a < b) * 7; }
__attribute__((noinline)) uint8_t times_15(uint8_t a) { return (a & 1) * 15; }
__attribute__((noinline)) uint32_t times_511(uint8_t a) { return (uint32_t)(a & 1) * 511; }

int main(void) { return times_7(1, 2) != 7 || times_7(2, 1) != 0 || times_15(3) != 15 || times_511(5) != 511; }
