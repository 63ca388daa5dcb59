// Compares MSP430's soft float with the hardware's, on the host. Built once for each format: -DSOURCE names its file,
// and -DREAL its type. The operands favour the hard cases: ties, cancellation, subnormals and the ends of the range.
#include <stdio.h>
#include <stdlib.h>
#include SOURCE

static uint64_t random_bits(void) {
  static uint64_t state = 88172645463325252;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

// Runs of equal bits make ties and long carries.
static uint64_t pattern(void) {
  uint64_t run = (~0ull >> random_bits() % 64) ^ (~0ull >> random_bits() % 64);
  switch (random_bits() % 5) {
    case 0: return run;
    case 1: return ~run;
    case 2: return random_bits() & run;
    case 3: return 1ull << random_bits() % 64 ^ run;
    default: return random_bits();
  }
}

static bits operand(int near) {
  int centres[] = {0, MAX_EXPONENT, BIAS, BIAS + 32, near, near, BIAS - near, random_bits() % MAX_EXPONENT};
  int spread = random_bits() & 1 ? 2 : FRACTION + 4;
  int exponent = centres[random_bits() % 8] + (int)(random_bits() % (2 * spread + 1)) - spread;
  exponent = exponent < 0 ? 0 : exponent > MAX_EXPONENT ? MAX_EXPONENT : exponent;
  return (random_bits() & SIGN) | (bits)exponent << FRACTION | (pattern() & (((bits)1 << FRACTION) - 1));
}

static bits a, b;

static void expect(const char *what, int holds) {
  if (holds) return;
  printf("%s is wrong for %#llx and %#llx\n", what, (unsigned long long)a, (unsigned long long)b);
  exit(1);
}

#define SAME(soft, hard) expect(#soft, is_nan(bits_of(hard)) ? is_nan(soft) : (soft) == bits_of(hard))

// The runtime's own floor and its kin hide the host's here, so the long double ones stand in.
long double ldexpl(long double, int), floorl(long double), ceill(long double);

static REAL hardware_root(REAL x) {
  double wide = x;
  __asm__("sqrtsd %0, %0" : "+x"(wide));
  return wide;
}

int main(void) {
  for (long round = 0; round < 400000; round++) {
    a = operand(BIAS);
    b = operand(exponent_field(a));
    REAL x = value_of(a), y = value_of(b);
    SAME(add(a, b), x + y);
    SAME(multiply(a, b), x * y);
    SAME(divide(a, b), x / y);
    SAME(square_root(a), hardware_root(x));
    SAME(round_whole(a, is_negative(a)), floorl(x));
    SAME(round_whole(a, !is_negative(a)), ceill(x));
    int power = (int)(random_bits() % (6 * MAX_EXPONENT)) - 3 * MAX_EXPONENT;
    SAME(scale(a, power), ldexpl(x, power));
    expect("compare", compare(a, b) == (x < y ? -1 : x != y));

    uint64_t whole = pattern();
    SAME(from_long(whole, 0), (uint32_t)whole);
    SAME(from_long_long(whole, 0), whole);
    if (x > -0x1p31 && x < 0x1p32) expect("to_long", to_long(a) == (uint32_t)(int64_t)x);
    if (x >= -0x1p63 && x < 0x1p64) expect("to_long_long", to_long_long(a) == (x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x));
#if WIDTH == 32
    uint64_t exponent = round % 8 ? 1023 - 160 + random_bits() % 320 : round % 16 ? 0x7ff : 0;
    union { uint64_t pattern; double value; } other = {(whole & 0x800fffffffffffff) | exponent << 52};
    SAME(__mspabi_cvtdf(other.pattern), other.value);
    SAME(__mspabi_fltlif(whole), (int32_t)whole);
    SAME(__mspabi_fltllif(whole), (int64_t)whole);
#else
    union { uint32_t pattern; float value; } other = {whole};
    SAME(__mspabi_cvtfd(other.pattern), other.value);
    SAME(__mspabi_fltlid(whole), (int32_t)whole);
    SAME(__mspabi_fltllid(whole), (int64_t)whole);
#endif
  }
  return 0;
}
