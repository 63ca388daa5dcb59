// Stores that end both arms of a conditional become one, but only where every path still does the same.
int first, second, row[4];

__attribute__((noinline)) int part(const int *from, int *to, int count, int pivot) {
    int front = 0, back = count - 1;
    for (int i = 0; i < count; i++) {
        if (from[i] < pivot) to[front++] = from[i];
        else to[back--] = from[i];
    }
    return front;
}

static int hidden_a, hidden_b;
__attribute__((noinline)) int named(int c) {
    hidden_a = hidden_b = 1;
    if (c) hidden_a = 5; else hidden_b = 7;
    return hidden_a * 10 + hidden_b;
}

__attribute__((noinline)) int read_back(int c, int *p, int *q) {
    int seen;
    if (c) *p = 1, seen = *q; else *p = 2, seen = *q + 10;
    return seen;
}

__attribute__((noinline)) void in_order(int c, int *p, int *q) {
    if (c) *p = 1, *q = 2; else *q = 3, *p = 4;
}

__attribute__((noinline)) int local(int c, int i, int *p) {
    int own[2] = {1, 2};
    if (c) own[i] = 8; else *p = 9;
    return own[0] + own[1];
}

__attribute__((noinline)) int unlike(int c, int *p, short *q) {
    if (c) *p = 3; else *q = 4;
    return *p + *q;
}

int main(void) {
    int from[4] = {5, 1, 9, 2};
    short small = 0;
    if (part(from, row, 4, 4) != 2 || row[0] != 1 || row[1] != 2 || row[2] != 9 || row[3] != 5) return 1;
    if (named(1) != 51 || named(0) != 17) return 2;
    if (read_back(1, &first, &first) != 1 || read_back(0, &first, &first) != 12) return 3;
    if (in_order(1, &first, &first), first != 2) return 4;
    if (in_order(0, &first, &first), first != 4) return 5;
    if (local(1, 1, &second) != 9 || second != 0 || local(0, 1, &second) != 3 || second != 9) return 6;
    return unlike(1, &first, &small) != 3 || unlike(0, &first, &small) != 7;
}
