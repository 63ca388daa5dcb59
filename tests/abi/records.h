/* Records of every class of the ABI. Each has a function that takes and gives one, early and late among its
   arguments, and one that takes some through `...`. */
#include <stdarg.h>

#define RECORDS(X) \
    X(bytes3, struct { char a, m, b; }) \
    X(bytes7, struct { char a, m[5], b; }) \
    X(bytes13, struct { char a, m[11], b; }) \
    X(shorts, struct { short a, m, b; }) \
    X(longs, struct { long a, b; }) \
    X(floats, struct { float a, b; }) \
    X(floats3, struct { float a, m, b; }) \
    X(doubles, struct { double a, b; }) \
    X(int_float, struct { int a; float b; }) \
    X(long_double_pair, struct { long a; double b; }) \
    X(double_long_pair, struct { double a; long b; }) \
    X(nested, struct { struct { float a; }; union { float b; int m; }; }) \
    X(bits, struct { int a : 9; float m; long long b : 40; }) \
    X(packed, struct __attribute__((packed)) { char a; int b; }) \
    X(extended, union { long double a, b; }) \
    X(extended_or_int, union { long double a, b; int m; }) \
    X(aligned, struct __attribute__((aligned(16))) { int a, b; }) \
    X(large, struct { long a, m, b; }) \
    X(huge, struct { long a, m[60], b; })

#define DECLARE(name, ...) \
    typedef __VA_ARGS__ name; \
    name early_##name(name value, int add); \
    name late_##name(long, long, long, long, long, double, double, double, double, double, double, double, \
                     name value, int add, double more); \
    long listed_##name(int count, ...);
RECORDS(DECLARE)
