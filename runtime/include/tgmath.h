/* Type-generic mathematics. */
#ifndef __WEIR_TGMATH_H
#define __WEIR_TGMATH_H

#include <math.h>

/* A zero of the type that an argument counts as: an integer counts as a double. */
#define __weir_real(x) _Generic((x), float: 0.0f, _Float32: 0.0f, long double: 0.0L, _Float64x: 0.0L, default: 0.0)
#define __weir_pick(name, zero) _Generic((zero), float: name##f, double: name, long double: name##l)

#ifdef __STDC_NO_COMPLEX__
#define __weir_number(x) __weir_real(x)
#define __weir_either(name, twin, zero) __weir_pick(name, zero)
#else
#include <complex.h>
/* The same for the functions that have a complex twin. */
#define __weir_number(x) \
    _Generic((x), float _Complex: 0.0if, _Float32 _Complex: 0.0if, double _Complex: 0.0i, _Float64 _Complex: 0.0i, \
        long double _Complex: 0.0il, _Float64x _Complex: 0.0il, default: __weir_real(x))
#define __weir_either(name, twin, zero) \
    _Generic((zero), float: name##f, double: name, long double: name##l, \
        float _Complex: twin##f, double _Complex: twin, long double _Complex: twin##l)

#define carg(x) __weir_either(carg, carg, __weir_number(x))(x)
#define cimag(x) __weir_either(cimag, cimag, __weir_number(x))(x)
#define conj(x) __weir_either(conj, conj, __weir_number(x))(x)
#define cproj(x) __weir_either(cproj, cproj, __weir_number(x))(x)
#define creal(x) __weir_either(creal, creal, __weir_number(x))(x)
#endif

#define acos(x) __weir_either(acos, cacos, __weir_number(x))(x)
#define acosh(x) __weir_either(acosh, cacosh, __weir_number(x))(x)
#define asin(x) __weir_either(asin, casin, __weir_number(x))(x)
#define asinh(x) __weir_either(asinh, casinh, __weir_number(x))(x)
#define atan(x) __weir_either(atan, catan, __weir_number(x))(x)
#define atanh(x) __weir_either(atanh, catanh, __weir_number(x))(x)
#define cbrt(x) __weir_pick(cbrt, __weir_real(x))(x)
#define ceil(x) __weir_pick(ceil, __weir_real(x))(x)
#define cos(x) __weir_either(cos, ccos, __weir_number(x))(x)
#define cosh(x) __weir_either(cosh, ccosh, __weir_number(x))(x)
#define erf(x) __weir_pick(erf, __weir_real(x))(x)
#define erfc(x) __weir_pick(erfc, __weir_real(x))(x)
#define exp(x) __weir_either(exp, cexp, __weir_number(x))(x)
#define exp2(x) __weir_pick(exp2, __weir_real(x))(x)
#define expm1(x) __weir_pick(expm1, __weir_real(x))(x)
#define fabs(x) __weir_either(fabs, cabs, __weir_number(x))(x)
#define floor(x) __weir_pick(floor, __weir_real(x))(x)
#define ilogb(x) __weir_pick(ilogb, __weir_real(x))(x)
#define lgamma(x) __weir_pick(lgamma, __weir_real(x))(x)
#define llrint(x) __weir_pick(llrint, __weir_real(x))(x)
#define llround(x) __weir_pick(llround, __weir_real(x))(x)
#define log(x) __weir_either(log, clog, __weir_number(x))(x)
#define log10(x) __weir_pick(log10, __weir_real(x))(x)
#define log1p(x) __weir_pick(log1p, __weir_real(x))(x)
#define log2(x) __weir_pick(log2, __weir_real(x))(x)
#define logb(x) __weir_pick(logb, __weir_real(x))(x)
#define lrint(x) __weir_pick(lrint, __weir_real(x))(x)
#define lround(x) __weir_pick(lround, __weir_real(x))(x)
#define nearbyint(x) __weir_pick(nearbyint, __weir_real(x))(x)
#define rint(x) __weir_pick(rint, __weir_real(x))(x)
#define round(x) __weir_pick(round, __weir_real(x))(x)
#define sin(x) __weir_either(sin, csin, __weir_number(x))(x)
#define sinh(x) __weir_either(sinh, csinh, __weir_number(x))(x)
#define sqrt(x) __weir_either(sqrt, csqrt, __weir_number(x))(x)
#define tan(x) __weir_either(tan, ctan, __weir_number(x))(x)
#define tanh(x) __weir_either(tanh, ctanh, __weir_number(x))(x)
#define tgamma(x) __weir_pick(tgamma, __weir_real(x))(x)
#define trunc(x) __weir_pick(trunc, __weir_real(x))(x)

#define frexp(x, y) __weir_pick(frexp, __weir_real(x))(x, y)
#define ldexp(x, y) __weir_pick(ldexp, __weir_real(x))(x, y)
#define nexttoward(x, y) __weir_pick(nexttoward, __weir_real(x))(x, y)
#define scalbln(x, y) __weir_pick(scalbln, __weir_real(x))(x, y)
#define scalbn(x, y) __weir_pick(scalbn, __weir_real(x))(x, y)

#define atan2(x, y) __weir_pick(atan2, __weir_real(x) + __weir_real(y))(x, y)
#define copysign(x, y) __weir_pick(copysign, __weir_real(x) + __weir_real(y))(x, y)
#define fdim(x, y) __weir_pick(fdim, __weir_real(x) + __weir_real(y))(x, y)
#define fmax(x, y) __weir_pick(fmax, __weir_real(x) + __weir_real(y))(x, y)
#define fmin(x, y) __weir_pick(fmin, __weir_real(x) + __weir_real(y))(x, y)
#define fmod(x, y) __weir_pick(fmod, __weir_real(x) + __weir_real(y))(x, y)
#define hypot(x, y) __weir_pick(hypot, __weir_real(x) + __weir_real(y))(x, y)
#define nextafter(x, y) __weir_pick(nextafter, __weir_real(x) + __weir_real(y))(x, y)
#define pow(x, y) __weir_either(pow, cpow, __weir_number(x) + __weir_number(y))(x, y)
#define remainder(x, y) __weir_pick(remainder, __weir_real(x) + __weir_real(y))(x, y)
#define remquo(x, y, quotient) __weir_pick(remquo, __weir_real(x) + __weir_real(y))(x, y, quotient)
#define fma(x, y, z) __weir_pick(fma, __weir_real(x) + __weir_real(y) + __weir_real(z))(x, y, z)

#endif
