// weir graph
// What an enclosing gamma implies settles the tests inside it, and an assertion's facts hold after it.
void fail(void) __attribute__((noreturn));
int nested(int a, int b) { return a < b ? (b > a ? 1 : 2) : (a == 7 && a > 9 ? 3 : 4); }
int asserted(int a) { if (a < 0) fail(); return a / 4; }
