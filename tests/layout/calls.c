// weir layout --target=all
// weir layout --json --target=msp430 --function=split --record=mixed
#include <stdio.h>

struct mixed { float weight; char tag; double total; };
struct large { long words[4]; };
struct hidden;
typedef void (*handler)(int);

struct mixed scale(struct mixed value, int by);
struct large grow(struct large, long double factor);
long split(int a, int b, int c, long d);
static void many(long a, long b, long c, long d, long e, long f, long g, char h) {}
int report(const char *format, ...);
float old_style(x) float x; { return x; }
size_t count(FILE *file, handler done);
int forward(__builtin_va_list list);
struct hollow { float value; int none[0]; };
struct three { float x, y, z; };
struct three turn(struct three axis, struct hollow angle);
void unknown();
void opaque(struct hidden value);
void rotate(_Complex double by);
