// weir explain -fchoose=select
// No policy adds a store, a trap or a call to a path. A load may run early only where it cannot trap.
int call(void);
int loads(const int *p) { return p ? *p : 0; }
int divides(int a, int b) { return b ? a / b : 0; }
void stores(int *p, int c) { if (c) *p = 1; }
int calls(int c) { return c ? call() : 0; }
int between(const int *p) { return p[0] < p[2] ? p[1] : 0; }
