static void unused(void) { __asm__("nop"); }
static void used(void) { __asm__("pause"); }
void f(void) { used(); }
