// weir cc -O2 -S -o - --target=aarch64 -fchoose=select
// weir cc -O2 -S -o - --target=riscv64 -fchoose=select
// weir cc -O2 -S -o - -march=rv32imac_zicond -fchoose=select
/* The forms that each of these machines has for a choice, a test and an access. */
void call(void);
struct pair { long first, second; };

int least(int a, int b) { return a < b ? a : b; }
int one_more(int c, int a, int b) { return c > 3 ? a : b + 1; }
int inverse(int c, int a, int b) { return c > 3 ? a : ~b; }
int negative(int c, int a, int b) { return c > 3 ? a : -b; }
int both(int a, int b, int c) { return a < b && c == 9 ? a : b; }
void on_bit(unsigned x) { if (x & 1 << 20) call(); }
void on_zero(long x) { if (!x) call(); }
long scaled(long a, int b, long c) { return a + 8L * b + (c >> 3); }
long sum(struct pair *p) { return p->first + p->second; }
void set(struct pair *p, long a, long b) { p->first = a, p->second = b; }
void copy(char *to, const char *from) { while ((*to++ = *from++)); }
unsigned field(unsigned x) { return x >> 5 & 0x1fff; }
