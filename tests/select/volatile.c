// weir cc -O0 -S -o - --target=avr
// weir cc -Os -S -o - --target=avr
// weir cc -Os -S -o - --target=msp430
// weir cc -Os -S -o - --target=x86_64
/* A volatile access has its whole width, happens once, and on AVR writes its high byte first. */
struct timer { unsigned short count; };

void discard(void) { (void)*(volatile unsigned short *)0x78; }
void copy_record(const struct timer *from) { *(volatile struct timer *)0x88 = *from; }
void double_it(void) { *(volatile unsigned short *)0x88 <<= 1; }
