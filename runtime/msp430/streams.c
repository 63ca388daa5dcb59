/* All output goes through putchar, which a program defines to reach its own UART or display. */
#include <stdio.h>
#include "../library/public.h"

void __console_write(char c);

PUBLIC int putchar(int c) {
  __console_write(c);
  return (unsigned char)c;
}

PUBLIC int fputc(int c, FILE *stream) { return putchar(c); }
PUBLIC int putc(int c, FILE *stream) { return putchar(c); }
PUBLIC int fflush(FILE *stream) { return 0; }
PUBLIC int vfprintf(FILE *stream, const char *format, va_list arguments) { return vprintf(format, arguments); }

PUBLIC int fputs(const char *text, FILE *stream) {
  while (*text) putchar((unsigned char)*text++);
  return 0;
}

PUBLIC size_t fwrite(const void *items, size_t size, size_t count, FILE *stream) {
  const unsigned char *next = items;
  for (size_t left = size * count; left; left--) putchar(*next++);
  return size ? count : 0;
}

PUBLIC int fprintf(FILE *stream, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int count = vprintf(format, arguments);
  va_end(arguments);
  return count;
}
