// Records as values: passed, returned, assigned, chosen and built in place.
#include <stddef.h>
#include <stdint.h>
#include "check.h"

struct point { int x, y; };
struct block { long cells[9]; };
struct mixed { float f; char c; double d; };
union word { uint32_t whole; unsigned char bytes[4]; };
struct nested { int tag; union { struct { short low, high; }; int both; }; char tail[]; };
static struct nested with_tail = {1, {{2, 3}}, "abc"};

NOINLINE static struct point swap(struct point p) { return (struct point){p.y, p.x}; }
NOINLINE static struct mixed grow(struct mixed m) { m.f *= 2, m.c++, m.d -= 1; return m; }
NOINLINE static struct block reverse(const struct block *from) {
    struct block to;
    for (int i = 0; i < 9; i++) to.cells[i] = from->cells[8 - i];
    return to;
}
NOINLINE static long spoil(struct block b) { return b.cells[0] = 99; }

int main(void) {
    struct point p = {1, 2}, q, r;
    r = q = swap(p);
    CHECK(q.x == 2 && r.y == 1 && swap(swap(p)).y == 2);
    p = (struct point){p.y, p.x};
    CHECK(p.x == 2 && p.y == 1 && (p.x > 5 ? p : swap(q)).x == 1);
    struct block b = {{1, 2, 3, 4, 5, 6, 7, 8, 9}};
    b = reverse(&b);
    CHECK(b.cells[0] == 9 && b.cells[8] == 1 && reverse(&b).cells[2] == 3);
    CHECK(spoil(b) == 99 && b.cells[0] == 9);
    struct mixed m = grow((struct mixed){1.5f, 'a', 4});
    CHECK(m.f == 3 && m.c == 'b' && m.d == 3);
    union word w = (union word)(uint32_t)0x01020304;
    w.bytes[1] = 0xff;
    CHECK(w.whole == 0x0102ff04);
    CHECK(with_tail.high == 3 && with_tail.tail[2] == 'c' && offsetof(struct nested, tail[1]) == sizeof with_tail + 1);
    return 0;
}
