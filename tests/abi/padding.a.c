#include "padding.h"

int main(void) {
    long seen = 0;
    if (after_blank(1, 2, 3, 4, 5, 6, 7, 8, (struct blank){}, 100) != 108) return 1;
    give_blank(&seen, 42);
    if (seen != 42) return 2;
#ifndef __riscv // There gcc departs from the ABI: see docs/layout.md.
    struct lent lent = swap_lent((struct lent){.first = 1, .second = 2});
    if (lent.first != 2 || lent.second != 1) return 3;
#endif
    if (next_askew((struct askew){8}).tag != 9) return 4;
    if (open_flexible((struct flexible){1.5f}) != 1.5f) return 5;
    return raised_alignment() != _Alignof(struct raised) ? 6 : 0;
}
