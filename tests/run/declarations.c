// Old-style definitions, scopes, enumerations, inline functions and attributes.
#include <stdint.h>
#include "check.h"

static double old_style(c, f, p) char c; float f; int *p; { return c + f + *p; }
static int (*pick(int which))(int);
static int doubled(int x) { return 2 * x; }
static int (*pick(int which))(int) { return which ? doubled : 0; }
inline int thrice(int x) { return 3 * x; }
extern int thrice(int);
extern inline __attribute__((gnu_inline)) int replaced(void) { return 1; }
int replaced(void) { return 2; }
int renamed(void) __asm__("real_name");
int real_name(void) { return 4; }
extern int absent(void) __attribute__((weak));
static inline _Complex double never_needed(_Complex double z) { return z * z; }

typedef int name;
typedef uint32_t __attribute__((aligned(1), may_alias)) loose;
typedef unsigned byte __attribute__((mode(QI)));
enum __attribute__((packed)) small { LOW, HIGH = 200 };
enum large { NEGATIVE = -1, BEYOND = 1LL << 40, NEXT };

static int started, cleaned;
__attribute__((constructor)) static void start(void) { started = 1; }
static void clean(int *value) { cleaned = cleaned * 10 + *value; }
static int cleanups(void) {
    __attribute__((cleanup(clean))) int outer = 1;
    for (int i = 2;; i++) {
        __attribute__((cleanup(clean))) int inner = i;
        if (i == 3) return cleaned;
    }
}

int main(void) {
    int one = 1;
    CHECK(old_style(257, 1.5, &one) == 3.5 && pick(1)(4) == 8 && (**thrice)(2) == 6);
    CHECK(replaced() == 2 && renamed() == 4 && !absent && started);
    { name name = 3; CHECK(name * name == 9 && sizeof(name) == sizeof(int)); }
    CHECK(sizeof(enum small) == 1 && sizeof(enum large) == 8 && NEXT - BEYOND == 1 && HAS_TYPE(HIGH, int));
    _Alignas(32) unsigned char bytes[8] = {0, 1, 2, 3, 4};
    CHECK(*(loose *)(bytes + 1) == 0x04030201 && (uintptr_t)bytes % 32 == 0 && _Alignof(loose) == 1 && sizeof(byte) == 1);
    CHECK(cleanups() == 2 && cleaned == 231 && sizeof __func__ == 5);
    return 0;
}
