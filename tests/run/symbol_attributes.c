// Not for the interpreter, which neither links nor lays out code.
// Not for avr, where the address of a function counts words.
#include <stdint.h>
#include "check.h"

int present(void) { return 4; }
static int absent_function(void) __attribute__((weakref("defined_nowhere")));
static int absent_object __attribute__((weakref, alias("also_defined_nowhere")));
static int found(void) __attribute__((weakref("present")));

__attribute__((aligned(512))) int first(void) { return 1; }
__attribute__((aligned(512))) int second(void) { return 2; }

int main(void) {
    CHECK(!absent_function && !&absent_object && found && found() == 4);
    volatile uintptr_t addresses = (uintptr_t)first | (uintptr_t)second;
    volatile uintptr_t room = (uintptr_t)__builtin_alloca_with_align(3, 8 * 512);
    CHECK(addresses % 512 == 0 && room % 512 == 0);
    return 0;
}
