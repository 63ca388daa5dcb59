/* The helpers for `float`. */
#include <stdint.h>

typedef uint32_t bits;
#define WIDTH 32
#define FRACTION 23
#include "soft_float.h"

PUBLIC bits __mspabi_addf(bits a, bits b) { return add(a, b); }
PUBLIC bits __mspabi_subf(bits a, bits b) { return add(a, b ^ SIGN); }
PUBLIC bits __mspabi_mpyf(bits a, bits b) { return multiply(a, b); }
PUBLIC bits __mspabi_divf(bits a, bits b) { return divide(a, b); }
PUBLIC int __mspabi_cmpf(bits a, bits b) { return compare(a, b); }
PUBLIC int __unordsf2(bits a, bits b) { return is_nan(a) || is_nan(b); }

/* From a double. One that is subnormal rounds to zero whatever its leading bit is taken to be. */
PUBLIC bits __mspabi_cvtdf(uint64_t x) {
  uint32_t high = x >> 32, low = x;
  int exponent = high >> 20 & 0x7ff;
  bits fraction = (high & 0xfffff) << 10 | low >> 22 | ((low & 0x3fffff) != 0);
  if (exponent == 0x7ff && fraction) return NOT_A_NUMBER;
  return pack(LEAD | fraction, exponent - 1023 + BIAS, is_negative(high));
}

EXPORT_CONVERSIONS(f)
EXPORT_MATHEMATICS(float, f)
