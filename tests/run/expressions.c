// Conversions, wide arithmetic, and the operators that GNU C adds.
#include "check.h"

static int calls, total;
static int next(void) { return ++calls; }
static int bump(void) { total = 10; return 1; }

int main(void) {
    volatile int two = 2;
    __auto_type product = two * 1.5f;
    typeof(&product) pointer = &product;
    CHECK(HAS_TYPE(product, float) && *pointer == 3 && HAS_TYPE("a", char *) && HAS_TYPE(two ? 1u : 1.0, double));
    CHECK((next() ?: 9) == 1 && calls == 1 && (two - 2 ?: 9) == 9 && sizeof next() == sizeof(int) && calls == 1);
    CHECK((0 && next()) == 0 && (two || next()) == 1 && (two && next()) == 1 && calls == 2);
    total += bump();
    CHECK(total == 11);
    _Bool flag = 0.25 * two;
    CHECK(flag == 1 && ++flag == 1 && !--flag && --flag == 1);
    unsigned char narrow = 250;
    CHECK((narrow += 10) == 4 && (narrow *= 2.6) == 10 && (narrow >>= two) == 2 && ~narrow == -3);
    CHECK(-7 / two == -3 && -7 % two == -1 && -8 >> two == -2 && -1 > (unsigned)two);
    long double third = 1.0L / (two + 1);
    CHECK(third * 3 == 1 && (int)(third * 100) == 33 && (unsigned long long)(0x1p62L * two) == 1ull << 63);
    int array[4] = {1, 2, 3, 4}, *cursor = array + 3;
    CHECK(two[array] == 3 && *(cursor -= two) == 2 && *cursor++ == 2 && array - cursor == -2);
    CHECK((char *)((void *)array + 1) - (char *)array == 1 && '\377' == (char)255 && 'ab' == 0x6162);
    int hidden = two;
    __asm__("" : "+r"(hidden));
    __asm__ volatile("" ::: "memory");
    CHECK(hidden == 2 && ({ int square = hidden * hidden; square + 1; }) == 5);
#ifdef __SIZEOF_INT128__
    unsigned __int128 big = (unsigned __int128)-1ull * (two + 3);
    CHECK(big >> 64 == 4 && big / 5 == -1ull && -(__int128)big < 0 && (double)big == 0x5p64);
#endif
    return 0;
}
