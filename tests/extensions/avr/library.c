// avr-libc's headers, whose macros and inline functions lean on most of gcc's extensions.
#define F_CPU 1000000UL
#define BAUD 4800
#include <avr/boot.h>
#include <avr/builtins.h>
#include <avr/cpufunc.h>
#include <avr/eeprom.h>
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/power.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <util/atomic.h>
#include <util/crc16.h>
#include <util/delay.h>
#include <util/parity.h>
#include <util/setbaud.h>
#include "../check.h"

uint16_t stored EEMEM = 0x1234;
volatile uint8_t never, byte = 0x31;
volatile double half = 0.5;
jmp_buf place;

APART uint8_t status_within(void) {
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        return SREG;
    }
    return 0xff;
}

APART void leap(void) { longjmp(place, 3); }

/* A simulator need not have these devices, so this is only compiled and linked. */
APART void devices(void) {
    eeprom_update_word(&stored, eeprom_read_word(&stored) + 1);
    boot_page_erase_safe(0x100);
    boot_page_fill(0x100, byte);
    boot_page_write(0x100);
    boot_rww_enable();
    byte = boot_lock_fuse_bits_get(GET_LOW_FUSE_BITS) + boot_signature_byte_get(0);
    wdt_enable(WDTO_2S);
    wdt_reset();
    wdt_disable();
    clock_prescale_set(clock_div_2);
    power_all_disable();
    set_sleep_mode(SLEEP_MODE_PWR_DOWN);
    sleep_bod_disable();
    sleep_mode();
    __builtin_avr_sleep();
    __builtin_avr_wdr();
}

int main(void) {
    if (never)
        devices();
    sei();
    CHECK(!(status_within() & 0x80) && SREG & 0x80);
    __builtin_avr_cli();
    CHECK(!(SREG & 0x80));
    __builtin_avr_sei();
    CHECK(SREG & 0x80);
    cli();
    _NOP();
    _delay_us(10);
    _delay_ms(0.1);
    _delay_loop_1(byte);
    _delay_loop_2(byte);

    uint16_t modbus = 0xffff, xmodem = 0, ccitt = 0xffff;
    uint8_t ibutton = 0, crc8 = 0;
    for (uint8_t digit = byte; digit <= '9'; digit++) {
        modbus = _crc16_update(modbus, digit);
        xmodem = _crc_xmodem_update(xmodem, digit);
        ccitt = _crc_ccitt_update(ccitt, digit);
        ibutton = _crc_ibutton_update(ibutton, digit);
        crc8 = _crc8_ccitt_update(crc8, digit);
    }
    CHECK(modbus == 0x4b37 && xmodem == 0x31c3 && ccitt == 0x6f91 && ibutton == 0xa1 && crc8 == 0xf4);
    CHECK(parity_even_bit(byte) == 1 && parity_even_bit(byte + 2) == 0 && UBRR_VALUE == 12);
    CHECK(__builtin_avr_swap(byte) == 0x13 && __builtin_avr_fmul(byte, 0x80) == 0x3100);
    CHECK(__builtin_avr_fmuls(-byte, 2) == -196 && __builtin_avr_fmulsu(-byte, 0x80) == -0x3100);

    CHECK(isfinite(half) && !isfinite(half / never) && copysign(half, -1) == -0.5 && sqrt(half * half) == 0.5);
    CHECK(ceil(half) == 1 && floor(-half) == -1 && fabs(-half) == 0.5 && signbit(ceil(-0.25)) && round(2.5) == 3);
    char text[24];
    CHECK(strcmp(itoa(-byte, text, 10), "-49") == 0 && strcmp(ultoa(70000, text, byte - 33), "11170") == 0);
    CHECK(sprintf(text, "%d %ld %s", byte, -70000L, "ok") == 12 && strcmp(text, "49 -70000 ok") == 0);
    CHECK(div(byte, 10).rem == 9 && ldiv(70001, byte).quot == 1428 && abs(-byte) == 49);
    volatile int leaps = 0;
    if (setjmp(place) != 3)
        leaps++, leap();
    CHECK(leaps == 1);
    return 0;
}
