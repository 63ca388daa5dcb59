static void unused(void) { register int pair[2] __asm__("rax"); }
static void used(void) { register long pair[2] __asm__("rax"); }
void f(void) { used(); }
