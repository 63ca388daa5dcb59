// weir graph
// Two gammas on opposite tests become one, and the test of an inlined function's constant result goes.
void yes(void), no(void), other(void);
void same_predicate(int a, int b) { if (a < b) yes(); if (a >= b) no(); }
static int classify(int a) { if (a > 3) { other(); return 1; } return 0; }
void threaded(int a) { if (classify(a)) yes(); else no(); }
