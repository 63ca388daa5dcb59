// weir cc -Os -S -o - --target=avr
// weir cc -Os -S -o - --target=msp430
/* What a firmware engineer would have written. */
#define PORT (*(volatile unsigned char *)0x25)
#define TIMER (*(volatile unsigned *)0x84)
extern unsigned total, step;
void next(unsigned);

void set_and_clear(void) { PORT |= 4; PORT &= ~32; }
void wait_for_bit(void) { while (!(PORT & 8)); }
void follow_bit(unsigned char x) { if (x & 16) PORT |= 1; }
unsigned swap_timer(unsigned x) { unsigned old = TIMER; TIMER = x; return old; }
void add_in_memory(void) { total += step; }
unsigned char third_byte(unsigned long x) { return x >> 16; }
unsigned long up_a_byte(unsigned long x) { return x << 8; }
unsigned char narrow_sum(unsigned char a, unsigned char b) { return (a + b) * 2 + 1; }
unsigned low_half(unsigned long a, unsigned long b) { return a + b; }
long long carry_chain(long long a) { return a + 1; }
unsigned bit_13(unsigned x) { return x >> 13 & 1; }
unsigned char sum_bytes(const unsigned char *p) { unsigned char sum = 0; for (int i = 0; i < 100; i++) sum += *p++; return sum; }
unsigned product(unsigned char a, unsigned char b) { return (unsigned)a * b; }
void tail_call(unsigned x) { next(x + 1); }
unsigned long far_shift(unsigned long x) { return x >> 5; }
