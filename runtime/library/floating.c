/* printf's %e, %f and %g, without floating arithmetic: a decimal number is doubled or halved once for each power of two.
   It has DIGITS digits, of which the last few may be lost on the way to a large or a tiny value. */
#include <float.h>
#include "format.h"

/* Naming this to the linker, as `-u _printf_float` does, brings this file in. */
const char _printf_float;

enum { DIGITS = 28, FRACTION = DBL_MANT_DIG - 1, EXPONENT = 8 * sizeof(double) - 1 - FRACTION };

/* Is the digits, the least significant first, times ten to the power. */
struct decimal {
  unsigned char digits[DIGITS], count, is_inexact;
  int power;
};

static void multiply_add(struct decimal *number, unsigned char factor, unsigned char carry) {
  for (unsigned char i = 0; i < number->count; i++) {
    unsigned char product = number->digits[i] * factor + carry;
    for (carry = 0; product >= 10; product -= 10) carry++;
    number->digits[i] = product;
  }
  if (!carry) return;
  if (number->count == DIGITS) {
    number->is_inexact |= number->digits[0];
    for (unsigned char i = 1; i < DIGITS; i++) number->digits[i - 1] = number->digits[i];
    number->count--;
    number->power++;
  }
  number->digits[number->count++] = carry;
}

/* The digit that counts ten to this power. */
static unsigned char digit_at(const struct decimal *number, int power) {
  unsigned index = power - number->power;
  return index < number->count ? number->digits[index] : 0;
}

/* The power of ten of the first digit. */
static int magnitude(const struct decimal *number) { return number->count ? number->power + number->count - 1 : 0; }

/* To a multiple of ten to this power, with ties to even. */
static void round_to(struct decimal *number, int power) {
  unsigned char first = digit_at(number, power - 1), rest = number->is_inexact | (digit_at(number, power) & 1), kept = 0;
  if (power <= number->power) return;
  for (unsigned char i = 0; i < number->count; i++) {
    if (number->power + i >= power) number->digits[kept++] = number->digits[i];
    else if (number->power + i < power - 1) rest |= number->digits[i];
  }
  number->count = kept;
  number->power = power;
  multiply_add(number, 1, first > 5 || (first == 5 && rest));
}

static unsigned char bit_at(const double *value, unsigned char place) {
  return ((const unsigned char *)value)[place / 8] >> place % 8 & 1;
}

/* Gives null, or the name of a value that is not finite. */
static const char *read(struct decimal *number, const double *value) {
  int exponent = 0;
  for (unsigned char place = EXPONENT; place--;) exponent = 2 * exponent + bit_at(value, FRACTION + place);
  char is_finite = exponent != (1 << EXPONENT) - 1;
  multiply_add(number, 2, exponent && is_finite);
  for (unsigned char place = FRACTION; place--;) multiply_add(number, 2, bit_at(value, place));
  if (!is_finite) return number->count ? "nan" : "inf";
  exponent += !exponent - (DBL_MAX_EXP - 1) - FRACTION;
  for (; exponent > 0; exponent--) multiply_add(number, 2, 0);
  for (; exponent < 0; exponent++, number->power--) multiply_add(number, 5, 0);
  return NULL;
}

void __put_floating(struct sink *out, const struct field *field, char letter, double value) {
  struct decimal number = {0};
  const char *name = read(&number, &value);
  char sign = bit_at(&value, EXPONENT + FRACTION) ? '-' : field->sign, form = letter | 0x20, to_case = letter - form;
  int places = field->precision < 0 ? 6 : field->precision;
  if (form == 'g' && places) places--;
  round_to(&number, (form == 'f' ? 0 : magnitude(&number)) - places);

  int first = magnitude(&number);
  char has_exponent = form == 'e' || (form == 'g' && (first < -4 || first > places));
  /* The point follows the digit that counts ten to this power. */
  int unit = has_exponent ? first : 0;
  if (form == 'g') {
    places += unit - first;
    while (!field->alternate && places && !digit_at(&number, unit - places)) places--;
  }
  if (first < unit) first = unit;
  unsigned exponent = unit < 0 ? -unit : unit;
  char has_point = places || field->alternate, has_zeros = field->zeros && !field->left && !name;
  int length = name ? 3 : first - unit + 1 + has_point + places + (has_exponent ? 4 + (exponent > 99) : 0);
  int spare = field->width - length - (sign != 0);

  if (!field->left && !has_zeros) repeat(out, ' ', spare);
  if (sign) put(out, sign);
  if (has_zeros) repeat(out, '0', spare);
  if (name) {
    while (*name) put(out, *name++ + to_case);
  } else {
    for (int power = first; power >= unit - places; power--) {
      put(out, '0' + digit_at(&number, power));
      if (power == unit && has_point) put(out, '.');
    }
    if (has_exponent) {
      put(out, 'e' + to_case);
      put(out, unit < 0 ? '-' : '+');
      if (exponent > 99) put(out, '0' + exponent / 100);
      put(out, '0' + exponent / 10 % 10);
      put(out, '0' + exponent % 10);
    }
  }
  if (field->left) repeat(out, ' ', spare);
}
