#include "records.h"

// clang 19 disagrees with itself on a record that goes through `...` on MSP430.
#ifdef __MSP430__
#define LISTS_RECORDS 0
#else
#define LISTS_RECORDS 1
#endif

#define CHECK(name, ...) \
    { \
        name value = {0}; \
        value.a = 5; \
        value.b = 7; \
        long a = value.a, sum = 0; \
        int overlaps = a == 7; \
        name early = early_##name(value, 3); \
        name late = late_##name(1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 6, 7, value, 9, 11.0); \
        check += 4; \
        if (value.b != 7) return check; \
        if (early.b != 10 || (!overlaps && early.a != 5)) return check + 1; \
        if (late.b != 70 || (!overlaps && late.a != 5)) return check + 2; \
        for (int i = 1; i <= 6; i++) sum = 3 * sum + a + 14 + i; \
        if (LISTS_RECORDS && listed_##name(6, value, 1, value, 2, value, 3, value, 4, value, 5, value, 6) != sum) return check + 3; \
    }

int main(void) {
    int check = 0;
    RECORDS(CHECK)
    return 0;
}
