#define PAIR(a, b) a + b
int x = PAIR(1);
