#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int idle; // warns
static const int constant = 1; // warns
static int idle_function(void) { return 0; } // warns
static inline int offered(void) { return 0; }
__attribute__((unused)) static int meant;
__attribute__((constructor)) static void first(void) {}
void say(int level, const char *format, ...) __attribute__((format(printf, 2, 3)));
void take(int *);

void names(int used, int spare) { // warns
    int local; // warns
    int measured;
    (void)used, (void)sizeof measured;
label: // warns
    take(&used);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wint-conversion"
    take(1);
#pragma GCC diagnostic pop
    take(2); // warns
}

void types(long *wide, const int *fixed) {
    take(wide); // warns
    take(fixed); // warns
    take(1); // warns
    undeclared(); // warns
}

int falls(int x) { if (x) return 1; } // warns
int breaks(int x) { for (;;) if (x) break; } // warns
int lacks_default(int x) { switch (x) { case 1: return 1; } } // warns
int gives_nothing(void) { return; } // warns
int both(int x) { if (x) return 1; else return 2; }
int endless(int x) { while (1) if (x) return 1; }
int aborts(int x) { switch (x) { case 1: return 1; default: abort(); } }
int asserts(int x) { if (x) return 1; assert(0); }
int wrapped(int x) { do { if (x) return 1; exit(1); } while (0); }
int jumps(int x) { top: if (x--) goto top; return x; }

void formats(char *text, size_t size, int64_t wide, unsigned char byte) {
    printf("%s %zu %ld %hhx %*d %5.2f %p %c %% %m\n", text, size, wide, byte, 1, 2, 1.0f, text, byte);
    printf("%d\n", size); // warns
    printf("%s\n", byte); // warns
    printf("%lld\n", wide); // warns
    say(1, "%d %d", 1); // warns
    say(1, "%d", 1, 2); // warns
    fprintf(stderr, "%y"); // warns
    printf(text); // warns
    printf(size ? "a" : "b");
}

int old(void) __attribute__((deprecated("use another")));
extern int older __attribute__((deprecated));
int calls_old(void) { return old(); } // warns
int reads_older(void) { return older; } // warns
int distinct(int *a, long *b) { return a == b; } // warns
int alike(int *a, const int *b, void *c) { return a < b || a == c || a == NULL; }
