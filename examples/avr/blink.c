// Blinks the LED of an Arduino Uno once a second, and sleeps between the timer's interrupts.
//
//     weir cc -mmcu=atmega328p -Os blink.c -o blink.elf
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>

#define CLOCK_HZ 16000000
#define PRESCALER 256

ISR(TIMER1_COMPA_vect) { PORTB ^= _BV(PB5); }

int main(void) {
    DDRB |= _BV(PB5);
    OCR1A = CLOCK_HZ / PRESCALER / 2 - 1;
    TIMSK1 = _BV(OCIE1A);
    TCCR1B = _BV(WGM12) | _BV(CS12);
    set_sleep_mode(SLEEP_MODE_IDLE);
    sei();
    for (;;) sleep_mode();
}
