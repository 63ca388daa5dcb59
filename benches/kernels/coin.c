/* A condition that holds half the time: at random, or with ALTERNATING in turn. With PERCENT it holds so often. */
#include "kernel.h"

#ifndef PERCENT
#define PERCENT 50
#endif
enum { COUNT = 1 << 17, ROUNDS = 400 };
static int data[COUNT];

KERNEL static unsigned score(const int *values, int count, unsigned sum) {
    for (int i = 0; i < count; i++) {
        if (values[i] < PERCENT) sum = sum * 5 + values[i];
        else sum ^= i;
    }
    return sum;
}

int main(void) {
#ifdef ALTERNATING
    for (int i = 0; i < COUNT; i++) data[i] = i % 2 * 50 + random32() % 50;
#else
    for (int i = 0; i < COUNT; i++) data[i] = random32() % 100;
#endif
    unsigned sum = 0;
    for (int round = 0; round < ROUNDS; round++) sum = score(data, COUNT, sum);
    printf("%u\n", sum);
}
