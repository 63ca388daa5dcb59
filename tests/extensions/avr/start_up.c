// Code that runs before main, data that start-up leaves alone, and global register variables.
#include <avr/io.h>
#include <avr/wdt.h>
#include "../check.h"

register uint8_t counter __asm__("r2");
register uint16_t wide __asm__("r4");
uint8_t early __attribute__((section(".noinit")));
uint8_t cleared, copied = 9;
volatile long values[8] = {1, 2, 3, 4, 5, 6, 7, 8};

__attribute__((naked, used, section(".init3"))) static void before_data(void) {
    uint8_t mark = 0x42;
    early = cleared = mark;
    wdt_disable();
}

__attribute__((naked, used, section(".init8"))) static void after_data(void) {
    if (copied == 10)
        early++;
    else
        early = 0;
}

__attribute__((constructor)) static void constructed(void) { copied++; }

APART void step(void) { counter++, wide += 0x101; }

/* It has use for every register that it may take. */
APART long crowded(void) {
    long a = values[0], b = values[1], c = values[2], d = values[3], e = values[4], f = values[5];
    step();
    return a + b + c + d + e + f;
}

__attribute__((OS_main)) int main(void) {
    CHECK(cleared == 0 && copied == 10 && early == 0x43);
    counter = 5, wide = 0x2ff;
    CHECK(crowded() == 21 && counter == 6 && wide == 0x400);
    __asm__ volatile("inc r2");
    CHECK(counter == 7);
    __asm__ volatile("swap %0" : "+r"(counter));
    CHECK(counter == 0x70);
    return 0;
}
