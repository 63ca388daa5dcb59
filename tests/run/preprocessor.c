// The preprocessor's extensions and its less common directives.
#include <string.h>
#include "check.h"

#define TEXT(...) #__VA_ARGS__
#define SAME(tokens, text) (!strcmp(TEXT tokens, text))
#define EXPANDED(...) TEXT(__VA_ARGS__)
#define CALL(f, ...) f(0 __VA_OPT__(,) __VA_ARGS__)
#define GNU(f, rest...) f(0, ##rest)
#define GLUE(a, ...) a##__VA_OPT__(_##__VA_ARGS__)
#define NOTHING
#define VALUE 1
#pragma push_macro("VALUE")
#undef VALUE
#define VALUE 2
enum { INNER = VALUE };
_Pragma("pop_macro(\"VALUE\")")
_Pragma("pack(push, 1)") struct packed <% char a<:1:>; long b; %>; _Pragma("pack(pop)")
%:define HEADER <stddef.h>
#include HEADER

#if !__has_include(<limits.h>) || __has_include("absent.h") || !__has_builtin(__builtin_expect) || __has_attribute(absent)
#error a query gives the wrong answer
#elif 'a' != 97 || (2 || 1 / 0) != 1 || 1 << 40 >> 40 != 1
#error arithmetic is wrong
#endif
#if 0
An apostrophe isn't a fault here,
/* and this hides
#else
*/
#endif

int main(void) {
    CHECK(!strcmp(EXPANDED(CALL(f)), "f(0 )") && !strcmp(EXPANDED(CALL(f, NOTHING)), "f(0 )"));
    CHECK(!strcmp(EXPANDED(CALL(f, 1, 2)), "f(0 , 1, 2)") && !strcmp(EXPANDED(GLUE(a) GLUE(a, b)), "a a_b"));
    CHECK(!strcmp(EXPANDED(GNU(f)), "f(0)") && !strcmp(EXPANDED(GNU(f,VALUE)), "f(0,1)"));
    CHECK(INNER == 2 && VALUE == 1 && sizeof(struct packed) == 1 + sizeof(long) && offsetof(struct packed, b) == 1);
    CHECK(SAME((<: 'x'   "\n"), "<: 'x' \"\\n\"") && __INCLUDE_LEVEL__ == 0);
    return 0;
}
