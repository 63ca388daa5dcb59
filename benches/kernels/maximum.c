/* The place of the greatest of many random numbers, which seldom changes. */
#include "kernel.h"

enum { COUNT = 1 << 15, ROUNDS = 4000 };
static int data[COUNT];

KERNEL static int greatest(const int *values, int count) {
    int best = values[0], at = 0;
    for (int i = 1; i < count; i++) {
        if (values[i] > best) best = values[i], at = i;
    }
    return at;
}

int main(void) {
    for (int i = 0; i < COUNT; i++) data[i] = random32() >> 1;
    unsigned sum = 0;
    for (int round = 0; round < ROUNDS; round++) sum = sum * 3 + greatest(data + round, COUNT - round);
    printf("%u\n", sum);
}
