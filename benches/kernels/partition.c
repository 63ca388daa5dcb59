/* Parts random numbers round a pivot, the small ones to the front of another array and the rest to its back. */
#include "kernel.h"

enum { COUNT = 1 << 16, ROUNDS = 500 };
static int data[COUNT], parted[COUNT];

KERNEL static int partition(const int *from, int *to, int count, int pivot) {
    int front = 0, back = count - 1;
    for (int i = 0; i < count; i++) {
        int value = from[i];
        if (value < pivot) to[front++] = value;
        else to[back--] = value;
    }
    return front;
}

int main(void) {
    for (int i = 0; i < COUNT; i++) data[i] = random32() % 10000;
    unsigned sum = 0;
    for (int round = 0; round < ROUNDS; round++)
        sum = sum * 3 + partition(data, parted, COUNT, 4750 + round) + parted[round];
    printf("%u\n", sum);
}
