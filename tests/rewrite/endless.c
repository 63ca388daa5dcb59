// weir graph
// A loop that C lets us assume ends goes if it does nothing. One that may run forever stays, even round the first kind.
void counted(int n) { for (int i = 0; i < n; i += 2) {} }
void endless(int n, int k) { int i = 0; for (;;) { while (i < n) i++; if (k) break; } }
void by_goto(int n, int k) { again: do n--; while (n > 0); if (!k) goto again; }
void back_inside(int n, int k) { while (n > 0) { n--; inside:; } if (!k) goto inside; }
