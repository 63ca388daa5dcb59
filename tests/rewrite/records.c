// weir explain -O2 -fchoose=branch
// weir graph --stage=inlined --function=decode
// The list's records shrink, the table's are shown to others, and an index into one member leaves the rest in values.
void *calloc(unsigned long, unsigned long);
void show(void *);

struct link { char kind; long stamp; int weight; struct link *next; };
struct reading { char channel; int unused; short level; };
static struct reading readings[100];

int weigh(int n) {
    struct link *links = calloc(8, sizeof *links);
    links[n] = (struct link){1, 2, 3, links + 1};
    show(readings);
    return links->next->weight + links->kind + readings[n].level;
}

long decode(const unsigned char *codes) {
    struct { long bits, recent[3], count; } state = {0};
    do state.recent[*codes] += state.bits++, state.count += state.recent[1];
    while (*++codes);
    return state.count;
}
