/* What the two halves of printf share. */
#pragma once
#include <stddef.h>

int putchar(int c);

struct sink {
  /* Null for putchar. */
  char *buffer;
  size_t room;
  int count;
};

struct field {
  int width, precision;
  /* Of an integer argument, in bytes. */
  unsigned char size;
  char left, zeros, alternate, sign;
};

static void put(struct sink *out, char c) {
  if (!out->buffer) {
    putchar((unsigned char)c);
  } else if (out->room > 1) {
    *out->buffer++ = c;
    out->room--;
  }
  out->count++;
}

static void repeat(struct sink *out, char c, int times) {
  while (times-- > 0) put(out, c);
}

void __put_floating(struct sink *out, const struct field *field, char letter, double value);
