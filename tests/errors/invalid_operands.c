struct s { int a; };
int f(struct s v) { return v + 1; }
