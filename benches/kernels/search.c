/* A binary search for random keys, in a table that fits the cache. */
#include "kernel.h"

enum { COUNT = 1 << 13, SEARCHES = 2000000 };
static int table[COUNT];

KERNEL static int find(const int *values, int count, int key) {
    int low = 0, high = count - 1;
    while (low <= high) {
        int middle = low + (high - low) / 2;
        if (values[middle] == key) return middle;
        if (values[middle] < key) low = middle + 1;
        else high = middle - 1;
    }
    return -1;
}

int main(void) {
    for (int i = 0; i < COUNT; i++) table[i] = 3 * i;
    long sum = 0;
    for (int i = 0; i < SEARCHES; i++) sum += find(table, COUNT, random32() % (3 * COUNT));
    printf("%ld\n", sum);
}
