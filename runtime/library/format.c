/* The printf family. It needs no arithmetic wider than 16 bits, and so pulls in few helpers. */
#include <stdarg.h>
#include "format.h"
#include "public.h"

/* Unless floating.c is linked, a floating value is printed as '?'. */
__attribute__((weak)) void __put_floating(struct sink *out, const struct field *field, char letter, double value);

static const char *read_number(const char *text, va_list *arguments, int *number) {
  if (*text == '*') {
    *number = va_arg(*arguments, int);
    return text + 1;
  }
  for (*number = 0; *text >= '0' && *text <= '9'; text++) *number = *number * 10 + (*text - '0');
  return text;
}

/* Reads what lies between the '%' and the letter. */
static const char *read_field(const char *text, va_list *arguments, struct field *field) {
  *field = (struct field){.precision = -1, .size = sizeof(int)};
  for (;; text++) {
    if (*text == '-') field->left = 1;
    else if (*text == '0') field->zeros = 1;
    else if (*text == '#') field->alternate = 1;
    else if (*text == '+' || *text == ' ') field->sign = field->sign == '+' ? '+' : *text;
    else break;
  }
  text = read_number(text, arguments, &field->width);
  if (field->width < 0) {
    field->left = 1;
    field->width = -field->width;
  }
  if (*text == '.') text = read_number(text + 1, arguments, &field->precision);
  for (;; text++) {
    if (*text == 'l') field->size = text[-1] == 'l' ? sizeof(long long) : sizeof(long);
    else if (*text == 'h') field->size = text[-1] == 'h' ? 1 : sizeof(short);
    else if (*text == 'j') field->size = sizeof(long long);
    else if (*text == 'z' || *text == 't') field->size = sizeof(size_t);
    else if (*text != 'L') return text;
  }
}

/* The first `prefix` characters of the text go before the zeros. */
static void put_padded(struct sink *out, const struct field *field, const char *text, int length, int prefix, int zeros) {
  int spaces = field->width - length - zeros;
  if (!field->left) repeat(out, ' ', spaces);
  for (; prefix; prefix--, length--) put(out, *text++);
  repeat(out, '0', zeros);
  while (length--) put(out, *text++);
  if (field->left) repeat(out, ' ', spaces);
}

static void negate(unsigned char *bytes, unsigned char size) {
  for (unsigned carry = 1; size--; carry >>= 8) *bytes = carry += (unsigned char)~*bytes, bytes++;
}

/* Divides a little-endian number in place, and gives the remainder. */
static unsigned divide(unsigned char *bytes, unsigned char size, unsigned base) {
  unsigned rest = 0;
  while (size--) {
    rest = rest << 8 | bytes[size];
    bytes[size] = rest / base;
    rest -= bytes[size] * base;
  }
  return rest;
}

static void put_integer(struct sink *out, const struct field *field, char letter, va_list *arguments) {
  union {
    unsigned char bytes[8];
    unsigned narrow;
    unsigned long middle;
    unsigned long long wide;
  } value;
  unsigned char size = field->size;
  if (size <= sizeof(int)) value.narrow = va_arg(*arguments, unsigned);
  else if (size == sizeof(long)) value.middle = va_arg(*arguments, unsigned long);
  else value.wide = va_arg(*arguments, unsigned long long);

  char is_signed = letter == 'd' || letter == 'i', sign = is_signed ? field->sign : 0;
  if (is_signed && value.bytes[size - 1] & 0x80) {
    sign = '-';
    negate(value.bytes, size);
  }
  unsigned base = is_signed || letter == 'u' ? 10 : letter == 'o' ? 8 : 16;
  char digits[24], *end = digits + sizeof digits, *text = end;
  while (size) {
    if (!value.bytes[size - 1]) {
      size--;
      continue;
    }
    unsigned digit = divide(value.bytes, size, base);
    *--text = digit < 10 ? '0' + digit : (letter == 'X' ? 'A' : 'a') + digit - 10;
  }

  int length = end - text, zeros = (field->precision < 0 ? 1 : field->precision) - length;
  if (zeros <= 0) zeros = base == 8 && field->alternate;
  if (sign) *--text = sign;
  if (base == 16 && length && (field->alternate || letter == 'p')) {
    *--text = letter == 'X' ? 'X' : 'x';
    *--text = '0';
  }
  int whole = end - text;
  if (field->zeros && !field->left && field->precision < 0 && field->width - whole > zeros) zeros = field->width - whole;
  put_padded(out, field, text, whole, whole - length, zeros);
}

static void convert(struct sink *out, struct field *field, char letter, va_list *arguments) {
  const char *text = &letter;
  int length = 1;
  switch (letter) {
    case 'p':
      field->size = sizeof(void *);
      /* fall through */
    case 'd': case 'i': case 'o': case 'u': case 'x': case 'X':
      put_integer(out, field, letter, arguments);
      return;
    case 's':
      text = va_arg(*arguments, const char *);
      for (length = 0; length != field->precision && text[length];) length++;
      break;
    case 'c':
      letter = va_arg(*arguments, int);
      break;
    case 'e': case 'E': case 'f': case 'F': case 'g': case 'G':
      if (__put_floating) {
        __put_floating(out, field, letter, va_arg(*arguments, double));
        return;
      }
      /* fall through */
    case 'a': case 'A':
      (void)va_arg(*arguments, double);
      letter = '?';
      break;
  }
  put_padded(out, field, text, length, 0, 0);
}

static int format(char *buffer, size_t room, const char *text, va_list given) {
  struct sink out = {buffer, room, 0};
  va_list arguments;
  va_copy(arguments, given);
  for (; *text; text++) {
    struct field field;
    if (*text != '%') put(&out, *text);
    else if (*(text = read_field(text + 1, &arguments, &field))) convert(&out, &field, *text, &arguments);
    else break;
  }
  va_end(arguments);
  if (out.room) *out.buffer = 0;
  return out.count;
}

PUBLIC int vprintf(const char *text, va_list arguments) { return format(NULL, 0, text, arguments); }

PUBLIC int vsprintf(char *buffer, const char *text, va_list arguments) { return format(buffer, -1, text, arguments); }

PUBLIC int vsnprintf(char *buffer, size_t room, const char *text, va_list arguments) {
  char unused;
  return format(room ? buffer : &unused, room, text, arguments);
}

#define WITH_ARGUMENTS(call)   \
  va_list arguments;           \
  va_start(arguments, text);   \
  int count = call;            \
  va_end(arguments);           \
  return count

PUBLIC int printf(const char *text, ...) { WITH_ARGUMENTS(vprintf(text, arguments)); }
PUBLIC int sprintf(char *buffer, const char *text, ...) { WITH_ARGUMENTS(vsprintf(buffer, text, arguments)); }
PUBLIC int snprintf(char *buffer, size_t room, const char *text, ...) { WITH_ARGUMENTS(vsnprintf(buffer, room, text, arguments)); }

PUBLIC int puts(const char *text) {
  while (*text) putchar((unsigned char)*text++);
  return putchar('\n');
}
