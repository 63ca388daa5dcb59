void f(int n, int rows[n][*]) {}
