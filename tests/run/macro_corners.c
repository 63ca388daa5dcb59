// The preprocessor gets the corners right: names that must not expand again, empty
// arguments, pasting, spacing in strings, and #if arithmetic in the widest type.
#define TEXT(...) #__VA_ARGS__
#define EXPANDED(...) TEXT(__VA_ARGS__)
#define JOIN(a, b) a##b
#define JOIN3(a, b, c) a##b##c
#define SAME(x) x
#define NOTHING
#define ping pong + 1
#define pong ping + 2
#define again(x) x again
#define late(x) [x]
#define OPEN late(
#define THIRD(a, b, c, ...) c
#define TWO_MORE 8, 9
#define APPLY(f, ...) f(__VA_ARGS__)
#define SEVEN 7
#define SPL\
ICED 12

static int differs(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a != *b;
}

int main(void) {
    if (differs(EXPANDED(ping), "ping + 2 + 1") || differs(EXPANDED(SAME(SAME(pong))), "pong + 1 + 2")) return 1;
    if (differs(EXPANDED(again(1)(2)), "1 again(2)")) return 2;
    if (differs(EXPANDED(SAME(late)(4)), "[4]") || differs(EXPANDED(late;), "late;")) return 3;
    if (differs(TEXT(  a   +/* gap */b  ), "a + b") || differs(TEXT(), "")) return 4;
    if (differs(TEXT("q\n", '\''), "\"q\\n\", '\\''")) return 5;
    if (JOIN3(1, , 3) != 13 || JOIN3(, , 5) != 5 JOIN3(, , ) || JOIN(0x, 1f) != 31) return 6;
    if (JOIN(SE, VEN) != 7 || differs(EXPANDED(JOIN(SEVEN, SEVEN)), "SEVENSEVEN")) return 7;
    if ((1 JOIN(<, <) 3) != 8 || -SAME(-)SEVEN != 7) return 8;
    if (APPLY(THIRD, 1, TWO_MORE, 0) != 9 || THIRD((1, 2), 3, 4, 5) != 4) return 9;
    if (SPLICED != 12 || differs(EXPANDED(0xe+SEVEN), "0xe+SEVEN")) return 10;
    int array[] = {11, 22};
    if (array OPEN 1) != 22) return 11;
#if -1 < 0u || 0x7fffffff + 1 < 0 || 65535 + 1 == 0 || (1 ? -1 : 0u) < 0
    return 12;
#endif
#if (0 && 1 / 0) || !defined NOTHING || defined(never_defined) || never_defined != 0
    return 13;
#elif 1
#else
#this line is skipped, so it need not be a directive
#endif
#line 700 "renamed.c"
    if (__LINE__ != 700 || differs(__FILE__, "renamed.c")) return 14;
    return 0;
}
