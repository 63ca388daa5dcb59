// Variable arguments of every class, in registers and on the stack, and lists that are copied and passed on.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include "check.h"

struct pair { long a; double b; };
struct none { char text[0]; };
struct odd { char text[3]; };
struct big { char text[40]; };

static long double sum_list(const char *kinds, va_list list) {
    long double sum = 0;
    for (; *kinds; kinds++) switch (*kinds) {
        case 'i': sum += va_arg(list, int); break;
        case 'd': sum += va_arg(list, double); break;
        case 'L': sum += va_arg(list, long double); break;
        case 'b': sum += va_arg(list, struct big).text[39]; break;
        case 'n': va_arg(list, struct none); break;
        case 'o': sum += va_arg(list, struct odd).text[2]; break;
        case 'p': { struct pair p = va_arg(list, struct pair); sum += p.a + p.b; }
    }
    return sum;
}

static long double twice(const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    long double sum = sum_list(kinds, list) + sum_list(kinds, copy);
    va_end(copy);
    va_end(list);
    return sum;
}

static int format(char *out, const char *pattern, ...) {
    va_list list;
    va_start(list, pattern);
    int length = vsprintf(out, pattern, list);
    va_end(list);
    return length;
}

int main(void) {
    CHECK(twice("iiiiiiii", 1, 2, 3, 4, 5, 6, (char)7, (short)8) == 72);
    CHECK(twice("dddddddddd", 1., 2., 3., 4., 5., 6., 7., 8., 9., .5f) == 91);
    CHECK(twice("pLbip", (struct pair){1, 2}, 3.5L, (struct big){.text[39] = 4}, 5, (struct pair){6, 7}) == 57);
    CHECK(twice("nionni", (struct none){}, 1, (struct odd){{0, 0, 2}}, (struct none){}, (struct none){}, 4) == 14);
    char text[40];
    CHECK(format(text, "%d %s %.1f", -4, "x", 2.5) == 8 && !strcmp(text, "-4 x 2.5"));
    return 0;
}
