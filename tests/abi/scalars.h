/* Scalars that are narrow, wide or long, in registers and on the stack. */
#include <stdarg.h>

#ifdef __SIZEOF_INT128__
typedef __int128 widest;
#else
typedef long long widest;
#endif
#define HALF (4 * sizeof(widest))

long narrow(signed char a, unsigned char b, short c, unsigned short d, _Bool e, int f, signed char g, short h);
widest wide(widest a, long b, widest c, widest d, long e, widest f);
long double extended(int a, long double b, float c, long double d);
double floats(float a, double b, float c, double d, float e, double f, float g, double h, float i, double j);
long double listed(const char *kinds, ...);
long double from_list(const char *kinds, va_list list);
int call_back(int (*function)(int, int, int, int, int, int, int), int seed);
