// What gcc can tell of addresses before linking may initialize a static object.
#include "check.h"

static int row[4];
static const struct { int *cell; const char *names[2]; } table = {&row[2], {"one", "two"}};

static int *cell = table.cell;
static const char *name = table.names[1] + 1;
static int truths[] = {&row[0] == row, &row[1] < &row[3], &row[3] > &row[1], row != 0, (void *)0 != &row[1]};
static int falsehoods[] = {&row[0] != row, &row[3] <= &row[1], row == 0};

int main(void) {
    CHECK(cell == row + 2 && *name == 'w');
    CHECK(truths[0] && truths[1] && truths[2] && truths[3] && truths[4]);
    CHECK(!falsehoods[0] && !falsehoods[1] && !falsehoods[2]);
    return 0;
}
