/* The integer helpers that are written in C. helpers.s calls the 64-bit ones, with the right operand first. */
#include <stdint.h>
#include "../library/public.h"

#define MAGNITUDE(type, x) ((x) < 0 ? -(type)(x) : (type)(x))

#define SIGNED_DIVISION(quotient_name, remainder_name, signed_type, type) \
  PUBLIC signed_type quotient_name(signed_type a, signed_type b) {        \
    type quotient = MAGNITUDE(type, a) / MAGNITUDE(type, b);              \
    return (a ^ b) < 0 ? -quotient : quotient;                            \
  }                                                                       \
  PUBLIC signed_type remainder_name(signed_type a, signed_type b) {       \
    type remainder = MAGNITUDE(type, a) % MAGNITUDE(type, b);             \
    return a < 0 ? -remainder : remainder;                                \
  }

SIGNED_DIVISION(__mspabi_divi, __mspabi_remi, int16_t, uint16_t)
SIGNED_DIVISION(__mspabi_divli, __mspabi_remli, int32_t, uint32_t)

uint64_t __weir_mpyll(uint64_t b, uint64_t a) {
  uint64_t product = 0;
  for (; b; b >>= 1, a <<= 1)
    if (b & 1) product += a;
  return product;
}

static uint64_t divide(uint64_t a, uint64_t b, int wants_remainder) {
  uint64_t rest = 0;
  for (int round = 64; round; round--) {
    rest = rest << 1 | a >> 63;
    a <<= 1;
    if (rest >= b) {
      rest -= b;
      a |= 1;
    }
  }
  return wants_remainder ? rest : a;
}

uint64_t __weir_divull(uint64_t b, uint64_t a) { return divide(a, b, 0); }
uint64_t __weir_remull(uint64_t b, uint64_t a) { return divide(a, b, 1); }

int64_t __weir_divlli(int64_t b, int64_t a) {
  uint64_t quotient = divide(MAGNITUDE(uint64_t, a), MAGNITUDE(uint64_t, b), 0);
  return (a ^ b) < 0 ? -quotient : quotient;
}

int64_t __weir_remlli(int64_t b, int64_t a) {
  uint64_t remainder = divide(MAGNITUDE(uint64_t, a), MAGNITUDE(uint64_t, b), 1);
  return a < 0 ? -remainder : remainder;
}

/* libgcc's routines for counting bits. */
#define BIT_COUNTS(suffix, type, width)                                      \
  PUBLIC int __clz##suffix(type x) {                                         \
    int count = width;                                                       \
    for (; x; x >>= 1) count--;                                              \
    return count;                                                            \
  }                                                                          \
  PUBLIC int __ctz##suffix(type x) {                                         \
    int count = width;                                                       \
    for (; x; x <<= 1) count--;                                              \
    return count;                                                            \
  }                                                                          \
  PUBLIC int __popcount##suffix(type x) {                                    \
    int count = 0;                                                           \
    for (; x; x &= x - 1) count++;                                           \
    return count;                                                            \
  }                                                                          \
  PUBLIC int __parity##suffix(type x) { return __popcount##suffix(x) & 1; }  \
  PUBLIC int __ffs##suffix(type x) { return x ? __ctz##suffix(x) + 1 : 0; }

BIT_COUNTS(hi2, uint16_t, 16)
BIT_COUNTS(si2, uint32_t, 32)
BIT_COUNTS(di2, uint64_t, 64)

static uint16_t swap_bytes(uint16_t x) { return x << 8 | x >> 8; }
PUBLIC uint32_t __bswapsi2(uint32_t x) { return (uint32_t)swap_bytes(x) << 16 | swap_bytes(x >> 16); }
PUBLIC uint64_t __bswapdi2(uint64_t x) { return (uint64_t)__bswapsi2(x) << 32 | __bswapsi2(x >> 32); }
