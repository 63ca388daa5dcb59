// Interrupt handlers keep every register and the flags. Each is entered by a call, with the registers numbered.
#include <avr/interrupt.h>
#include <avr/io.h>
#include "../check.h"

volatile uint8_t count, status_inside, after[33];
volatile long total = 7;

APART void called(void) { total = total * 100003 / 3; }

ISR(INT0_vect) { count++; }
ISR(INT1_vect) { called(); }
ISR(INT2_vect, ISR_NOBLOCK) { status_inside = SREG; }
ISR(PCINT0_vect, ISR_ALIASOF(INT0_vect));
EMPTY_INTERRUPT(PCINT1_vect)
ISR(PCINT2_vect) {
    volatile uint8_t local[70];
    local[count] = count;
    count = local[count] * count;
    status_inside = SREG;
}
ISR(PCINT3_vect, ISR_NAKED) { reti(); }
ISR(WDT_vect) { total /= count; }
ISR(BADISR_vect) { count = 0; }

#define TEXT(vector) #vector
#define ENTER(vector) \
    __asm__ volatile( \
        "push r28\n push r29\n" \
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" \
        "ldi r31, 100 + \\n\n mov r\\n, r31\n.endr\n" \
        "ldi r31, 0x55\n out __SREG__, r31\n ldi r31, 131\n call " TEXT(vector) "\n cli\n" \
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" \
        "sts after + \\n, r\\n\n.endr\n" \
        "in r0, __SREG__\n sts after + 32, r0\n clr r1\n pop r29\n pop r28" \
        ::: "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "r16", "r17", \
            "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "r30", "r31", "memory")

APART int kept(void) {
    for (uint8_t n = 0; n < 32; n++)
        if (after[n] != 100 + n)
            return 0;
    return after[32] == 0x55;
}

int main(void) {
    ENTER(INT0_vect);
    CHECK(kept() && count == 1);
    ENTER(INT1_vect);
    CHECK(kept() && total == 233340);
    ENTER(INT2_vect);
    CHECK(kept() && status_inside & 0x80);
    ENTER(PCINT0_vect);
    CHECK(kept() && count == 2);
    ENTER(PCINT1_vect);
    CHECK(kept());
    ENTER(PCINT2_vect);
    CHECK(kept() && count == 4 && !(status_inside & 0x80));
    ENTER(PCINT3_vect);
    CHECK(kept());
    ENTER(WDT_vect);
    CHECK(kept() && total == 58335);
    ENTER(BADISR_vect);
    CHECK(kept() && count == 0);
    return 0;
}
