_Atomic int counter;
void f(void) { counter++; }
