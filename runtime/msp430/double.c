/* The helpers for `double`. helpers.s calls those with two operands, with the right one first. */
#include <stdint.h>

typedef uint64_t bits;
#define WIDTH 64
#define FRACTION 52
#include "soft_float.h"

bits __weir_addd(bits b, bits a) { return add(a, b); }
bits __weir_subd(bits b, bits a) { return add(a, b ^ SIGN); }
bits __weir_mpyd(bits b, bits a) { return multiply(a, b); }
bits __weir_divd(bits b, bits a) { return divide(a, b); }
int __weir_cmpd(bits b, bits a) { return compare(a, b); }
PUBLIC int __unorddf2(bits a, bits b) { return is_nan(a) || is_nan(b); }

/* From a float. */
PUBLIC bits __mspabi_cvtfd(uint32_t x) {
  int exponent = x >> 23 & 0xff;
  uint32_t fraction = (x & 0x7fffff) << 7;
  if (exponent == 0xff) return fraction ? NOT_A_NUMBER : ((bits)x << 32 & SIGN) | INFINITE;
  return pack((bits)fraction << 32 | (exponent ? LEAD : 0), (exponent ? exponent : 1) - 127 + BIAS, x >> 31);
}

EXPORT_CONVERSIONS(d)
EXPORT_MATHEMATICS(double, )
