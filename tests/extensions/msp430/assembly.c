// Inline assembly: each kind of constraint and modifier, ties, early outputs and clobbers.
#include <stdint.h>
#include "../check.h"

__asm__(".pushsection .text\n.global tripled\ntripled: mov r12, r13\n add r12, r12\n add r13, r12\n ret\n.popsection");
int tripled(int);

register unsigned counter __asm__("r5");
volatile int seed = 0x1235;
int words[3] = {1, 2, 3};
static int only_named_here = 77;

APART uint32_t sum(uint32_t a, uint32_t b) {
    __asm__("add %A1, %A0\n addc %B1, %B0" : "+r"(a) : "r"(b));
    return a;
}

APART uint64_t reversed(uint64_t x) {
    uint64_t y;
    __asm__("mov %D1, %A0\n mov %C1, %B0\n mov %B1, %C0\n mov %A1, %D0" : "=&r"(y) : "r"(x));
    return y;
}

APART int exchanged(int a, int b) {
    int old = a;
    __asm__("xor %[b], %[a]\n xor %[a], %[b]\n xor %[b], %[a]" : [a] "+r"(a), [b] "+r"(b));
    return a * 16 + b + old;
}

APART int kept_across_clobbers(int a, int b) {
    __asm__ volatile("clr r12\n clr r13\n clr r10\n clr r4" ::: "r12", "r13", "r10", "r4", "cc");
    return a - b;
}

APART int in_named_register(int x) {
    register int value __asm__("r12") = x + 1;
    __asm__("call #tripled" : "+r"(value) : : "r13");
    return value;
}

/* The upper half of a byte's register may hold anything after the asm. */
APART unsigned low_byte(void) {
    uint8_t byte;
    __asm__("mov #0x1234, %0" : "=r"(byte));
    return byte;
}

static inline __attribute__((always_inline)) int plus(int x, int constant) {
    __asm__("add %1, %0" : "=r"(x) : "i"(constant), "0"(x));
    return x;
}

static inline __attribute__((always_inline)) int ones(unsigned x) {
    int count;
    __asm__("clr %0\n again%=: add %1, %1\n adc %0\n tst %1\n jne again%=" : "=&r"(count), "+r"(x));
    return count;
}

/* The branch round this must reach, whatever the assembler makes of it. */
APART int after_much(int x) {
    if (x & 1)
        __asm__(".rept 300\n add #3, %0\n.endr" : "+r"(x));
    return x;
}

APART void step(void) { counter += 3; }

int main(void) {
    int x = seed, result;
    long wide = 0x1ffff;
    CHECK(tripled(x) == 0x369f && sum(0x1ffff, x) == 0x21234);
    CHECK(reversed(0x0001000200030004) == 0x0004000300020001);
    CHECK(exchanged(1, 2) == 0x22 && kept_across_clobbers(x, 5) == 0x1230 && in_named_register(4) == 15);
    CHECK(low_byte() == 0x34 && plus(x, -5) == 0x1230 && ones(x) == 6 && ones(x + 2) == 7);
    CHECK(after_much(1) == 901 && after_much(2) == 2);

    __asm__("add %A1, %A0\n addc %B1, %B0" : "+m"(wide) : "n"(0x10001));
    CHECK(wide == 0x30000);
    __asm__("mov %1, %0" : "=r"(result) : "m"(only_named_here));
    CHECK(result == 77);
    __asm__("add %1, %0" : "+m"(words[x & 1]) : "m"(words[2]));
    CHECK(words[1] == 5);
    __asm__("mov %1, %0" : "=r"(result) : "i"(&words[2]));
    CHECK(result == (int)&words[2]);
    __asm__("mov #%c1, %0\n add %2, %0\n add %3, %0" : "=&r"(result) : "n"(40), "g"(2), "g"(x));
    CHECK(result == x + 42);

    unsigned before = counter;
    counter = 4;
    step();
    __asm__ volatile("inc r5");
    result = counter, counter = before;
    CHECK(result == 8);
    return 0;
}
