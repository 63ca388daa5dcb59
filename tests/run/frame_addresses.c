// Not for the interpreter, which has no machine frames.
// Not for avr or msp430, whose frames have another shape.
#include <stdint.h>
#include "check.h"

static NOINLINE uintptr_t caller(void) { return (uintptr_t)__builtin_extract_return_addr(__builtin_return_address(0)); }

static NOINLINE int lies_below(uintptr_t outer) {
    volatile char local = 0;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    return (uintptr_t)&local < frame && frame - (uintptr_t)&local < 256 && frame < outer;
}

int main(void) {
    uintptr_t first = caller(), second = caller(), start = (uintptr_t)main;
    CHECK(start < first && first < second && second < start + 1024);
    CHECK(lies_below((uintptr_t)__builtin_frame_address(0)));
    return 0;
}
