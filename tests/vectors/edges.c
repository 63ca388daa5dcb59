/* Vector loops must touch no byte that the scalar ones do not reach, and must notice an index that wraps. */
#include <fenv.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(holds) if (!(holds)) return __LINE__
#define APART __attribute__((noinline))

enum { PAGE = 65536 };

APART static int firsts(const unsigned char *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[4 * i]; return s; }
APART static int reds(const unsigned char *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[3 * i] + a[3 * i + 1]; return s; }
APART static void widen(int *d, const unsigned char *a, int n) { for (int i = 0; i < n; i++) d[i] = a[i]; }
APART static void pick(int *d, const int *a, const int *b, int n) { for (int i = 0; i < n; i++) d[i] = a[i] ? b[i] : 5; }
APART static void mark(int *d, const int *a, int n) { for (int i = 0; i < n; i++) if (a[i]) d[i] = 9; }
APART static int ring(const int *a, unsigned char at, int n) { int s = 0; while (n--) s += a[at++]; return s; }
APART static void scale(int *d, const int *factor, int n) { for (int i = 0; i < n; i++) d[i] *= *factor; }
APART static void retype(float *f, int *q, int n) { for (int i = 0; i < n; i++) f[i] = 1, q[i] = i; }
APART static void divide(float *restrict d, const float *a, const float *b) { for (int i = 0; i < 10; i++) d[i] = a[i] / b[i]; }

/* Its scalars and their vectors fill the registers. */
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17)
#define PARAMETER(n) , float k##n
#define TERM(n) + (a[i] + k##n) * k##n
#define ARGUMENT(n) , n
APART void crowded(float *restrict d, const float *a, int n EACH(PARAMETER)) { for (int i = 0; i < n; i++) d[i] += 0 EACH(TERM); }

int main(void) {
    unsigned char *start = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *end = start + PAGE;
    CHECK(start != MAP_FAILED && !mprotect(end, PAGE, PROT_NONE));
    static int out[300], some[300];
    for (int n = 1; n < 200; n++) {
        memset(start, 1, PAGE);
        CHECK(firsts(end - 4 * n + 3, n) == n && reds(end - 3 * n + 1, n) == 2 * n);
        widen(out, end - n, n);
        CHECK(out[n - 1] == 1);
        some[n - 1] = 1;
        pick(out, some, (int *)end - n, 256), mark((int *)end - n, some, 256);
        CHECK(out[n - 1] == 0x01010101 && out[n] == 5 && ((int *)end)[-1] == 9);
    }
    for (int i = 0; i < 300; i++) out[i] = i;
    CHECK(ring(out, 200, 256) == 255 * 128 && ring(out, 0, 256) == 255 * 128 && ring(out, 1, 256) == 255 * 128);
    scale(out, out + 2, 100);
    CHECK(out[1] == 2 && out[2] == 4 && out[99] == 396);
    retype((float *)start, (int *)start + 1, 64);
    for (int i = 0; i < 64; i++) CHECK(start[4 * i + 3] == 0x3f);
    static float results[64];
    feclearexcept(FE_ALL_EXCEPT);
    divide(results, (float *)start, (float *)start);
    CHECK(results[9] == 1 && !fetestexcept(FE_INVALID));
    crowded(results, (float *)start, 64 EACH(ARGUMENT));
    CHECK(results[0] == 1939 && results[63] == 1938);
}
