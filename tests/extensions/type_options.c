// Built with -funsigned-char -funsigned-bitfields -fpack-struct -fshort-enums.
#include "check.h"

typedef int plain;
typedef signed int says_signed;
enum small { FEW = 200 };
struct fields { int a : 3; signed int b : 3; plain c : 3; says_signed d : 3; long e : 3; } fields = {-1, -1, -1, -1, -1};
struct inner { short x, y; };
struct outer { char c; struct inner inner; long long wide; } outer = {1, {2, 3}, 4};
volatile char byte = '\xff';

APART int sum(struct inner inner) { return inner.x + inner.y; }
int missing(void);

int main(void) {
    CHECK(byte == 255 && '\xff' > 0 && __CHAR_MAX__ == 255 && sizeof(enum small) == 1);
    CHECK(fields.a == 7 && fields.b == -1 && fields.c == 7 && fields.d == -1 && fields.e == 7);
    CHECK(sizeof fields == 2 && sizeof outer == 13 && sum(outer.inner) == 5 && ++outer.wide == 5);
    // No target takes this arm, but they differ on the sizes. The call must not reach the linker.
    if (sizeof(long) == 4 && sizeof(void *) == 8)
        return missing();
    return 0;
}
