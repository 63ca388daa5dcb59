/* Merges two sorted arrays of random numbers. */
#include "kernel.h"

enum { COUNT = 1 << 16, ROUNDS = 200 };
static int left[COUNT], right[COUNT], merged[2 * COUNT];

KERNEL static void merge(const int *a, int a_count, const int *b, int b_count, int *out) {
    int i = 0, j = 0, k = 0;
    while (i < a_count && j < b_count) {
        if (a[i] <= b[j]) out[k++] = a[i++];
        else out[k++] = b[j++];
    }
    while (i < a_count) out[k++] = a[i++];
    while (j < b_count) out[k++] = b[j++];
}

int main(void) {
    for (int i = 1; i < COUNT; i++) left[i] = left[i - 1] + random32() % 64, right[i] = right[i - 1] + random32() % 64;
    unsigned sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        merge(left, COUNT, right, COUNT - round, merged);
        sum = sum * 3 + merged[round * 500];
    }
    printf("%u\n", sum);
}
