// weir explain
// weir explain -fchoose=select
// A hinted update and a running maximum stay branches, unless the policy says otherwise.
int rare(int sum, int x) { if (__builtin_expect(x > 1000, 0)) sum += x; return sum; }
int rare_in_loop(const int *p, int n) {
    int last = 0;
    for (int i = 0; i < n; i++) if (__builtin_expect(p[i] < 0, 0)) last = i;
    return last;
}
int maximum(const int *p, int n) {
    int most = 0;
    for (int i = 0; i < n; i++) if (p[i] > most) most = p[i];
    return most;
}
