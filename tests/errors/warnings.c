#warning look here
int *f(int x) {
    g();
    return x;
}
int h(void) { return 1 +; }
