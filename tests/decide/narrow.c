// weir explain -Os --target=x86_64,msp430,avr
/* The same source, decided for each machine. */
int mask_of_sign(int a) { return a < 0 ? -1 : 0; }

unsigned char copy_bit(unsigned char to, unsigned char from) { return from & 0x40 ? to | 2 : to & ~2; }

unsigned count_below(unsigned count, unsigned a, unsigned b) { return a < b ? count + 1 : count; }

void one_of_two(unsigned char *out, unsigned char flags) { *out = flags & 4 ? 45 : 5; }

long least(long a, long b) { return a < b ? a : b; }
