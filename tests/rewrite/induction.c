// weir graph --target=avr
// weir graph --target=msp430 -Os --function=copy
// Indices become walking pointers, and a counter that only counts goes down to zero or gives way to a pointer's low byte.
unsigned char from[40], to[40];
void tick(void);
int sum(const int *values, int count) { int all = 0; for (int i = 0; i < count; i++) all += values[i]; return all; }
void copy(void) { for (int i = 0; i < 40; i++) to[i] = from[i]; }
void repeat(void) { for (long i = 0; i < 256; i++) tick(); }
// The counter may wrap, so the address is not linear in it.
void wrap(unsigned char i, unsigned char end, char *bytes) { while (i != end) bytes[i++] = 0; }
