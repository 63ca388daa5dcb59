int g(void) __attribute__((alias("missing")));
