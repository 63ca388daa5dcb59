// weir graph --target=avr -Os
// A guard that folds costs nothing; a counter that fits a byte is one; a shift by a counter moves one place on each trip.
volatile unsigned char port;
void count(void) { for (int i = 0; i < 200; i++) port = i; }
void send(unsigned char bits) { for (int i = 7; i >= 0; i--) port = bits >> i & 1; }
// The step waits for the test, and the pointer steps with its load.
int find(const char *text, unsigned char left) { while (left--) if (*text++ == ',') return 1; return 0; }
void print(const char *text) { for (; *text; text++) port = *text; }
