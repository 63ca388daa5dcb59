/* Conversions between every floating type and the integers, at the edges of their ranges. */
#define OPAQUE(type, value) (*(volatile type *)&(type){value})
#define CHECK(condition) do { check++; if (!(condition)) return check; } while (0)

#ifdef __SIZEOF_INT128__
#define WIDE_CONVERSIONS(real) \
    CHECK((real)OPAQUE(__int128, -((__int128)3 << 70)) == (real)-0x3p70L); \
    CHECK((unsigned __int128)OPAQUE(real, 0x1p100) == (unsigned __int128)1 << 100);
#else
#define WIDE_CONVERSIONS(real)
#endif

#define CONVERSIONS(real) \
    CHECK((real)OPAQUE(unsigned long long, 0xffffff0000000000) == (real)0x1.fffffep63L); \
    CHECK((real)OPAQUE(unsigned long long, 5) == 5); \
    CHECK((real)OPAQUE(__UINT32_TYPE__, 0xffffff00) == (real)0x1.fffffep31L); \
    CHECK((real)OPAQUE(signed char, -3) == -3); \
    CHECK((real)OPAQUE(unsigned short, 65535) == 65535); \
    CHECK((unsigned long long)OPAQUE(real, 0x1.8p63) == 0xc000000000000000); \
    CHECK((unsigned long long)OPAQUE(real, 7.9) == 7); \
    CHECK((__UINT32_TYPE__)OPAQUE(real, 0x1.8p31) == 0xc0000000); \
    CHECK((int)OPAQUE(real, -7.9) == -7); \
    WIDE_CONVERSIONS(real) \
    CHECK(OPAQUE(real, 7) - OPAQUE(real, 2) == 5 && OPAQUE(real, 7) / OPAQUE(real, 2) == 3.5); \
    CHECK(-OPAQUE(real, 2) < OPAQUE(real, 1) && OPAQUE(real, 1) <= OPAQUE(real, 1)); \
    { \
        real nan = OPAQUE(real, 0) / OPAQUE(real, 0), one = OPAQUE(real, 1), two = OPAQUE(real, 2); \
        CHECK(nan != nan && !(nan == nan) && !(nan < one) && !(nan >= one)); \
        CHECK((nan < one ? nan : one) == 1 && (one < two ? two : one) == 2 && (check ? one : two) == 1); \
    }

int main(void) {
    int check = 0;
    CONVERSIONS(float)
    CONVERSIONS(double)
    CONVERSIONS(long double)
    /* Halving must keep the lowest bit, or this would be a tie and round down. */
    CHECK((double)OPAQUE(unsigned long long, 0x8000000000000401) == 0x1.0000000000001p63);
    CHECK((float)OPAQUE(long double, 1.5) == 1.5f && (long double)OPAQUE(double, 0.1) == 0.1);
    return 0;
}
