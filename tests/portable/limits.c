// The macros and types of the freestanding headers have each target's own values.
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if INT_MAX < 32767 || UINT32_MAX != 0xffffffff || CHAR_BIT != 8
#error this is no C
#endif

#define TOP(type) ((type)1 << (8 * sizeof(type) - 1))
#define CHECK(condition) if (!(condition)) return __LINE__

// A C library has macros of these names too.
#define LINE_MAX 80
#define __unused

typedef __SIZE_TYPE__ own_size;
static const long long table[] = {INT_MAX, LONG_MIN, CHAR_MIN, sizeof(max_align_t), WCHAR_MAX};
volatile char byte = '\xf0';
volatile uint16_t word = 0xffff;

int main(void) {
    CHECK(INT_MAX == TOP(unsigned) - 1 && UINT_MAX == ~0u && INT_MIN == -INT_MAX - 1);
    CHECK(LONG_MAX == TOP(unsigned long) - 1 && ULONG_MAX == ~0ul && ULLONG_MAX == ~0ull);
    CHECK(SIZE_MAX == (size_t)-1 && PTRDIFF_MAX == SIZE_MAX / 2 && UINTPTR_MAX == (uintptr_t)-1);
    CHECK(sizeof(own_size) == sizeof(void *) && sizeof(intptr_t) == sizeof(void *));
    CHECK(sizeof(INT32_C(1)) == 4 && sizeof(UINT64_C(1)) == 8 && INT16_MIN == -32768L && USHRT_MAX == 65535);
    CHECK(UINT_FAST16_MAX == (uint_fast16_t)-1 && UINT_FAST32_MAX == (uint_fast32_t)-1);
    CHECK((byte < 0) == (CHAR_MIN < 0) && byte == '\xf0' && CHAR_MAX - CHAR_MIN == 255);
    CHECK(((wchar_t)-1 < 0) == (WCHAR_MIN < 0) && sizeof L"ab" == 3 * sizeof(wchar_t) && L"\u20ac"[0] == L'\u20ac');
    CHECK((word + 1 == 0) == (sizeof(int) == 2) && (-1 < 0x8000) == (sizeof(int) > 2));
    CHECK((-1L < 1u) == (sizeof(long) > sizeof(int)) && sizeof 40000 >= 4);
    CHECK(table[0] == INT_MAX && table[1] == LONG_MIN && table[2] == CHAR_MIN && table[4] == WCHAR_MAX);
    CHECK(_Generic((int32_t)0, int16_t: 0, int32_t: 1, default: 0) && _Generic(sizeof 0, size_t: 1, default: 0));
    uint_fast8_t quick[3] = {1, 2, 255};
    CHECK((uint_fast8_t)(quick[word & 2] + 1) == (UINT_FAST8_MAX > 255) * 256 && INT_FAST8_MIN == -INT_FAST8_MAX - 1);
    __unused bool truth = 1.0 / LINE_MAX;
    return truth ? 0 : 1;
}
