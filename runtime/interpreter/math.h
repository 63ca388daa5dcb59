#include_next <math.h>

#define M_E 2.7182818284590452354
#define M_PI 3.14159265358979323846

#define __ONE(name) double name(double); float name##f(float);
#define __TWO(name) double name(double, double); float name##f(float, float);
__ONE(sin) __ONE(cos) __ONE(tan) __ONE(asin) __ONE(acos) __ONE(atan) __ONE(sinh) __ONE(cosh) __ONE(tanh)
__ONE(exp) __ONE(exp2) __ONE(expm1) __ONE(log) __ONE(log2) __ONE(log10) __ONE(log1p) __ONE(cbrt)
__ONE(round) __ONE(rint) __ONE(nearbyint) __ONE(erf) __ONE(tgamma) __ONE(lgamma)
__TWO(pow) __TWO(atan2) __TWO(hypot) __TWO(fmod) __TWO(remainder) __TWO(fmin) __TWO(fmax) __TWO(nextafter)
#undef __ONE
#undef __TWO

double frexp(double, int *);
double modf(double, double *);
long lround(double);
long lrint(double);
