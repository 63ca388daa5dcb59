// Jumps of every kind: into loops, through tables of labels, between cases, and out through longjmp.
#include <setjmp.h>
#include "check.h"

NOINLINE static int interpret(const unsigned char *code) {
    static const void *const table[] = {&&stop, &&add, &&twice};
    int total = 0;
    goto *table[*code++];
add: total += *code++; goto *table[*code++];
twice: total *= 2; goto *table[*code++];
stop: return total;
}

NOINLINE static int reordered(int index) {
    void *volatile unused = &&absent;
    static void *const table[] = {[1] = &&high, [4] = &&low, &&high};
    (void)unused;
    goto *table[index];
absent: return 0;
low: return 1;
high: return 2;
}

NOINLINE static int two_tables(int index) {
    static void *const first[] = {&&low, &&again}, *const second[] = {&&again, &&high};
    goto *first[index];
again: goto *second[index];
low: return 1;
high: return 2;
}

NOINLINE static int unrolled(int count) {
    int steps = 0, rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { steps++;
    case 3: steps++;
    case 2: steps++;
    case 1: steps++; } while (--rounds);
    }
    return steps;
}

NOINLINE static int classify(unsigned long value) {
    switch (value) {
    case 'a' ... 'z': case '_': return 1;
    default: return 0;
    case -1ul: return 2;
    case 1ul << 31: { return 3; }
    }
}

static jmp_buf escape;
NOINLINE static void leave(int code) { longjmp(escape, code); }

#define FIRST_ABOVE(limit) ({ __label__ found; int i; for (i = 0;; i++) if (i * i > (limit)) goto found; found: i; })

int main(void) {
    CHECK(interpret((const unsigned char[]){1, 5, 2, 1, 1, 0}) == 11);
    CHECK(reordered(1) == 2 && reordered(4) == 1 && reordered(5) == 2 && two_tables(0) == 1 && two_tables(1) == 2);
    CHECK(unrolled(7) == 7 && unrolled(8) == 8);
    CHECK(classify('q') == 1 && classify('_') == 1 && classify('`') == 0 && classify(-1) == 2 && classify(1ul << 31) == 3);
    CHECK(FIRST_ABOVE(10) + FIRST_ABOVE(30) == 10);
    int sum = 0, i = 5;
    goto middle;
    for (i = 0; i < 8; i++) {
        sum += 100;
    middle:
        do { if (i == 6) continue; sum += i; } while (0);
    }
    CHECK(sum == 212);
    volatile int rounds = 0;
    if (setjmp(escape) < 3) leave(++rounds);
    CHECK(rounds == 3);
    return 0;
}
