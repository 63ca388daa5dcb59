// To be compiled with -fwrapv, which must still hold where this is inlined.
int outgrows(int x) { return x + 1 > x; }
