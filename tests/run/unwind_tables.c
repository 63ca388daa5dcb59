/* The unwinder gets through frames that are built late, that end in several returns, and that grow. */
// Not for the interpreter, which has no backtrace.
// Not for avr, msp430 or riscv32, which have no unwind tables.
#include <execinfo.h>

static void *addresses[32];
static volatile int calls;

__attribute__((noinline)) static int depth(void) { return backtrace(addresses, 32) + calls; }

__attribute__((noinline)) static int late_frame(int a, int b) {
    if (a < 0) return -1;
    if (a == 1) return depth() - b + a;
    volatile char room[200];
    room[a] = b;
    return depth() + room[a] - b;
}

__attribute__((noinline)) static int growing_frame(int size) {
    volatile char room[size];
    room[0] = 0;
    return late_frame(size, 5) + room[0];
}

int main(void) {
    volatile int one = 1;
    int base = depth();
    if (late_frame(-one, 0) != -1) return 1;
    if (late_frame(one, one) != base + 1) return 2;
    if (late_frame(one + 1, one) != base + 1) return 3;
    if (growing_frame(40 * one) != base + 2) return 4;
    return 0;
}
