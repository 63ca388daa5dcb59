#ifndef _WEIR_STDIO_H
#define _WEIR_STDIO_H

#include <stdarg.h>
#include <stddef.h>

#define EOF (-1)

/* Both streams write through putchar, which a program may define. */
typedef struct __stream FILE;
#define stdout ((FILE *)1)
#define stderr ((FILE *)2)

int putchar(int);
int puts(const char *);
int putc(int, FILE *);
int fputc(int, FILE *);
int fputs(const char *, FILE *);
size_t fwrite(const void *, size_t, size_t, FILE *);
int fflush(FILE *);

int printf(const char *, ...);
int fprintf(FILE *, const char *, ...);
int sprintf(char *, const char *, ...);
int snprintf(char *, size_t, const char *, ...);
int vprintf(const char *, va_list);
int vfprintf(FILE *, const char *, va_list);
int vsprintf(char *, const char *, va_list);
int vsnprintf(char *, size_t, const char *, va_list);

#endif
