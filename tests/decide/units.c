// weir explain
// weir explain -fchoose=source
// Gammas on one predicate are decided together, as are the two tests of `&&` with what hangs on them.
void spread(int *out, const int *p, int a, int b) { int low = *p < 9; out[0] = low ? a : b; out[1] = low ? b : a; }
int both(const int *p, int a, int b) { int x = p[0], y = p[1]; if (x < a && y < b) a += 3; else a = b; return a; }
int counted(const int *p, int n) { if (*p < 0) n++; return n; }
