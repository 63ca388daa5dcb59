#define CHECK(holds) do { if (!(holds)) return __LINE__; } while (0)
#define HAS(v, a, b, c, d) ({ __auto_type it = (v); it[0] == (a) && it[1] == (b) && it[2] == (c) && it[3] == (d); })

typedef int ints __attribute__((vector_size(4 * sizeof(int))));
typedef unsigned naturals __attribute__((vector_size(4 * sizeof(int))));
typedef float floats __attribute__((vector_size(16)));
typedef unsigned short shorts __attribute__((vector_size(8)));
typedef unsigned char bytes __attribute__((vector_size(4)));
typedef long long wide __attribute__((vector_size(32)));
typedef shorts loose __attribute__((aligned(1)));

_Static_assert(__has_attribute(vector_size) && __has_builtin(__builtin_shuffle) && __has_builtin(__builtin_convertvector), "");
_Static_assert(sizeof(wide) == 32 && __alignof__(shorts) == 8, "");

ints global = {1, 2, 3};
struct holder { char tag; shorts rows[2]; } holder = {1, {{1, 2, 3, 4}, (shorts){5, 6, 7, 8}}};
static int calls;

static __attribute__((noinline)) ints next(void) { return global + ++calls; }
static __attribute__((noinline)) bytes doubled(bytes v) { return v + v; }

int main(void)
{
    volatile ints a = {10, -20, 30, -40};
    ints b = {1, 2, 3, 4};
    CHECK(HAS(global, 1, 2, 3, 0) && HAS(holder.rows[1], 5, 6, 7, 8));
    CHECK(HAS(a + b, 11, -18, 33, -36) && HAS(a - b, 9, -22, 27, -44) && HAS(a * b, 10, -40, 90, -160));
    CHECK(HAS(a / b, 10, -10, 10, -10) && HAS(a % 7, 3, -6, 2, -5) && HAS(12 / b, 12, 6, 4, 3));
    CHECK(HAS(b << 1, 2, 4, 6, 8) && HAS(1 << b, 2, 4, 8, 16) && HAS(a >> b, 5, -5, 3, -3));
    CHECK(HAS((b & 1) | (b ^ 4), 5, 6, 7, 0) && HAS(-b, -1, -2, -3, -4) && HAS(~b, -2, -3, -4, -5));
    CHECK(HAS(a > b, -1, 0, -1, 0) && HAS(b != 2, -1, 0, -1, -1) && HAS((naturals)a <= (naturals)b + 9, -1, 0, 0, 0));
    CHECK(HAS(next() * 2, 4, 6, 8, 2) && next()[1] == 4 && calls == 2);
    CHECK(HAS(b++, 1, 2, 3, 4) && HAS(b -= 2, 0, 1, 2, 3) && HAS(calls ? b : a, 0, 1, 2, 3));
    b[calls] = 9, b[0]++;
    CHECK(HAS(b, 1, 1, 9, 3) && ((int *)&b)[2] == 9);
    b = __builtin_shuffle(b, (ints){3, 2, 5, -4});
    CHECK(HAS(b, 3, 9, 1, 1) && HAS(__builtin_shuffle(a, b, b + 2), 9, -40, -40, -40));
    CHECK(HAS(__builtin_shufflevector(b, global, 7, 0, 5, 1), 0, 3, 2, 9));

    floats f = __builtin_convertvector(b, floats) / 2;
    CHECK(HAS(f, 1.5f, 4.5f, 0.5f, 0.5f) && HAS(f >= 1.5f, -1, -1, 0, 0) && HAS(__builtin_convertvector(-f, ints), -1, -4, 0, 0));
    shorts s = {65535, 256, 3, 4};
    CHECK(HAS(s * s, 1, 0, 9, 16) && HAS(doubled((bytes){200, 1, 2, 3}), 144, 2, 4, 6));
    CHECK((unsigned long long)s == 0x000400030100ffff && HAS((shorts)0x0004000300020001, 1, 2, 3, 4));
    wide w = {1, 2, 3, 1LL << 40};
    w *= w - 1 > 0;
    CHECK(HAS(w, 0, -2, -3, -(1LL << 40)));
    _Alignas(8) unsigned char buffer[9] = {0, 1, 0, 2, 0, 3, 0, 4, 0};
    *(loose *)(buffer + 1) += 1;
    CHECK(HAS(*(loose *)(buffer + 1) + 0, 2, 3, 4, 5));
    return 0;
}
