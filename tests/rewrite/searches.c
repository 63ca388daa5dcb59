// weir graph --target=avr -Os
// The test of a search's result is settled where the search ends.
static unsigned char ids[20];
unsigned char *table(void) { return ids; }
static int find(unsigned char id) { for (int i = 0; i < 20; i++) if (ids[i] == id) return i; return -1; }
void forget(unsigned char id) { int at = find(id); if (at >= 0) ids[at] = 0; }
// An argument that is the same in all calls moves into the function.
void put(int);
static void pad(int count, int fill) { while (count--) put(fill), put(count), put(0); }
void left(int count) { pad(count, ' '); }
void right(int count) { pad(count + 1, ' '); }
