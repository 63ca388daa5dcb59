#include <complex.h>
#include <stdarg.h>
#include <tgmath.h>

#define CHECK(holds) do { if (!(holds)) return __LINE__; } while (0)
#define IS(type, value) _Generic((value), type: 1, default: 0)

static const double complex unit = 1 + 2 * I;
double complex product = (1 + 2 * I) * (3 - 4 * I), quotient = (11 + 2 * I) / (3 - 4 * I), twice = unit * 2;
float complex table[] = {1, 2.5fi, {3}, -(1 + I), ~(1 + I)};
struct mixed { char tag; long double complex z; float complex pair[2]; } mixed = {'a', 4 - I, 5, 6 * I};
struct __attribute__((packed)) tight { char tag; double complex z; } tight = {1, 2 + I};
double real_part = 3 + 4 * I;
volatile double zero = 0, one = 1;
static int calls;

static double complex next(void) { return ++calls * (1 + I); }

static double complex sum(int count, ...)
{
    va_list list;
    va_start(list, count);
    double complex total = 0;
    while (count--) {
        total += va_arg(list, float complex);
        total += va_arg(list, long double complex);
    }
    va_end(list);
    return total;
}

#define ARITHMETIC(name, type) \
    static int name(void) { \
        type complex a = one + 2 * I, b = 3 * one - 4 * I, infinite = __builtin_complex((type)INFINITY, (type)NAN); \
        CHECK(a + b == 4 - 2 * I && a - b == -2 + 6 * I && a * b == 11 + 2 * I && a != b); \
        CHECK(cabs(a * b / b - a) < 1e-6 && cabs(5 / a - (1 - 2 * I)) < 1e-6 && b / 2 == 1.5 - 2 * I); \
        CHECK(1 - a == -2 * I && -a == -1 - 2 * I && ~a == 1 - 2 * I && +a == a); \
        CHECK(isinf(creal(infinite * a)) && a / infinite == 0 && isinf(creal(a / (zero * I)))); \
        CHECK(cimag(__builtin_complex((type)INFINITY, (type)1) * (type)2) == 2); \
        CHECK(signbit(cimag(__builtin_complex((type)1, (type)-0.0) + (type)one))); \
        a *= a; \
        CHECK(a++ == -3 + 4 * I && --a == -3 + 4 * I && (a /= 2) == -1.5 + 2 * I); \
        __real__ a = 0, __imag__ a += 1; \
        CHECK(a && !!a && (_Bool)a && (int)a == 0 && (a ?: b) == 3 * I && (zero ? a : 7) == 7); \
        CHECK(((type *)&a)[1] == 3 && &__imag__ a == (type *)&a + 1 && sizeof a == 2 * sizeof(type)); \
        return 0; \
    }
ARITHMETIC(in_float, float)
ARITHMETIC(in_double, double)
ARITHMETIC(in_long_double, long double)

static int run(void)
{
    CHECK(product == 11 + 2 * I && quotient == 1 + 2 * I && twice == 2 + 4 * I && real_part == 3);
    CHECK(sizeof table == 40 && table[1] == 2.5 * I && table[2] == 3 && table[3] == -1 - I && table[4] == 1 - I);
    CHECK(mixed.z == 4 - I && mixed.pair[0] == 5 && mixed.pair[1] == 6 * I && (tight.z *= I) == -1 + 2 * I);
    CHECK(IS(double complex, 1.0 + I) && IS(float complex, 1 + I) && IS(long double complex, 1.0iL * I));
    CHECK(next() * 2 == 2 + 2 * I && __imag__ next() == 2 && !next() == 0 && calls == 3);
    CHECK(__imag__ one == 0 && __real__ one == 1 && sum(2, I, 2.0L + I, 3 * I, 4.0L + I) == 6 + 6 * I);
    double real = 2;
    real *= 3 + I;
    volatile float complex kept = real + I;
    kept += kept;
    CHECK(kept == 12 + 2 * I && conj(kept) == 12 - 2 * I && fabs(3 * one + 4 * I) == 5);
    CHECK(sqrt(-4 * one + 0 * I) == 2 * I && IS(float complex, exp(I)) && IS(double, exp(1)) && IS(float, carg(I)));
    CHECK(IS(long double complex, pow(2.0L, I)) && cabs(pow(I * one, 2) + 1) < 1e-9);
    _Complex int whole = 3 + 4i;
    CHECK(whole * whole == -7 + 24i && whole / 2 == 1 + 2i && (double complex)whole == 3 + 4 * I);
    return in_float() ?: in_double() ?: in_long_double();
}

int main(void) { return run(); }
