#ifndef _WEIR_MATH_H
#define _WEIR_MATH_H

#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define signbit(x) __builtin_signbit(x)

double ceil(double);
float ceilf(float);
double copysign(double, double);
float copysignf(float, float);
double fabs(double);
float fabsf(float);
double floor(double);
float floorf(float);
double ldexp(double, int);
float ldexpf(float, int);
double sqrt(double);
float sqrtf(float);
double trunc(double);
float truncf(float);

#endif
