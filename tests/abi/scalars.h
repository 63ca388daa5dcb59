/* Scalars that are narrow, wide or long, in registers and on the stack. */
#include <stdarg.h>

long narrow(signed char a, unsigned char b, short c, unsigned short d, _Bool e, int f, signed char g, short h);
__int128 wide(__int128 a, long b, __int128 c, __int128 d, long e, __int128 f);
long double extended(int a, long double b, float c, long double d);
double floats(float a, double b, float c, double d, float e, double f, float g, double h, float i, double j);
long double listed(const char *kinds, ...);
long double from_list(const char *kinds, va_list list);
int call_back(int (*function)(int, int, int, int, int, int, int), int seed);
