// __int128 is aligned, passed and returned as the platform does it, at odd register
// positions and on the stack too, and its arithmetic carries across the two halves.
// Not for avr, msp430 or riscv32, which have no __int128.
#include "wide_int.h"

volatile unsigned long all_ones = -1ul;

int main(void) {
    if (tagged_shape[0] != sizeof(struct tagged) || tagged_shape[1] != _Alignof(struct tagged)) return 1;
    if (tagged_shape[2] != __builtin_offsetof(struct tagged, value)) return 2;
    if (after_1(1, PATTERN, 100) != PATTERN + 101) return 3;
    if (after_5(1, 2, 3, 4, 5, PATTERN, 100) != PATTERN + 115) return 4;
    if (after_7(1, 2, 3, 4, 5, 6, 7, PATTERN, 100) != PATTERN + 128) return 5;
    if (after_9(1, 2, 3, 4, 5, 6, 7, 8, 9, PATTERN, 100) != PATTERN + 145) return 6;
    if (boxed_after_1(1, (struct boxed){all_ones}).value != MAKE(1, 0)) return 7;
    struct tagged t = negated((struct tagged){'t', MAKE(1, 0)});
    if (t.tag != 'u' || (uwide)t.value != MAKE(-1ul, 0)) return 8;
    if ((uwide)all_ones * all_ones != MAKE(-2ul, 1)) return 9;
    wide rest, whole = quotient(-(wide)MAKE(21, 5), MAKE(4, 0), &rest);
    if (whole != -5 || rest != -(wide)MAKE(1, 5)) return 10;
    if (shifted((wide)PATTERN, 0) != (wide)PATTERN || shifted((wide)PATTERN, 127) != -1) return 11;
    if ((uwide)shifted((wide)PATTERN, 64) != MAKE(-1ul, 0x8899aabbccddeeffu)) return 12;
    if ((uwide)shifted((wide)PATTERN, 8) != MAKE(0xff8899aabbccddeeu, 0xff00112233445566u)) return 13;
    return 0;
}
