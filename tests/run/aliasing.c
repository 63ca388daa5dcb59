// Loads are forwarded, hoisted and dropped, and stores removed, only where no other access can be the same memory.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include "check.h"

struct pair { int first, second; };
struct header { unsigned char kind; };
struct object { unsigned char kind; int size; };
union both { uint32_t word; float real; unsigned char bytes[4]; struct { unsigned short low, high; } halves; };
static int global, calls, *kept;

NOINLINE int through_member(struct pair *p, int *q) { p->second = 1; *q = 2; return p->second; }
NOINLINE int through_bytes(int *p, char *q) { *p = 1; *q = 2; return *p; }
NOINLINE int through_prefix(struct object *p, struct header *q) { p->kind = 1; q->kind = 2; return p->kind; }
NOINLINE int through_global(int *p) { global = 1; *p = 2; return global; }
NOINLINE int through_index(int i) { int a[4] = {1, 1, 1, 1}; a[i] = 2; return a[2]; }
NOINLINE void keep(int *p) { kept = p; }
NOINLINE void poke(void) { *kept = 2; }
NOINLINE int peek(void) { return *kept; }
NOINLINE int through_call(void) { int x; keep(&x); x = 1; poke(); return x; }
NOINLINE int read_between(void) { int x; keep(&x); x = 2; int seen = peek(); x = 3; return seen * x; }
NOINLINE int through_arm(int *p, int *q, int c) { *p = 1; if (c) *q = 2; return *p; }
NOINLINE int read_in_arm(int *p, int *q, int c) { int seen = 0; *p = 2; if (c) seen = *q; *p = 3; return seen; }
NOINLINE int through_choice(int c) { int x = 1, y = 1; *(c ? &x : &y) = 2; return x; }

NOINLINE int written_on_the_way_out(int *p, int *q, int n) {
    int sum = 0;
    for (;; n--) {
        if (n == 0) { *q = 10; sum += *p; break; }
        sum += *p;
    }
    return sum + *p;
}

NOINLINE int written_next_time_round(int *p, int *q, int n) {
    int sum = *p;
    while (n--) { sum += *p; *q += 1; }
    return sum;
}

NOINLINE int guarded_load(int *p, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) if (p) sum += *p / (n - 3);
    return sum;
}

NOINLINE uint32_t punned(float real, unsigned char top) {
    union both u = {.real = real}, v;
    u.bytes[3] = top;
    v = u;
    v.halves.low += 1;
    return v.word;
}

NOINLINE int shifted(void) {
    struct { char a, b, c; short d; int e; } s = {1, 2, 3, 4, 5};
    memmove(&s.b, &s.a, 2);
    memset(&s.d, 1, 3);
    return s.a + s.b + s.c + s.d;
}

NOINLINE void retyped(void *p, void *q) { *(int *)p = 1; *(float *)q = 2; *(int *)p = 1; }

// The byte is undefined on one path, and the field that is then stored into it must still come out whole.
NOINLINE unsigned partly_set(unsigned char low, unsigned high, int c) {
    union { unsigned char all; struct { unsigned char low : 4, high : 4; } parts; } u;
    if (c) u.all = (low + calls++) & 15;
    u.parts.high = high;
    return u.parts.high;
}

int main(void) {
    void *room = malloc(sizeof(int) + sizeof(float));
    retyped(room, room);
    CHECK(*(int *)room == 1 && partly_set(0xff, 2, 0) == 2);
    free(room);
    struct pair pair;
    struct object object;
    int x = 1;
    CHECK(through_member(&pair, &pair.second) == 2 && through_bytes(&x, (char *)&x) == 2);
    CHECK(through_prefix(&object, (struct header *)&object) == 2 && through_global(&global) == 2);
    CHECK(through_index(2) == 2 && through_call() == 2 && read_between() == 6);
    CHECK(through_arm(&x, &x, 1) == 2 && read_in_arm(&x, &x, 1) == 2 && through_choice(1) == 2);
    x = 1;
    CHECK(written_on_the_way_out(&x, &x, 3) == 23 && written_next_time_round(&x, &x, 3) == 43);
    CHECK(guarded_load(0, 3) == 0 && guarded_load(&x, 4) == 52);
    CHECK(punned(1.5f, 0x40) == 0x40c00001 && shifted() == 4 + 0x101);
    return 0;
}
