// weir explain
// weir explain -fchoose=branch
// weir cc -O2 -S -o -
// Both results of the unpredictable test are selects, on one comparison.
unsigned long search(const unsigned *table, unsigned long high, unsigned key) {
    unsigned long low = 0;
    while (low < high) {
        unsigned long middle = (low + high) / 2;
        if (table[middle] < key) low = middle + 1;
        else high = middle;
    }
    return low;
}
