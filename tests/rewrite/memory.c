// weir graph
// A store of another type neither hides a stored value nor keeps a load in a loop; an overwritten store goes.
int forwarded(int *p, float *q) { *p = 1; *q = 2; return *p; }
void overwritten(int *p) { *p = 1; *p = 2; }
void invariant(float *out, const int *scale, long n) { for (long i = 0; i < n; i++) out[i] *= *scale; }
