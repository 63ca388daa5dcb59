// weir graph
// No call of `fail` is left: each test is settled by those before it, or by the steps of its loop.
_Noreturn void fail(void);
void use(long);
typedef unsigned long size;

void through_a_third(size n, size length) { if (n <= length) for (size i = 0; i < n; i++) { if (i >= length) fail(); use(i); } }
void from_above(size n) { for (size i = n; i != 0; i--) { if (i - 1 >= n) fail(); use(i); } }
void until_equal(size from, size to) { if (from <= to) for (size i = from; i != to; i++) { if (i > to || i < from) fail(); use(i); } }
void remainder_of(size x, size n) { if (x % n >= n) fail(); }
void clamped(int x) { int i = x < 0 ? 0 : x > 9 ? 9 : x; if ((unsigned)i >= 10) fail(); use(i); }
void difference(size a, size b) { if (b <= a && a - b > a) fail(); }

// A formula takes the place of the loop; the invariant part of an address and an invariant test leave theirs.
unsigned sum_to(unsigned n) { unsigned sum = 0; for (unsigned i = 0; i < n; i++) sum += i; return sum; }
void row(int *table, int start, int from, int to) { for (int i = from; i < to; i++) table[start + i] = 0; }
void either(int *a, int *b, long n, int first) { for (long i = 0; i < n; i++) if (first) a[i] = 1; else b[i] = 2; }
// The store through one restricted pointer leaves what the other points to.
int apart(int *restrict a, int *restrict b) { *a = 1; *b = 2; return *a; }
