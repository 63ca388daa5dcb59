// Prints what the C library gives, so that the interpreter's can be compared with the host's. It reads library.txt.
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EACH(name, array) for (__typeof__(&*array) name = array; name < array + sizeof array / sizeof *array; name++)

static void say(const char *format, ...) {
    va_list list;
    va_start(list, format);
    vfprintf(stdout, format, list);
    va_end(list);
}

static void formats(void) {
    const char *floating[] = {"%f", "%.0f", "%#.0f", "%+12.3f", "%e", "%.0E", "%-14.2e|", "%g", "%#g", "%.17g", "%010.1G", "%a", "%.2a"};
    double numbers[] = {0, -0., .5, 1.5, 2.5, .05, 9.9995, 999999.25, 99.99999, 1e-5, 123456789, 1e22, DBL_MAX, DBL_MIN, -INFINITY, NAN};
    EACH(number, numbers) {
        EACH(format, floating) printf(*format, *number), putchar(' ');
        puts("");
    }
    for (int round = 0; round < 60; round++) {
        double number = ldexp(rand() - RAND_MAX / 2, rand() % 100 - 70);
        printf("%.*f %.*e %.*g\n", round % 20, number, round % 19, number, round % 18, number);
    }
    printf("%.25Lf %Lg %.3e\n", 1.L / 3, LDBL_MAX, 5e-324);
    const char *whole[] = {"%d", "%+5d", "%-5i|", "% 05d", "%.0d", "%8.3d", "%#x", "%#.0o", "%#o", "%u", "%hhd", "%hX"};
    int integers[] = {0, 7, -7, 300, INT_MIN};
    EACH(integer, integers) EACH(format, whole) printf(*format, *integer), putc(' ', stdout);
    int count;
    say("%d %f %Lf %s %lld %c %zu %f %d %d %.*s %p%n\n", 1, 2., 3.L, "four", -5LL, '6', (size_t)7, 8., 9, 10, 2, "eleven", NULL, &count);
    char text[8];
    printf("%d %d %s\n", count, snprintf(text, sizeof text, "%*d", -12, 345), text);
}

static void numbers(void) {
    const char *texts[] = {"12", " -0x1Fz", "+077", "0x", "-", "", "9223372036854775808", "-1", "1.5e3x", "1e", ".5", "0x1.8p1", "1e999", "-inf", "nan"};
    EACH(text, texts) {
        char *ends[3];
        errno = 0;
        long whole = strtol(*text, ends, 0);
        unsigned long large = strtoul(*text, ends + 1, 16);
        double real = strtod(*text, ends + 2);
        printf("%ld %lu %g %d %td %td %td\n", whole, large, real, errno, ends[0] - *text, ends[1] - *text, ends[2] - *text);
    }
    srand(42);
    volatile int seven = 7;
    div_t small = div(-seven, 2);
    ldiv_t large = ldiv(seven * 10000000000, 3);
    printf("%d %d %d %d %ld %ld %g\n", rand(), abs(-seven), small.quot, small.rem, large.quot, large.rem, atof("2.5"));
}

static void mathematics(void) {
    double (*unary[])(double) = {sin, cos, tan, asin, atan, exp, log, log2, log10, sqrt, cbrt, floor, ceil, round, rint, trunc, tanh, erf};
    double (*binary[])(double, double) = {pow, atan2, hypot, fmod, fmin, fmax, copysign, remainder, nextafter};
    volatile double arguments[] = {.3, 2.5, 40};
    EACH(argument, arguments) {
        EACH(function, unary) printf("%.12g ", fabs((*function)(*argument)));
        EACH(function, binary) printf("%.12g ", (*function)(*argument, -1.25));
        int exponent;
        double whole, fraction = frexp(*argument, &exponent), rest = modf(*argument, &whole);
        printf("%g %d %g %g %ld %.5f %.18Lf\n", fraction, exponent, rest, whole, lround(-*argument), sinf(*argument), sqrtl(*argument));
    }
    errno = 0;
    printf("%d", isnan(log(-arguments[0])) != 0);
    printf(" %s\n", strerror(errno));
}

static int by_length(const void *left, const void *right) { return (int)strlen(*(char **)left) - (int)strlen(*(char **)right); }

static void strings(void) {
    char *line = strdup("  the quick,brown fox,, jumps over a dog"), *words[8], *key = "z";
    int count = 0;
    for (char *word = strtok(line, " ,"); word; word = strtok(NULL, " ,")) words[count++] = word;
    qsort(words, count, sizeof *words, by_length);
    EACH(word, words) printf("%s %zu %d %s,", *word, strnlen(*word, 4), strcasecmp(*word, "FOX") > 0, strpbrk(*word, "ou") ?: "-");
    puts(*(char **)bsearch(&key, words, count, sizeof *words, by_length));
    free(line);
    for (int c = -1; c < 256; c += 3)
        printf("%d%d%d%d%d%d%d%d ", !isalnum(c), !isblank(c), !iscntrl(c), !isgraph(c), !islower(c), !(isprint)(c), toupper(c), (tolower)(c));
}

static void input(void) {
    char word[8], set[8], letter, line[6];
    int number, taken;
    unsigned bits;
    double real;
    long long large;
    int fields = scanf("%d ,%x %7s %lf %c%*d %[a-c]%n%3lld", &number, &bits, word, &real, &letter, set, &taken, &large);
    printf("%d: %d %u %s %g %c %s %d %lld\n", fields, number, bits, word, real, letter, set, taken, large);
    printf("%d %d %d\n", sscanf("", "%d", &number), sscanf("x", "%d", &number), sscanf("5% 6", "%d%% %i", &number, &taken));
    ungetc(toupper(getchar()), stdin);
    fwrite(line, 1, fread(line, 2, 2, stdin) * 2, stdout);
    while (fgets(line, sizeof line, stdin)) fputs(line, stdout), fputc('|', stdout);
    printf("%d %d\n", feof(stdin) != 0, getc(stdin));
}

static void farewell(void) { fprintf(stderr, "the end\n"); }

int main(void) {
    atexit(farewell);
    formats(), numbers(), mathematics(), strings(), input();
    exit(5);
}
