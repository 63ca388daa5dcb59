// Ranges, strings, addresses and compound literals in initializers.
#include <stddef.h>
#include "check.h"

struct entry { const char *name; int (*action)(void); int *cell; };
static int seven(void) { return 7; }
int cells[] = {[0 ... 2] = 5, [1] = 6, [5] = 1, 2};
static struct entry entries[] = {{"a" "b" + 1, seven, &cells[5] + 1}, {.cell = (int[]){8, 9}}};
static const int limit = 10;
static long derived = limit * 2 + (&cells[4] - &cells[1]) + (size_t) & ((struct entry *)0)->name;
static char exact[3] = "abc", *inside = &exact[1], padded[6] = {"hi"};
static wchar_t wide[] = L"a\u00e9" "z";
static unsigned short pairs[] = u"\U0001F600";
static double ratio = 1 / 4 + 1.0 / 4;
static const struct { int a, b[2]; } known = {1, {2, 3}};
static int parts[] = {known.a, known.b[1], "xyz"[2], (_Bool)&cells};
int tentative[], tentative[2];

int main(void) {
    CHECK(sizeof cells == 7 * sizeof(int) && cells[0] == 5 && cells[1] == 6 && cells[2] == 5 && !cells[3]);
    CHECK(*entries[0].name == 'b' && entries[0].action() == 7 && *entries[0].cell == 2);
    CHECK(!entries[1].name && entries[1].cell[1] == 9 && derived == 23 && ratio == 0.25 && !tentative[1]);
    CHECK(*inside == 'b' && padded[1] == 'i' && !padded[5]);
    CHECK(sizeof wide == 4 * sizeof *wide && wide[1] == 0xe9 && pairs[0] == 0xd83d && pairs[1] == 0xde00);
    CHECK(parts[0] == 1 && parts[1] == 3 && parts[2] == 'z' && parts[3] == 1);
    int calls = 0;
    int once[5] = {[1 ... 3] = ++calls};
    CHECK(calls == 1 && !once[0] && once[3] == 1 && !once[4]);
    for (int round = 0; round < 2; round++) {
        int table[20] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17}, *literal = (int[2]){round};
        char text[8] = "xy";
        CHECK(table[16] == 17 && !table[19] && literal[0] == round && !literal[1] && text[1] == 'y' && !text[7]);
        table[16] = table[19] = literal[1] = text[7] = 1;
    }
    return 0;
}
