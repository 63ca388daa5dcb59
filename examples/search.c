// Two conditionals that look alike and are compiled differently. See why with
//     weir explain examples/search.c
#include <stdio.h>

// The test goes either way at random, so a branch would miss half the time: it becomes a select.
int lower_bound(const int *table, int count, int key) {
    int low = 0, high = count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (table[middle] < key) low = middle + 1;
        else high = middle;
    }
    return low;
}

// The test almost never holds, so a branch is nearly free: it stays one.
int sum_with_repairs(const int *table, int count) {
    int sum = 0;
    for (int i = 0; i < count; i++) {
        sum += table[i];
        if (__builtin_expect(sum > 1000000, 0)) sum = sum * 3 >> 4;
    }
    return sum;
}

int main(void) {
    int squares[100];
    for (int i = 0; i < 100; i++) squares[i] = i * i;
    printf("the first square from 2026 on is that of %d\n", lower_bound(squares, 100, 2026));
    printf("the squares below 100 * 100 add up to %d\n", sum_with_repairs(squares, 100));
    return 0;
}
