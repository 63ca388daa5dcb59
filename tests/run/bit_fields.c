// Bit-fields wrap, extend and promote by their width, and leave their neighbours alone.
#include <stdint.h>
#include "check.h"

enum colour { RED, GREEN, BLUE };
struct flags { unsigned a : 3; int b : 5; _Bool c : 1; enum colour d : 2; unsigned : 0; uint32_t e : 32; long long f : 40; };
struct __attribute__((packed)) tight { char x; unsigned y : 13; unsigned long long z : 61; };
static struct flags preset = {9 & 7, -3, 2, BLUE, 0xffffffffu, -5};

NOINLINE static int exercise(struct flags *p) {
    CHECK(p->a == 1 && p->b == -3 && p->c == 1 && p->d == BLUE && p->f == -5);
    CHECK(p->a - 2 < 0 && p->e - 2 > 0 && (unsigned)p->a - 2 > 0);
    int wide = 15;
    CHECK((p->a = wide) == 7 && p->a++ == 7 && p->a == 0 && --p->a == 7);
    CHECK((p->b += 19) == -16 && p->a == 7 && p->c == 1);
    p->a = 6;
    CHECK((p->a /= -2) == 5);
    p->f <<= 37;
    CHECK(p->f == 3LL << 37 && p->e == 0xffffffffu);
    return 0;
}

int main(void) {
    struct flags copy = preset;
    int failed = exercise(&copy);
    if (failed) return failed;
    struct tight t = {1, 0x1abc, 0x1fedcba987654321};
    t.y++;
    CHECK(sizeof t == 11 && t.x == 1 && t.y == 0x1abd && t.z == 0x1fedcba987654321);
    return 0;
}
