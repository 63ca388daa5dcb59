/* IEEE 754 arithmetic on the bits of one format, rounded to nearest with ties to even, subnormals included.
   The file that includes this defines the type `bits`, WIDTH, and FRACTION, the width of the fraction's field. */
#include "../library/public.h"

#define SIGN ((bits)1 << (WIDTH - 1))
#define MAX_EXPONENT ((1 << (WIDTH - 1 - FRACTION)) - 1)
#define BIAS (MAX_EXPONENT / 2)
#define INFINITE ((bits)MAX_EXPONENT << FRACTION)
#define NOT_A_NUMBER (INFINITE | (bits)1 << (FRACTION - 1))
#define ONE ((bits)BIAS << FRACTION)

/* While it is worked on, a significand has its leading bit at LEAD, which leaves one bit above it for a carry and GUARD
   bits below its last for rounding. The lowest is sticky: it is set if anything was lost below it. */
#define LEAD (SIGN >> 1)
#define GUARD (WIDTH - 2 - FRACTION)

static bits magnitude(bits x) { return x & ~SIGN; }
static int is_nan(bits x) { return magnitude(x) > INFINITE; }
static int is_negative(bits x) { return (x & SIGN) != 0; }
static int exponent_field(bits x) { return (uint16_t)(x >> (WIDTH - 16)) >> (FRACTION - (WIDTH - 16)) & MAX_EXPONENT; }

static bits shift_sticky(bits x, int count) {
  for (; count > 0 && x > 1; count--) x = x >> 1 | (x & 1);
  return x;
}

/* Gives the significand of a finite number. That of a subnormal is normalized too. */
static bits unpack(bits x, int *exponent) {
  bits significand = x << GUARD & (LEAD - 1);
  *exponent = exponent_field(x);
  if (*exponent) return significand | LEAD;
  for (*exponent = 1; significand && significand < LEAD; significand <<= 1) --*exponent;
  return significand;
}

/* Rounds significand / LEAD * 2 ^ (exponent - BIAS). */
static bits pack(bits significand, int exponent, int negative) {
  bits result = 0;
  if (significand) {
    for (; significand < LEAD >> 8; significand <<= 8) exponent -= 8;
    for (; significand < LEAD; significand <<= 1) exponent--;
    if (significand & SIGN) {
      significand = shift_sticky(significand, 1);
      exponent++;
    }
    if (exponent < 1) {
      significand = shift_sticky(significand, 1 - exponent);
      exponent = 1;
    }
    significand += (1 << (GUARD - 1)) - 1 + ((significand & 1 << GUARD) != 0);
    /* The leading bit, and any carry from rounding, add to the exponent. */
    result = exponent >= MAX_EXPONENT ? INFINITE : ((bits)(exponent - 1) << FRACTION) + (significand >> GUARD);
  }
  return negative ? result | SIGN : result;
}

static bits add(bits a, bits b) {
  if (magnitude(a) < magnitude(b)) {
    bits larger = b;
    b = a;
    a = larger;
  }
  if (magnitude(a) >= INFINITE) return is_nan(a) || (a ^ b) == SIGN ? NOT_A_NUMBER : a;
  if ((a ^ b) == SIGN) return 0;
  if (!magnitude(b)) return a;
  int exponent, smaller_exponent;
  bits larger = unpack(a, &exponent), smaller = unpack(b, &smaller_exponent);
  smaller = shift_sticky(smaller, exponent - smaller_exponent);
  return pack(is_negative(a ^ b) ? larger - smaller : larger + smaller, exponent, is_negative(a));
}

static bits multiply(bits a, bits b) {
  if (is_nan(a) || is_nan(b)) return NOT_A_NUMBER;
  if (magnitude(a) == INFINITE || magnitude(b) == INFINITE)
    return magnitude(a) && magnitude(b) ? ((a ^ b) & SIGN) | INFINITE : NOT_A_NUMBER;
  int negative = is_negative(a ^ b), left_exponent, right_exponent;
  bits left = unpack(a, &left_exponent), product = 0;
  for (bits right = unpack(b, &right_exponent) >> GUARD; right; right >>= 1) {
    product = product >> 1 | (product & 1);
    if (right & 1) product += left;
  }
  return pack(product, left_exponent + right_exponent - BIAS, negative);
}

static bits divide(bits a, bits b) {
  bits sign = (a ^ b) & SIGN;
  a = magnitude(a);
  b = magnitude(b);
  if (a > INFINITE || b > INFINITE || (a == b && (a == 0 || a == INFINITE))) return NOT_A_NUMBER;
  if (a == INFINITE || b == 0) return sign | INFINITE;
  if (a == 0 || b == INFINITE) return sign;
  int left_exponent, right_exponent;
  bits rest = unpack(a, &left_exponent), divisor = unpack(b, &right_exponent), quotient = 0;
  for (int round = WIDTH - 1; round; round--, rest <<= 1) {
    quotient <<= 1;
    if (rest >= divisor) {
      rest -= divisor;
      quotient |= 1;
    }
  }
  return pack(quotient | (rest != 0), left_exponent - right_exponent + BIAS, sign != 0);
}

/* Gives -1, 0 or 1; and 1 if the two are unordered. */
static int compare(bits a, bits b) {
  if (is_nan(a) || is_nan(b)) return 1;
  if (a == b || !magnitude(a | b)) return 0;
  return (a < b) != is_negative(a | b) ? -1 : 1;
}

