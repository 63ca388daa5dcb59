/* Each way of lowering a switch, against the same cases as a row of ifs. */
#define AS_CASE(low, high, result) case low ... high: return note(result);
#define AS_IF(low, high, result) if (x >= low && x <= high) return result;

static volatile int noted;
#define note(result) (noted = result, result)

#define SHAPE(name, type, CASES) \
    __attribute__((noinline)) static int switch_##name(type x) { switch (x) { CASES(AS_CASE) } return -1; } \
    static int ifs_##name(type x) { CASES(AS_IF) return -1; }

#define DENSE(X) X(-2, -2, 1) X(0, 0, 2) X(1, 3, 3) X(4, 4, 4) X(6, 6, 5) X(7, 7, 6) X(100, 100, 7)
#define BYTES(X) X(1, 1, 1) X(2, 2, 2) X(3, 3, 3) X(5, 5, 4) X(9, 9, 5) X(120, 140, 6) X(255, 255, 7)
#define SPARSE(X) X(-2147483647 - 1, -2147483640, 1) X(-900, -900, 2) X(0, 0, 3) X(500, 600, 4) X(2147483647, 2147483647, 5)
#define WIDE(X) X(-0x100000000, -0x100000000, 1) X(0, 0, 2) DENSE_AT(X, 0x100000000)
#define DENSE_AT(X, at) X(at, at, 3) X(at + 1, at + 1, 4) X(at + 2, at + 2, 5) X(at + 4, at + 4, 6) X(at + 5, at + 5, 7)
#define TOP(X) X(0, 0, 1) DENSE_AT(X, 0x7ffffffeu) X(0xffffffff, 0xffffffff, 2)

SHAPE(dense, int, DENSE)
SHAPE(small, signed char, DENSE)
SHAPE(bytes, unsigned char, BYTES)
SHAPE(sparse, __INT32_TYPE__, SPARSE)
SHAPE(wide, long long, WIDE)
SHAPE(top, __UINT32_TYPE__, TOP)

__attribute__((noinline)) static int is_space(int c) {
    switch (c) { case ' ': case '\t': case '\n': case '\r': case '0': return note(1); }
    return 0;
}

int main(void) {
    static const long long centres[] = {0, -900, 0x7fffffff, 0x100000000, -0x100000000};
    for (int centre = 0; centre < 5; centre++)
        for (long long x = centres[centre] - 700; x < centres[centre] + 700; x++) {
            int c = (int)x;
            if (switch_dense(x) != ifs_dense(x)) return 1;
            if (switch_small(x) != ifs_small(x)) return 2;
            if (switch_bytes(x) != ifs_bytes(x)) return 3;
            if (switch_sparse(x) != ifs_sparse(x)) return 4;
            if (switch_wide(x) != ifs_wide(x)) return 5;
            if (switch_top(x) != ifs_top(x)) return 6;
            if (is_space(c) != (c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '0')) return 7;
        }
    return 0;
}
