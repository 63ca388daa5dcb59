// weir cc -O2 -S -o - --target=x86_64
// weir cc -O2 -S -o - --target=aarch64
// weir cc -O2 -S -o - --target=riscv64
// weir cc -O2 -S -o - --target=riscv32
// weir cc -O2 -S -o - --target=msp430
// weir cc -O2 -S -o - --target=avr
// The code of these functions, on every target. An unused static function gives none.
#define main static __attribute__((unused)) checks
#include "../run/difference_rescaled.c"
