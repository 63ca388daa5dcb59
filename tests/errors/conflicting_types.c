int f(int);
long f(int x) { return x; }
