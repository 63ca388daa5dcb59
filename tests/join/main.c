// With the other files here, one program that returns 0 however it is joined.
#include "shared.h"

#define CHECK(condition) if (!(condition)) return __LINE__

static int count = 1;
__attribute__((noinline)) static int helper(void) { static int calls; return count++ + calls++; }
__attribute__((weak)) int chosen(void) { return 1; }
__attribute__((common)) int pool[2];
int overridden(void) { return 8; }
int *other_pool(void);

volatile int five = 5, most = (unsigned)-1 / 2;

int main(void) {
    CHECK(helper() == 1 && other_count() == 100 && helper() == 3 && other_count() == 102);
    CHECK(*other_text() == 'o' && scaled(five) == 15 && table[2] == 30 && old_style(five) == 6);
    CHECK(chosen() == 2 && fallback() == 7 && overridden() == 8 && second_name() == 9 && !&absent);
    int (*volatile through)(int) = twice;
    CHECK(twice(five) == 10 && through(five) == 10);
    counter = 3;
    counter_again++;
    CHECK(counter == 4);
    pool[1] = five;
    CHECK(other_pool()[1] == 5 && other_pool()[7] == 77);
    struct point to = moved((struct point){'p', 70000, 5}, five);
    CHECK(to.tag == 'p' && to.x == 70005 && to.level == 6 && total(3, 1, 2, five) == 8);
    CHECK(!outgrows(most) && outgrows(five));
    return 0;
}
