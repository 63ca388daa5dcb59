// Each AT line has undefined behaviour, and runs if it is the line LINE. Its comment is the beginning of the report.
#include <assert.h>
#include <limits.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AT if (LINE == __LINE__)

volatile int zero, one = 1, most = INT_MAX, least = INT_MIN, sink;
volatile double huge = 1e30;
int *volatile pointer;
char *volatile text;
int table[2], neighbour[64];
const int constant = 3;
jmp_buf buffer;
void (*volatile function)(void);
extern int nowhere;
int unknown(void);

__attribute__((noinline)) static void leak(void) { int local = 1; pointer = &local; }
__attribute__((noinline)) static void mark(void) { setjmp(buffer); }

int main(void) {
    AT { sink = table[one + 1]; } // out of bounds: a read of
    AT { table[-one] = 0; } // out of bounds: a write of
    AT { pointer = table, sink = pointer[one * 8]; } // out of bounds
    AT { char local[4]; text = local, text[4] = 0; } // out of bounds: a write of 1 byte at offset 4 of 'local', of 4 bytes
    AT { text = malloc(3), strcpy(text, "four"); } // out of bounds: a write of 5 bytes at offset 0 of a block from malloc
    AT { text = memset(malloc(3), 'a', 3), sink = strlen(text); } // out of bounds: a read of 1 byte at offset 3
    AT { pointer = calloc(1, 4), free(pointer), text = malloc(4), sink = *pointer; } // use after free
    AT { pointer = calloc(1, 4), text = realloc(pointer, 8), *pointer = 1; } // use after free
    AT { text = malloc(4), free(text), free(text); } // double free
    AT { text = malloc(4), free(text + 1); } // invalid free
    AT { pointer = table, free(pointer); } // invalid free of 'table'
    AT { leak(), sink = *pointer; } // use after scope
    AT { { int inner = 1; pointer = &inner; } *pointer = 2; } // use after scope
    AT { { int inner = 1; pointer = &inner; } if (*pointer) puts(""); } // use after scope
    AT { sink = pointer[1]; } // null pointer
    AT { function(); } // null pointer
    AT { sink = most + one; } // signed overflow
    AT { sink = least - one; } // signed overflow
    AT { sink = most * most; } // signed overflow
    AT { sink = -least; } // signed overflow
    AT { sink = least / -one; } // signed overflow
    AT { sink = one / zero; } // division by zero
    AT { sink = (unsigned long long)one % zero; } // division by zero
    AT { if (one << (one * 40)) puts(""); } // bad shift
    AT { if (most >> -one) puts(""); } // bad shift
    AT { if ((int)huge) puts(""); } // overflow: a floating value
    AT { pointer = malloc(8); if (*pointer) puts(""); } // a branch depends on an uninitialized value
    AT { int local[2]; pointer = local, local[0] = 1; while (pointer[1]) puts(""); } // a branch depends on an uninitialized value
    AT { pointer = malloc(8), sink = table[*pointer]; } // an address depends on an uninitialized value
    AT { pointer = malloc(8), printf("%d", *pointer); } // an argument for the library depends on an uninitialized value
    AT { sink = 0, __builtin_unreachable(); } // control came to a place that was said to be unreachable
    AT { pointer = (int *)&constant, *pointer = 4; } // write to a constant: 'constant'
    AT { text = "literal", *text = 'L'; } // write to a constant: a literal
    AT { text = calloc(9, 1), memcpy(text + 1, text, one * 4); } // overlapping copy
    AT { mark(), longjmp(buffer, 1); } // longjmp to a setjmp whose function has returned
    AT { printf("%d %s", 1); } // the library needs an integer or a pointer
    AT { text = calloc(9, 1), strcpy(text, "abc"), strcpy(text + 1, text); } // overlapping copy
    AT { assert(zero); } // assertion failed: zero
    AT { sink = nowhere; } // 'nowhere' is defined in none of the files
    AT { unknown(); } // the interpreter has no function 'unknown'
    return 0;
}
