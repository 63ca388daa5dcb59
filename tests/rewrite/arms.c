// weir graph --target=avr
// What both arms compute is computed once, and what both store is not loaded again.
unsigned step(unsigned crc) { return crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1; }
int stored(int *p, int c) { if (c) *p = 1; else *p = c + 7; return *p; }
// One test serves both choices, with a store or a division between them.
void order(int a, int b, int *out) { out[0] = a < b ? a : b; out[1] = a < b ? b : a; }
long product(long a, long b) { int flip = a < 0; if (flip) a = -a; a *= b; return flip ? -a : a; }
void between(void);
int flagged(int a) { int flag = 0; if (a < 0) a = -a, flag = 1; between(); if (flag) a++; return a; }
// A range test of a promoted byte is one of the byte.
int is_digit(char c) { return c >= '0' && c <= '9'; }
