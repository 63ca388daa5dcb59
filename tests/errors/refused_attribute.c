int f(void) { return 0; }
int g(void) __attribute__((ifunc("f")));
