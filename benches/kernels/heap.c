/* Heapsort of random numbers. */
#include "kernel.h"

enum { COUNT = 1 << 15, ROUNDS = 50 };
static int data[COUNT];

KERNEL static void sift_down(int *heap, int count, int parent) {
    int value = heap[parent];
    for (;;) {
        int child = 2 * parent + 1;
        if (child >= count) break;
        if (child + 1 < count && heap[child + 1] > heap[child]) child++;
        if (heap[child] <= value) break;
        heap[parent] = heap[child];
        parent = child;
    }
    heap[parent] = value;
}

int main(void) {
    unsigned sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++) data[i] = random32() >> 1;
        for (int i = COUNT / 2; i-- > 0;) sift_down(data, COUNT, i);
        for (int left = COUNT - 1; left > 0; left--) {
            sum = sum * 3 + data[0];
            data[0] = data[left];
            sift_down(data, left, 0);
        }
    }
    printf("%u\n", sum);
}
