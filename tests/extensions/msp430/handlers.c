// Interrupt handlers keep every register, and the status-register functions do what they say. A handler is entered as
// the processor would enter it, with the registers numbered.
#include "../check.h"

enum { CARRY = 1, GIE = 8, CPUOFF = 0x10, SCG0 = 0x40, OVERFLOW = 0x100, FIRST = 4, SECOND = 6 };
#define THIRD 8

volatile unsigned count, seen, after[16];
volatile long total = 7;

APART void called(void) { total = total * 100003 / 3; }

__attribute__((interrupt(FIRST))) void simple(void) { count++; }
__attribute__((interrupt(SECOND))) void calling(void) { called(); }

#pragma vector = THIRD, THIRD + 2
__attribute__((interrupt)) void changing(void) {
    volatile unsigned local[9];
    local[count] = __get_SR_register_on_exit();
    seen = local[count];
    __bic_SR_register_on_exit(CPUOFF | CARRY);
    __bis_SR_register_on_exit(count << 8);
}

__attribute__((interrupt(12), wakeup)) void waking(void) { total /= 4 + count; }
__attribute__((interrupt(14), naked)) void bare(void) { __asm__ volatile("reti"); }
__attribute__((critical)) unsigned guarded(int a, int b, int c, int d, int e) { return (__get_SR_register() & GIE) + e; }

#define ENTER(handler, status) \
    __asm__ volatile( \
        "push r4\n.irp n,4,5,6,7,8,9,10,11,12,13,14,15\n mov #100 + \\n, r\\n\n.endr\n" \
        "push #1f\n push %0\n br #" #handler "\n1: mov r2, &after\n" \
        ".irp n,4,5,6,7,8,9,10,11,12,13,14,15\n mov r\\n, &after + 2 * \\n\n.endr\n pop r4" \
        :: "n"(status) : "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "memory")

APART int kept(unsigned status) {
    for (unsigned n = 4; n < 16; n++)
        if (after[n] != 100 + n)
            return 0;
    return after[0] == status;
}

int main(void) {
    ENTER(simple, CARRY);
    CHECK(kept(CARRY) && count == 1);
    ENTER(calling, OVERFLOW);
    CHECK(kept(OVERFLOW) && total == 233340);
    ENTER(changing, CPUOFF | CARRY);
    CHECK(kept(OVERFLOW) && seen == (CPUOFF | CARRY));
    ENTER(waking, CPUOFF | SCG0 | CARRY);
    CHECK(kept(CARRY) && total == 46668);
    ENTER(bare, CARRY);
    CHECK(kept(CARRY));

    void (*const volatile *vectors)(void) = (void *)0xffe0;
    CHECK(vectors[2] == simple && vectors[3] == calling && vectors[4] == changing && vectors[5] == changing);

    __enable_interrupt();
    unsigned state = __get_interrupt_state();
    CHECK(state & GIE && guarded(1, 2, 3, 4, 5) == 5 && __get_SR_register() & GIE);
    __disable_interrupt();
    CHECK(!(__get_SR_register() & GIE));
    __set_interrupt_state(state);
    CHECK(__get_SR_register() & GIE);
    __bic_SR_register(count * GIE);
    CHECK(!(__get_SR_register() & GIE));
    __bis_SR_register(GIE);
    __no_operation();
    CHECK(__get_SR_register() & GIE);
    __dint();
    CHECK(__swap_bytes(0x1200 + count) == 0x0112 && __even_in_range(2 * count, 6) == 2);
    char *stack = __read_stack_pointer();
    CHECK(stack <= (char *)&state && stack > (char *)&state - 64);
    return 0;
}
