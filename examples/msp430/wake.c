// Blinks the LED of a LaunchPad. The processor is off but for the timer's interrupts, of which every fourth wakes main.
//
//     weir cc -mmcu=msp430g2553 -Os wake.c -o wake.elf
#include <msp430.h>

#define CYCLES_PER_TICK 50000
#define TICKS_PER_WAKING 4

static unsigned char ticks_left = TICKS_PER_WAKING;

__attribute__((interrupt(TIMER0_A0_VECTOR))) void tick(void) {
    if (--ticks_left == 0) {
        ticks_left = TICKS_PER_WAKING;
        __bic_SR_register_on_exit(LPM0_bits);
    }
}

int main(void) {
    WDTCTL = WDTPW | WDTHOLD;
    P1OUT = 0;
    P1DIR = BIT0;
    TA0CCR0 = CYCLES_PER_TICK - 1;
    TA0CCTL0 = CCIE;
    TA0CTL = TASSEL_2 | MC_1;
    for (;;) {
        __bis_SR_register(LPM0_bits | GIE);
        P1OUT ^= BIT0;
    }
}