static bits from_long(uint32_t value, int negative) { return pack(value, BIAS + WIDTH - 2, negative); }

static bits from_long_long(uint64_t value, int negative) {
  int exponent = BIAS + WIDTH - 2;
  for (; value > (bits)-1; value = value >> 1 | (value & 1)) exponent++;
  return pack(value, exponent, negative);
}

/* Serves signed and unsigned types alike, since the result is undefined for a value that does not fit. */
#define TO_INTEGER(name, type)                                          \
  static type name(bits x) {                                            \
    int exponent;                                                       \
    bits significand = unpack(x, &exponent);                            \
    if (exponent < BIAS || exponent >= BIAS + 64) return 0;             \
    for (; exponent < BIAS + WIDTH - 2; exponent++) significand >>= 1;  \
    type value = significand;                                           \
    for (; exponent > BIAS + WIDTH - 2; exponent--) value <<= 1;        \
    return is_negative(x) ? -value : value;                             \
  }

TO_INTEGER(to_long, uint32_t)
TO_INTEGER(to_long_long, uint64_t)

static bits scale(bits x, int power) {
  if (magnitude(x) >= INFINITE) return x;
  int exponent, limit = 2 * MAX_EXPONENT;
  bits significand = unpack(x, &exponent);
  return pack(significand, exponent + (power > limit ? limit : power < -limit ? -limit : power), is_negative(x));
}

/* To an integer: away from zero, or towards it. */
static bits round_whole(bits x, int away) {
  int exponent = exponent_field(x);
  if (exponent < BIAS) return (x & SIGN) | (away && magnitude(x) ? ONE : 0);
  bits fraction = 0;
  for (; exponent < BIAS + FRACTION; exponent++) fraction = fraction << 1 | 1;
  return (away ? x + fraction : x) & ~fraction;
}

static bits square_root(bits x) {
  if (!magnitude(x) || x == INFINITE) return x;
  if (x > INFINITE) return NOT_A_NUMBER;
  int exponent;
  /* One is LEAD / 4 here, so that the remainder, which stays below eight, fits. */
  bits rest = unpack(x, &exponent) >> 2, root = 0;
  exponent += BIAS;
  if (exponent & 1) rest <<= 1;
  for (bits bit = LEAD >> 2; bit; bit >>= 1, rest <<= 1) {
    if (rest >= 2 * root + bit) {
      rest -= 2 * root + bit;
      root += bit;
    }
  }
  return pack(root << 2 | (rest != 0), exponent >> 1, 0);
}

/* What both formats export, under names that differ in one letter. An integer travels as a float of its size does. */
#define EXPORT_CONVERSIONS(letter)                                                                                       \
  PUBLIC bits __mspabi_fltul##letter(uint32_t x) { return from_long(x, 0); }                                             \
  PUBLIC bits __mspabi_fltli##letter(int32_t x) { return from_long(x < 0 ? -(uint32_t)x : (uint32_t)x, x < 0); }         \
  PUBLIC bits __mspabi_fltu##letter(uint16_t x) { return __mspabi_fltul##letter(x); }                                    \
  PUBLIC bits __mspabi_flti##letter(int16_t x) { return __mspabi_fltli##letter(x); }                                     \
  PUBLIC bits __mspabi_fltull##letter(uint64_t x) { return from_long_long(x, 0); }                                       \
  PUBLIC bits __mspabi_fltlli##letter(int64_t x) { return from_long_long(x < 0 ? -(uint64_t)x : (uint64_t)x, x < 0); }   \
  PUBLIC uint32_t __mspabi_fix##letter##ul(bits x) { return to_long(x); }                                                \
  PUBLIC int32_t __mspabi_fix##letter##li(bits x) { return to_long(x); }                                                 \
  PUBLIC uint16_t __mspabi_fix##letter##u(bits x) { return to_long(x); }                                                 \
  PUBLIC int16_t __mspabi_fix##letter##i(bits x) { return to_long(x); }                                                  \
  PUBLIC uint64_t __mspabi_fix##letter##ull(bits x) { return to_long_long(x); }                                          \
  PUBLIC int64_t __mspabi_fix##letter##lli(bits x) { return to_long_long(x); }

#define EXPORT_MATHEMATICS(type, suffix)                                                                                 \
  union view { type value; bits pattern; };                                                                              \
  static bits bits_of(type x) { return (union view){.value = x}.pattern; }                                               \
  static type value_of(bits x) { return (union view){.pattern = x}.value; }                                              \
  PUBLIC type fabs##suffix(type x) { return value_of(magnitude(bits_of(x))); }                                           \
  PUBLIC type copysign##suffix(type x, type y) { return value_of(magnitude(bits_of(x)) | (bits_of(y) & SIGN)); }         \
  PUBLIC type ldexp##suffix(type x, int power) { return value_of(scale(bits_of(x), power)); }                            \
  PUBLIC type trunc##suffix(type x) { return value_of(round_whole(bits_of(x), 0)); }                                     \
  PUBLIC type floor##suffix(type x) { return value_of(round_whole(bits_of(x), is_negative(bits_of(x)))); }               \
  PUBLIC type ceil##suffix(type x) { return value_of(round_whole(bits_of(x), !is_negative(bits_of(x)))); }               \
  PUBLIC type sqrt##suffix(type x) { return value_of(square_root(bits_of(x))); }
