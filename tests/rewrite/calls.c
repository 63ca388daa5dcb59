// weir graph
// A load outlives a call that cannot write it. A function that writes nothing is called once, and before the loop.
static int calls;
__attribute__((noinline)) static void count(void) { calls++; }
int twice(const long *value) { long first = *value; count(); return first + *value + calls; }
__attribute__((pure)) unsigned length(const char *text);
unsigned squared(const char *text) { return length(text) * length(text); }
unsigned spaces(const char *text, unsigned rounds) { unsigned all = 0; do all ^= rounds * length(text); while (--rounds); return all; }
// The total goes round in a value, though its stores must stay.
void add_up(double *total, const double *terms, long count) { for (long i = 0; i < count; i++) *total += terms[i]; }
// The product is ready last, so it is added last.
unsigned round_of_hash(unsigned a, unsigned b, unsigned word) { return a + b * b + word + 7; }
// `mix` is named once, but stays a function: there are three copies of the function that names it.
static unsigned mix(unsigned x) { x = length("a") + x * length("b"); x ^= x >> 7; x *= length("c"); x ^= x >> 9; x *= length("d"); x ^= x >> 11; x *= length("e"); x ^= x >> 3; x *= length("f"); x ^= x >> 5; return x * length("g"); }
__attribute__((always_inline)) static inline unsigned mixed(unsigned x) { return mix(x) + 1; }
unsigned mix_thrice(unsigned x) { return mixed(mixed(mixed(x))); }
