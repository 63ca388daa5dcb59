#include "scalars.h"

long narrow(signed char a, unsigned char b, short c, unsigned short d, _Bool e, int f, signed char g, short h) {
    return (long)a + b + c + d + e + f + g + h;
}

widest wide(widest a, long b, widest c, widest d, long e, widest f) { return a + b - c + 2 * d + e + 3 * f; }

long double extended(int a, long double b, float c, long double d) { return a + b / c - d; }

double floats(float a, double b, float c, double d, float e, double f, float g, double h, float i, double j) {
    return a + b + c + d + e + f + g + h + 100 * i + 1000 * j;
}

long double from_list(const char *kinds, va_list list) {
    long double sum = 0;
    for (; *kinds; kinds++) {
        sum *= 2;
        switch (*kinds) {
        case 'i': sum += va_arg(list, int); break;
        case 'd': sum += va_arg(list, double); break;
        case 'L': sum += va_arg(list, long double); break;
        case 'w': sum += va_arg(list, widest) >> HALF; break;
        }
    }
    return sum;
}

int call_back(int (*function)(int, int, int, int, int, int, int), int seed) {
    return function(seed, 2, 3, 4, 5, 6, 7) + seed;
}
