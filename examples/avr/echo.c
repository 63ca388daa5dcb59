// Greets at 9600 baud, and then sends back in capitals what it receives. An interrupt fills a ring that main empties.
//
//     weir cc -mmcu=atmega328p -Os echo.c -o echo.elf
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <stdint.h>

#define F_CPU 16000000
#define BAUD 9600
#include <util/setbaud.h>

static volatile char ring[32];
static volatile uint8_t written, taken;

ISR(USART_RX_vect) {
    char c = UDR0;
    uint8_t next = (written + 1) % sizeof ring;
    if (next != taken) {
        ring[written] = c;
        written = next;
    }
}

static char receive(void) {
    while (taken == written) {}
    char c = ring[taken];
    taken = (taken + 1) % sizeof ring;
    return c;
}

static void send(char c) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = c;
}

int main(void) {
    UBRR0 = UBRR_VALUE;
    UCSR0A = USE_2X << U2X0;
    UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
    sei();
    for (const char *next = PSTR("ready: "); pgm_read_byte(next); next++) send(pgm_read_byte(next));
    for (;;) {
        char c = receive();
        send(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
    }
}
