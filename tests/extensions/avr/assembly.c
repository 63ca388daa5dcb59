// Inline assembly: each kind of constraint and modifier, ties, early outputs and clobbers.
#include <stdint.h>
#include "../check.h"

__asm__(".pushsection .text\n.global tripled\ntripled: mov r25, r24\n lsl r24\n add r24, r25\n ret\n.popsection");
uint8_t tripled(uint8_t);

volatile uint8_t seed = 0x35;
uint8_t bytes[4] = {1, 2, 3, 4};
static uint16_t only_named_here = 0x1234;
struct pair { uint8_t low : 3, high : 5; } pair;

APART uint32_t reversed(uint32_t x) {
    uint32_t y;
    __asm__("mov %A0, %D1\n mov %B0, %C1\n mov %C0, %B1\n mov %D0, %A1" : "=&r"(y) : "r"(x));
    return y;
}

APART uint64_t incremented(uint64_t x) {
    __asm__("subi %r0, -1\n sbci %r0+1, -1\n sbci %r0+2, -1\n sbci %r0+3, -1\n"
            "sbci %r0+4, -1\n sbci %r0+5, -1\n sbci %r0+6, -1\n sbci %r0+7, -1" : "+d"(x));
    return x;
}

APART float negated(float x) {
    __asm__("subi %D0, 0x80" : "=d"(x) : "0"(x));
    return x;
}

APART int16_t product(int8_t a, uint8_t b) {
    int16_t result;
    __asm__("mulsu %[a], %[b]\n movw %[result], r0\n clr __zero_reg__" : [result] "=r"(result) : [a] "a"(a), [b] "a"(b) : "r0");
    return result;
}

APART uint16_t exchanged(uint8_t a, uint8_t b) {
    uint8_t old = a;
    __asm__("eor %0, %1\n eor %1, %0\n eor %0, %1" : "+r"(a), "+r"(b));
    return (a << 8 | b) + old;
}

APART uint8_t through_pointers(uint8_t *p, uint8_t *q, uint8_t *r) {
    uint8_t sum;
    __asm__("ld %0, %a1+\n ld __tmp_reg__, %a2\n add %0, __tmp_reg__\n ldd __tmp_reg__, %a3+1\n add %0, __tmp_reg__"
            : "=&r"(sum), "+e"(p) : "x"(q), "b"(r) : "memory");
    return sum + *p;
}

APART uint8_t kept_across_clobbers(uint8_t a, uint8_t b, uint8_t c) {
    __asm__ volatile("clr r24\n clr r22\n clr r20\n clr r16\n clr r2\n clr r28" ::: "r24", "r22", "r20", "r16", "r2", "r28", "cc");
    return a + b + c;
}

APART uint8_t in_named_registers(uint8_t x) {
    register uint8_t value __asm__("r24") = x;
    register uint16_t low __asm__("r4") = 0x0102;
    __asm__("call tripled\n add r24, r5" : "+r"(value) : "r"(low) : "r25");
    return value;
}

static inline __attribute__((always_inline)) uint8_t plus(uint8_t x, int constant) {
    if (constant > 63)
        __asm__("subi %0, %n1" : "+d"(x) : "n"(constant));
    else
        __asm__("subi %0, -(%1)" : "+d"(x) : "I"(constant));
    return x;
}

static inline __attribute__((always_inline)) uint8_t ones(uint8_t x) {
    uint8_t count;
    __asm__("clr %0\n again%=: lsr %1\n adc %0, __zero_reg__\n tst %1\n brne again%=" : "=&l"(count), "+r"(x));
    return count;
}

/* The branch round this must reach, whatever the assembler makes of it. */
APART uint8_t after_much(uint8_t x) {
    if (x & 1)
        __asm__(".rept 100\n inc %0\n.endr" : "+r"(x));
    return x;
}

int main(void) {
    uint8_t x = seed, result;
    uint16_t wide = x;
    CHECK(tripled(x) == 0x9f);
    CHECK(reversed(0x01020300 | x) == 0x35030201);
    CHECK(incremented(0x01ffffffffffffff) == 0x0200000000000000);
    CHECK(negated(1.5f) == -1.5f);
    CHECK(product(-3, 200) == -600);
    CHECK(exchanged(1, 2) == 0x0202);
    CHECK(through_pointers(bytes, bytes + 2, bytes + 2) == 1 + 3 + 4 + 2);
    CHECK(kept_across_clobbers(1, 2, x) == 0x38);
    CHECK(in_named_registers(5) == 16);
    CHECK(plus(x, 3) == 0x38 && plus(x, 100) == 0x35 + 100);
    CHECK(ones(x) == 4 && ones(x + 2) == 5);
    CHECK(after_much(1) == 101 && after_much(2) == 2);

    __asm__("adiw %0, %1" : "+w"(wide) : "I"(63));
    CHECK(wide == 0x35 + 63);
    __asm__("lds %A0, %1\n lds %B0, %1 + 1" : "=r"(wide) : "i"(&only_named_here));
    CHECK(wide == 0x1234);
    __asm__("ldi %A0, lo8(%1)\n ldi %B0, hi8(%1)" : "=d"(wide) : "i"(&bytes[3]));
    CHECK(wide == (uint16_t)&bytes[3]);
    __asm__("ldi %A0, lo8(%1)\n ldi %B0, hi8(%1)" : "=d"(wide) : "i"(tripled));
    CHECK(wide == (uint16_t)tripled);
    __asm__("ldi r24, 7\n %~call %x1\n mov %0, r24" : "=r"(result) : "i"(tripled) : "r24", "r25");
    CHECK(result == 21);
    __asm__("ldi %0, %B1" : "=d"(result) : "n"(0x4567));
    CHECK(result == 0x45);
    __asm__("ldi %0, %1 + %2 + %3 + %4 + %5 + %6 + %7 + %8"
            : "=d"(result) : "J"(-5), "K"(2), "L"(0), "M"(200), "N"(-1), "O"(16), "P"(1), "R"(-6));
    CHECK(result == 207);
    __asm__ volatile("clc\n in %0, %i1" : "=r"(result) : "n"(0x5f));
    CHECK((result & 1) == 0);
    __asm__("ldi %0, 100 %% 7" : "=d"(pair.high));
    CHECK(pair.high == 2 && pair.low == 0);

    __asm__("lds %0, %1" : "=r"(result) : "m"(bytes[1]));
    CHECK(result == 2);
    uint8_t local[2] = {8, 9};
    __asm__("ldd %0, %1" : "=r"(result) : "Q"(local[x & 1]));
    CHECK(result == 9);
    __asm__("std %0, %1" : "=Q"(local[0]) : "r"(x));
    CHECK(local[0] == 0x35);
    __asm__ volatile("sts bytes, __zero_reg__");
    CHECK(bytes[0] == 0);
    return 0;
}
