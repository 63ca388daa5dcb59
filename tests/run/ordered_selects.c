// What leads to an ordered select is computed in other ways on the narrow machines, and must give the same.
#define S __builtin_always_select
#define APART __attribute__((noinline)) static

APART long shifts(long x, int n, int c) { return S(c) ? x >> n : (long)((unsigned long)x << n); }
APART unsigned shifts_in(unsigned x, int n) { return S((x >> n) & 1) ? 3 : 5; }
APART int divides(int x) { return S(x % 2) ? x / 4 : x / -8; }
APART int counts(unsigned long x, int c) { return S(c) ? __builtin_popcountl(x) : __builtin_clzl(x) * 64 + __builtin_ctzl(x); }
APART int relates(float a, float b) {
    return (S(a < b) ? 1 : 0) + (S(a <= b) ? 2 : 0) + (S(a == b) ? 4 : 0) + (S(__builtin_isunordered(a, b)) ? 8 : 0);
}
APART int is_above(double a, double b) { return S(a > b) ? 1 : 0; }

volatile long pattern = -0x12345678;
volatile float reals[] = {-__builtin_inff(), -2.5f, -1e-30f, -0.0f, 0.0f, 1e-30f, 2.5f, 3.0f, __builtin_inff(), __builtin_nanf("")};

int main(void) {
    for (int n = 0; n < 32; n++) {
        unsigned long up = (unsigned long)pattern << n | 1ul << n;
        if (shifts(pattern, n, 1) != pattern >> n || shifts(pattern, n, 0) != (long)((unsigned long)pattern << n)) return 1;
        if (n < 16 && shifts_in(0xa5c3, n) != (0xa5c3u >> n & 1 ? 3 : 5)) return 2;
        if (divides(n - 16) != (n % 2 ? (n - 16) / 4 : (n - 16) / -8)) return 3;
        if (counts(up, 1) != __builtin_popcountl(up)) return 4;
        if (counts(up >> 3 | 1ul << n, 0) != __builtin_clzl(up >> 3 | 1ul << n) * 64 + __builtin_ctzl(up >> 3 | 1ul << n)) return 5;
    }
    for (int i = 0; i < 100; i++) {
        float a = reals[i / 10], b = reals[i % 10];
        if (relates(a, b) != (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != a || b != b)) return 6;
        if (is_above(a, b) != (a > b)) return 7;
    }
    return 0;
}
