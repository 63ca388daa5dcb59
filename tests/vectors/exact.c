/* Vector code whose results are known, for the machines and the interpreter. The floating sums are exact in any order. */
#define CHECK(holds) if (!(holds)) return __LINE__
#define APART __attribute__((noinline))

enum { COUNT = 301 };
static float reals[COUNT];
static int words[COUNT], large[COUNT];
static unsigned char bytes[3 * COUNT], greys[COUNT];

APART static float sum(const float *a, int n) { float s = 1; for (int i = 0; i < n; i++) s += a[i]; return s; }
APART static float least(const float *a, int n) { float s = 9; for (int i = 0; i < n; i++) s = a[i] < s ? a[i] : s; return s; }
APART static long total(const int *a, int n) { long s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
APART static void keep(int *d, const int *a, int n) { for (int i = 0; i < n; i++) if (a[i] > 0) d[i] = a[i]; }
APART static void grey(unsigned char *d, const unsigned char *a, int n) {
    for (int i = 0; i < n; i++) d[i] = (a[3 * i] + 2 * a[3 * i + 1] + a[3 * i + 2]) / 4;
}

/* Each store changes what the next load reads, if the two overlap. */
APART static void copy(int *d, const int *a) { d[0] = a[0], d[1] = a[1], d[2] = a[2], d[3] = a[3]; }
APART static void slide(int *d) { d[1] = d[0] + 1, d[2] = d[1] + 1, d[3] = d[2] + 1, d[4] = d[3] + 1; }
APART static void add(int *restrict d, const int *a) { d[3] += a[3], d[0] += a[0], d[2] += a[2], d[1] += a[1]; }
APART static int fill(int *d, const int *seen) { d[0] = 7, d[1] = 7; int value = *seen; d[2] = 7, d[3] = 7; return value; }

APART static unsigned long bits(unsigned long a, unsigned long b, int n) {
    return __builtin_popcountl(a) + __builtin_clzl(b) + __builtin_popcount((unsigned char)b) + (a & (a - 1)) + (~a & b) +
           (a & ((1ul << n) - 1)) + (a >> n) + ((long)~b >> n) + ((unsigned)a << n) + (a << 9 | a >> 55);
}

int main(void) {
    for (int i = 0; i < COUNT; i++) reals[i] = i - 100, words[i] = i % 2 ? 1000000 * i : -i;
    for (int i = 0; i < 3 * COUNT; i++) bytes[i] = i / 3;
    for (int n = 0; n <= COUNT; n += 43) {
        CHECK(sum(reals, n) == 1 + n * (n - 1) / 2 - 100 * n);
        CHECK(least(reals + COUNT - n, n) == (COUNT - n < 109 ? COUNT - n - 100 : 9));
        CHECK(total(words, n) == 1000000L * (n / 2) * (n / 2) - (n + 1) / 2 * ((n + 1) / 2 - 1));
    }
    keep(large, words, COUNT), grey(greys, bytes, COUNT);
    for (int i = 0; i < COUNT; i++) CHECK(large[i] == (i % 2 ? words[i] : 0) && greys[i] == i % 256);

    static int row[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    copy(row + 1, row);
    CHECK(row[4] == 1 && row[5] == 6);
    slide(row);
    CHECK(row[4] == 5);
    add(row, row + 4);
    CHECK(row[0] == 6 && row[1] == 8 && row[2] == 10 && row[3] == 12);
    CHECK(fill(row, row + 1) == 7 && fill(row + 4, row + 7) == 8);
    CHECK(bits(0xf0, 0x333, 5) == 4 + 54 + 4 + 0xe0 + 0x303 + 0x10 + 7 - 26 + 0x1e00 + 0x1e000);
}
