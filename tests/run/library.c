// The C library that weir brings for MSP430, and the printf of the AVR simulator, agree with the host's.
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "check.h"

static char text[80];
#define PRINTS(expected, ...) (sprintf(text, __VA_ARGS__) == sizeof expected - 1 && !strcmp(text, expected))

// Hides a string from the compiler, so that the library does the work.
NOINLINE static const char *hide(const char *volatile string) { return string; }

static int order(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

static jmp_buf back;
NOINLINE static void leap(int depth) { depth ? leap(depth - 1) : longjmp(back, 0); }

static int constructed;
__attribute__((constructor)) static void construct(void) { constructed = 1; }

int main(void) {
    CHECK(PRINTS("0|-12|+7| 7|-0012|12   |  012|", "%d|%i|%+d|% d|%05d|%-5u|%5.3d|%.0d", 0, -12, 7, 7, -12, 12u, 12, 0));
    CHECK(PRINTS("0x00ff|0XAB|0|010|10|-128|255", "%#06x|%#X|%#x|%#o|%o|%hhd|%hhu", 255, 171, 0, 8, 8, 128, -1));
    CHECK(PRINTS("-2147483648|-9223372036854775808", "%ld|%lld", -2147483647L - 1, LLONG_MIN));
    CHECK(PRINTS("1777777777777777777777|18446744073709551615", "%llo|%llu", ULLONG_MAX, ULLONG_MAX));
    CHECK(PRINTS("  ab|abc |x|%|7  |3", "%4.2s|%-4s|%c|%%|%*d|%zu", "abc", "abc", 'x', -3, 7, sizeof "ab"));
    CHECK(PRINTS("0.500000|2|-001.25|1.0e+03|0.0001|1E-05|inf", "%f|%.0f|%07.2f|%.1e|%g|%G|%f", .5, 2.5, -1.25, 999., 1e-4, 1e-5, 1 / 0.));
    CHECK(snprintf(text, 4, "%d", 12345) == 5 && !strcmp(text, "123") && snprintf(NULL, 0, "%s", hide("four")) == 4);

    const char *word = hide("banana");
    CHECK(strlen(word) == 6 && strchr(word, 'n') == word + 2 && strrchr(word, 'n') == word + 4 && !strchr(word, 'x'));
    CHECK(strstr(word, "nan") == word + 2 && !strstr(word, "nab") && strspn(word, "ab") == 2 && strcspn(word, "xn") == 2);
    CHECK(strcmp(word, "bb") < 0 && !strncmp(word, "band", 3) && memcmp(word, "\xff", 1) < 0 && memchr(word, 0, 7));
    CHECK(!memcmp(strncpy(text, word, 8), "banana\0", 8) && !strcmp(strncat(strcat(text, word), word, 1), "bananabananab"));
    CHECK(!strcmp((char *)memmove(strcpy(text, word) + 1, text, strlen(word) + 1) - 1, "bbanana"));
    qsort(text, 7, 1, order);
    CHECK(!strcmp(text, "aaabbnn") && *(char *)bsearch("n", text, 7, 1, order) == 'n' && !bsearch("c", text, 7, 1, order));

    int letters = 0, spaces = 0, marks = 0, digits = 0;
    for (int c = -1; c < 256; c++) letters += !!isalpha(c), spaces += !!isspace(c), marks += !!ispunct(c), digits += !!isxdigit(c);
    CHECK(letters == 52 && spaces == 6 && marks == 32 && digits == 22 && toupper(*word) == 'B' && tolower('@') == '@');

    char *end;
    CHECK(atoi(hide(" -42x")) == -42 && strtol(hide("0x1fg"), &end, 0) == 31 && *end == 'g' && strtoul(hide("017"), 0, 0) == 15);
    CHECK(strtol(hide("-99999999999999999999"), 0, 10) == LONG_MIN && errno == ERANGE);

    // Freed neighbours are joined, or this would run out of memory.
    for (int round = 1; round < 100; round++) {
        char *volatile first = calloc(round, 20), *volatile second = malloc(round * 10);
        CHECK(first && second && first[20 * round - 1] == 0);
        second[round] = round;
        memset(first, 1, round * 20);
        CHECK((second = realloc(second, round * 20)) && second[round] == round);
        free(first);
        free(second);
    }
    char *volatile none = malloc((size_t)-16 + !constructed);
    CHECK(!none && constructed);

    volatile double number = -2.25;
    CHECK(floor(number) == -3 && ceil(number) == -2 && trunc(number) == -2 && sqrt(fabs(number)) == 1.5 && ldexp(number, 2) == -9);

    static int leaps;
    switch (setjmp(back)) {
    case 0: leaps++, leap(3);
    case 1: return leaps != 1;
    }
    return 100;
}
