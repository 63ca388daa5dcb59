// Each spelling of an overflow check, and each chain of carries, gives what slow arithmetic on bytes does.
#include <stdint.h>

#include "check.h"

volatile unsigned char fired;
static volatile uint64_t edges[] = {0, 1, 2, 0x7e, 0x7f, 0x80, 0xff};

// An edge, moved to the top of a type and filled with its lowest bit.
#define EDGE(U, i) ((U)((U)edges[i] << (8 * sizeof(U) - 8)) | (U)(edges[i] & 1 ? (U) ~(U)0 >> 8 : 0))
#define TOP(U, x) ((int)((U)(x) >> (8 * sizeof(U) - 1)))

// Adds byte by byte, through a volatile so that nothing is recognized. Gives the carry.
NOINLINE static int slow_sum(uint64_t a, uint64_t b, int carry, int bytes) {
    volatile unsigned sum = carry << 8;
    for (int i = 0; i < bytes; i++, a >>= 8, b >>= 8) sum = (sum >> 8) + (a & 255) + (b & 255);
    return sum >> 8;
}

#define CHECKS(n, U, S)                                                                                      \
    NOINLINE U add##n(U a, U b) { U r; if (__builtin_add_overflow(a, b, &r)) fired = 1; return r; }          \
    NOINLINE U sub##n(U a, U b) { U r; if (__builtin_sub_overflow(a, b, &r)) fired = 1; return r; }          \
    NOINLINE S sadd##n(S a, S b) { S r; if (__builtin_add_overflow(a, b, &r)) fired = 1; return r; }         \
    NOINLINE S ssub##n(S a, S b) { S r; if (__builtin_sub_overflow(a, b, &r)) fired = 1; return r; }         \
    NOINLINE int sadd_value##n(S a, S b, S *r) { return __builtin_add_overflow(a, b, r); }                   \
    NOINLINE int sadd_late##n(S a, S b, S *r) { int o = __builtin_add_overflow(a, b, r); fired ^= 2; fired ^= 2; return o ? 7 : 0; } \
    NOINLINE int by_room##n(U a, U b) { return b > (U) ~a; }                                                 \
    NOINLINE U saturate##n(U a, U b) { return (U)(a + b) < a ? (U) ~(U)0 : (U)(a + b); }                     \
    NOINLINE int steps##n(S a) { S r; return __builtin_add_overflow(a, 1, &r) + 2 * __builtin_sub_overflow(a, 1, &r) + 4 * __builtin_add_overflow(a, -2, &r); } \
    NOINLINE int down##n(U a, U *r) { return __builtin_add_overflow(a, (U)-2, r); }                          \
    NOINLINE int chain##n(U *restrict x, const U *restrict y, int in) {                                      \
        U carry = in != 0, part;                                                                             \
        for (int i = 0; i < 2; i++) { U first = __builtin_add_overflow(x[i], y[i], &part); carry = first + __builtin_add_overflow(part, carry, &x[i]); } \
        return carry;                                                                                        \
    }                                                                                                        \
    NOINLINE int borrows##n(U *x, const U *y, int in) {                                                      \
        U borrow = in != 0;                                                                                  \
        for (int i = 0; i < 2; i++) { U part = x[i] - y[i], out = (x[i] < y[i]) | (part < borrow); x[i] = part - borrow; borrow = out; } \
        return borrow;                                                                                       \
    }                                                                                                        \
    NOINLINE U mixed##n(U a, U b) { U sum = a + b; return b - a - (sum < a); }                               \
    static int took(void);                                                                                   \
    NOINLINE static int pair##n(U a, U b) {                                                                 \
        U sum = a + b, difference = a - b, u; S s;                                                           \
        int carry = slow_sum(a, b, 0, n / 8), borrow = !slow_sum(a, ~b, 1, n / 8);                           \
        int over = TOP(U, a) == TOP(U, b) && TOP(U, a) != TOP(U, sum), under = TOP(U, a) != TOP(U, b) && TOP(U, a) != TOP(U, difference); \
        CHECK(add##n(a, b) == sum && took() == carry);                                                       \
        CHECK(sub##n(a, b) == difference && took() == borrow);                                               \
        CHECK((U)sadd##n(a, b) == sum && took() == over);                                                    \
        CHECK((U)ssub##n(a, b) == difference && took() == under);                                            \
        CHECK(sadd_value##n(a, b, &s) == over && (U)s == sum && sadd_late##n(a, b, &s) == 7 * over);         \
        CHECK(by_room##n(a, b) == carry && saturate##n(a, b) == (carry ? (U) ~(U)0 : sum));                  \
        U least = EDGE(U, 5);                                                                                \
        CHECK(steps##n(a) == (a == (U)(least - 1)) + 6 * (a == least) + 4 * (a == (U)(least + 1)));          \
        CHECK(down##n(a, &u) == (a >= 2) && u == (U)(a - 2) && mixed##n(a, b) == (U)(b - a - carry));        \
        for (int in = 0; in < 2; in++) {                                                                     \
            U x[2] = {a, b}, y[2] = {b, a};                                                                  \
            int middle = slow_sum(a, b, in, n / 8);                                                          \
            CHECK(chain##n(x, y, in) == slow_sum(b, a, middle, n / 8) && x[0] == (U)(sum + in) && x[1] == (U)(sum + middle)); \
            CHECK(borrows##n(x, y, in) == slow_sum(b, a, middle, n / 8) && x[0] == a && x[1] == b);          \
        }                                                                                                    \
        return 0;                                                                                            \
    }

CHECKS(8, uint8_t, int8_t)
CHECKS(16, uint16_t, int16_t)
CHECKS(32, uint32_t, int32_t)
CHECKS(64, uint64_t, int64_t)

static int took(void) { int was = fired; fired = 0; return was; }

#define PRODUCTS(n, U, S)                                                                                    \
    NOINLINE U mul##n(U a, U b) { U r; if (__builtin_mul_overflow(a, b, &r)) fired = 1; return r; }          \
    NOINLINE S smul##n(S a, S b) { S r; if (__builtin_mul_overflow(a, b, &r)) fired = 1; return r; }         \
    NOINLINE int by_division##n(U a, U b) { return a != 0 && (U)(a * b) / a != b; }                          \
    NOINLINE int by_quotient##n(U a, U b) { return a != 0 && b > (U) ~(U)0 / a; }                            \
    NOINLINE static int products##n(void) {                                                                 \
        U half = (U)(edges[1] << n / 2);                                                                     \
        CHECK(mul##n(half - 1, half + 1) == (U) ~(U)0 && !took() && mul##n(half, half) == 0 && took());      \
        CHECK(!by_division##n(half - 1, half + 1) && by_division##n(half, half) && !by_division##n(0, half)); \
        CHECK(!by_quotient##n(half - 1, half + 1) && by_quotient##n(half, half));                            \
        CHECK((U)smul##n(-half, half / 2) == EDGE(U, 5) && !took() && (U)smul##n(half, half / 2) == EDGE(U, 5) && took()); \
        return 0;                                                                                            \
    }

PRODUCTS(32, uint32_t, int32_t)
PRODUCTS(64, uint64_t, int64_t)

int main(void) {
    int failed = products32() | products64();
    for (int i = 0; i < 49 && !failed; i++) {
#define PAIR(n) failed = failed ? failed : pair##n(EDGE(uint##n##_t, i / 7), EDGE(uint##n##_t, i % 7))
        PAIR(8), PAIR(16), PAIR(32), PAIR(64);
    }
    return failed;
}
