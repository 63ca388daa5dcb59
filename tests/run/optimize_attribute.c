// A function may ask for the options that give a meaning to type punning and to signed overflow.
#include <limits.h>
#include "check.h"

__attribute__((optimize("-fno-strict-aliasing"))) NOINLINE int punned(__INT32_TYPE__ *integer, float *real) {
    *integer = 1;
    *real = 0;
    return *integer;
}

#pragma GCC optimize("O2,wrapv")
NOINLINE int grows(int x) { return x + 1 > x; }

int main(void) {
    __INT32_TYPE__ word;
    CHECK(punned(&word, (float *)&word) == 0);
    CHECK(!grows(INT_MAX));
    return 0;
}
