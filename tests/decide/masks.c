// weir explain -fchoose=branch
// Branch-free source has no conditional to decide, under any policy.
unsigned blend(unsigned secret, unsigned a, unsigned b) { unsigned mask = 0 - (secret & 1); return (a & mask) | (b & ~mask); }
int absolute(int x) { int sign = x >> 31; return (x ^ sign) - sign; }
unsigned below(unsigned a, unsigned b) { return -(a < b) & 3841; }
