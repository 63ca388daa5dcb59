#include "padding.h"

long after_blank(long a, long b, long c, long d, long e, long f, long g, long h, struct blank blank, long last) {
    return h + last;
}

struct large_blank give_blank(long *seen, long value) {
    *seen = value;
    return (struct large_blank){};
}

struct lent swap_lent(struct lent it) { return (struct lent){.first = it.second, .second = it.first}; }
struct askew next_askew(struct askew it) { return (struct askew){it.tag + 1}; }
float open_flexible(struct flexible it) { return it.value; }
int raised_alignment(void) { return _Alignof(struct raised); }
