// weir graph --stage=flow
// weir graph --stage=restructured --depth=9
// weir graph --depth=0
// weir graph --depth=1
// weir graph --lines=14
// weir graph --lines=14 --stage=reconstructed
// weir graph --lines=14 --stage=allocated
void report(const char *, int);

int count(const int *values, int length) {
    int found = 0;
    for (int at = 0; at < length; at++) {
        if (values[at] < 0)
            report("negative", at);
        else
            found += 1;
    }
    return found;
}
