// A binary search for random keys goes either way at random, so on x86_64 and aarch64
// the only branches left are the loop's own entry test and back edge.
#include <stddef.h>
#include <stdint.h>
#define NOINLINE __attribute__((noinline))
#ifdef TIMED
enum { COUNT = 4000, LOOKUPS = 1500000 };
#else
enum { COUNT = 75, LOOKUPS = 60 };
#endif

// Both return how many entries are below the key; the first needs count > 0.
NOINLINE size_t by_halving(const uint32_t *table, size_t count, uint32_t key) {
    const uint32_t *window = table;
    while (count > 1) {
        size_t step = count / 2;
        if (window[step] < key) window += step;
        count -= step;
    }
    return (size_t)(window - table) + (*window < key);
}

NOINLINE size_t by_bounds(const uint32_t *table, size_t count, uint32_t key) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table[middle] < key) low = middle + 1;
        else high = middle;
    }
    return low;
}

uint32_t table[COUNT];
volatile size_t count = COUNT;

int main(void) {
    uint32_t state = 2026;
    for (size_t i = 0; i < COUNT; i++) table[i] = 4 * i + 3;
    for (long n = 0; n < LOOKUPS; n++) {
        state = state * 1664525u + 1013904223u;
        uint32_t key = (state >> 16) * (4 * COUNT + 4) >> 16;
        if ((n & 1 ? by_halving : by_bounds)(table, count, key) != key / 4) return 1;
    }
    if (by_halving(table, count, 0) != 0 || by_halving(table, count, 99999) != COUNT) return 2;
    if (by_bounds(table, count, 0) != 0 || by_bounds(table, count, 99999) != COUNT) return 3;
    if (by_halving(table, 1, 4) != 1 || by_bounds(table, 0, 4) != 0) return 4;
    return 0;
}
