/* Connects avr-libc's standard streams to the simulator. Only `weir run` links this. */
#include <stdio.h>
#include <stdlib.h>
#include "../library/public.h"
#undef putchar

/* The simulator prints the argument of each call. */
PUBLIC void __console_write(char c) { (void)c; }

PUBLIC int putchar(int c) {
  __console_write(c);
  return (unsigned char)c;
}

PUBLIC void abort(void) { exit(134); }

static int put(char c, FILE *stream) {
  (void)stream;
  putchar(c);
  return 0;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, _FDEV_SETUP_WRITE);
PUBLIC FILE *__iob[3] = {NULL, &console, &console};
