void f(int n) {
    goto in;
    {
        char a[n];
    in:;
    }
}
