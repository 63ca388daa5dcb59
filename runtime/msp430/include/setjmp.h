#ifndef _WEIR_SETJMP_H
#define _WEIR_SETJMP_H

/* r4 to r10, the stack pointer and the return address. */
typedef unsigned jmp_buf[9];

int setjmp(jmp_buf) __attribute__((__returns_twice__));
void longjmp(jmp_buf, int) __attribute__((__noreturn__));

#endif
