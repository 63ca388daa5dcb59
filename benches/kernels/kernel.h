/* What the kernels share. Each prints a checksum, and spends nearly all its time in one function. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define KERNEL __attribute__((noinline))

static uint64_t state = 88172645463325252u;

static inline uint32_t random32(void) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state >> 32;
}
