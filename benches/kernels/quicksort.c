/* Lomuto's partition in place. Only one arm stores, and no compiler may add a store to the other. */
#include "kernel.h"

enum { COUNT = 1 << 15, ROUNDS = 50 };
static int data[COUNT];

KERNEL static void sort(int *values, int count) {
    while (count > 1) {
        int pivot = values[count - 1], front = 0;
        for (int i = 0; i < count - 1; i++) {
            if (values[i] < pivot) {
                int value = values[i];
                values[i] = values[front];
                values[front++] = value;
            }
        }
        values[count - 1] = values[front];
        values[front] = pivot;
        sort(values, front);
        values += front + 1, count -= front + 1;
    }
}

int main(void) {
    unsigned sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++) data[i] = random32() >> 1;
        sort(data, COUNT);
        sum = sum * 3 + data[round * 100];
    }
    printf("%u\n", sum);
}
