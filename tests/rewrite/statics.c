// weir graph --target=msp430
// A static that is never written is a constant, and no pointer reaches one whose address is never taken.
static int gain = 3, level, total;
int scale(int x) { return x * gain; }
int after_store(char *p) { level = 1; *p = 0; return level; }
// It goes round the loop in a value, and is stored once; but not if a trip may go without a store.
void add(const int *p) { do total += *p; while (*++p); }
void add_some(const int *p) { do if (*p > level++) total += *p; while (*++p); }
int read(void) { return total; }
