// Accesses a constant distance apart compute their base once and put the distance in
// the addressing mode, whether it comes from a field, an index or a byte offset.
#include <stddef.h>
#define NOINLINE __attribute__((noinline))

struct cell { unsigned weight, left, right, spare; };
struct cell cells[8];
unsigned grid[6][8];

NOINLINE unsigned by_index(const struct cell *c, size_t i) {
    return c[i].weight + c[i + 1].left + c[i + 2].right + c[i + 3].spare;
}

NOINLINE unsigned by_pointer(const struct cell *c, size_t i) {
    c += i;
    return c->weight + c[1].left + c[2].right + c[3].spare;
}

#define AT(n, field) *(const unsigned *)((const char *)c + (i + n) * sizeof *c + offsetof(struct cell, field))
NOINLINE unsigned by_bytes(const struct cell *c, size_t i) {
    return AT(0, weight) + AT(1, left) + AT(2, right) + AT(3, spare);
}

NOINLINE unsigned cross(size_t row, size_t column) {
    return grid[row][column + 1] + grid[row + 1][column] + grid[row + 1][column + 2] + grid[row + 2][column + 1];
}

NOINLINE unsigned cross_by_pointer(size_t row, size_t column) {
    const char *corner = (const char *)&grid + (row * 8 + column) * sizeof(unsigned);
#define WORD(n) *(const unsigned *)(corner + n * sizeof(unsigned))
    return WORD(1) + WORD(8) + WORD(10) + WORD(17);
}

volatile size_t two = 2;

int main(void) {
    for (unsigned i = 0; i < 8; i++) cells[i] = (struct cell){i, 10 * i, 100 * i, 1000 * i};
    for (unsigned i = 0; i < 48; i++) grid[i / 8][i % 8] = i * i;
    if (by_index(cells, two) != 5432 || by_index(cells + 4, two - 2) != 7654) return 1;
    if (by_pointer(cells, two) != 5432) return 2;
    if (by_bytes(cells, two) != 5432) return 3;
    if (cross(two, 3) != 20 * 20 + 27 * 27 + 29 * 29 + 36 * 36) return 4;
    if (cross_by_pointer(3, two) != cross(3, two)) return 5;
    return 0;
}
