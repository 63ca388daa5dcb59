/* The coin, fed heads and tails in turn. */
#define ALTERNATING
#include "coin.c"
