#ifndef _WEIR_INTERPRETER_STDLIB_H
#define _WEIR_INTERPRETER_STDLIB_H

#include_next <stdlib.h>

typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;

div_t div(int, int);
ldiv_t ldiv(long, long);
int atexit(void (*)(void));
char *getenv(const char *);
void *aligned_alloc(size_t, size_t);

long long atoll(const char *);
double atof(const char *);
long long strtoll(const char *, char **, int);
unsigned long long strtoull(const char *, char **, int);
float strtof(const char *, char **);
double strtod(const char *, char **);

#endif
