// An alias is another name for the same function or object, so a store through one name is seen through the other.
#include "check.h"

static int counter[2] = {1, 2};
extern int tally[2] __attribute__((alias("counter")));
static int inner[2] __attribute__((alias("tally")));

static int twice(int x) { return 2 * x; }
int doubled(int) __attribute__((alias("twice")));
int replaceable(int) __attribute__((weak, alias("twice")));

// An alias names its target by symbol, and may come before it.
int early(void) __attribute__((alias("real_name")));
int labelled(void) __asm__("real_name");
int labelled(void) { return 9; }

int main(void) {
    counter[1] = 5;
    tally[1] += 1;
    inner[1] *= 2;
    CHECK(counter[1] == 12 && &tally[0] == &counter[0]);
    CHECK(doubled(4) == 8 && replaceable(5) == 10 && doubled == twice && early() == 9);
    return 0;
}
