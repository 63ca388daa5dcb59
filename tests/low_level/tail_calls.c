// Calls that would overflow any stack, unless each takes over its caller's frame.
#if !__has_attribute(musttail)
#error
#endif
typedef long step(long left, long sum, double scale);
static step even, odd;
static step *volatile steps[2] = {even, odd};
static long seen;

static long even(long left, long sum, double scale) {
    volatile char room[200];
    room[left & 127] = 1;
    if (left == 0) return sum * scale;
    for (int i = 0; i < 3; i++)
        if (i == (left & 2)) __attribute__((musttail)) return odd(left - 1, sum + room[left & 127], scale);
    return -1;
}

static long odd(long left, long sum, double scale) {
    switch (left % 3) {
    case 0: __attribute__((musttail)) return even(left - 1, sum + 1, scale);
    default: [[clang::musttail]] return steps[~left & 1](left - 1, sum + 1, scale);
    }
}

void count(long left) {
    if (left == 0) return;
    seen++;
    __attribute__((musttail)) return count(left - 1);
}

int main(void) {
    count(2000000);
    return even(2000000, 0, 2) != 4000000 || seen != 2000000;
}
