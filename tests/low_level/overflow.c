// Overflows a buffer by so many bytes. It exits with 42 if the guard notices, and returns 0 if nothing is wrong.
void _exit(int);
void __stack_chk_fail(void) { _exit(42); }

__attribute__((noinline)) static void fill(volatile char *to, int count) {
    while (count--) *to++ = 'x';
}

__attribute__((noinline)) static int victim(int count) {
    char buffer[SIZE];
    fill(buffer, count);
    return buffer[1];
}

int main(void) { return victim(SIZE) != 'x' || victim(SIZE + BEYOND) != 'x'; }
