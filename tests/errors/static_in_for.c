void f(void) { for (static int i = 0; i < 3; i++) {} }
