typedef _Float16 four __attribute__((vector_size(16)));
four a, b;
void f(void) { a = b; }
