struct s;
int f(void) { struct s v; return 0; }
