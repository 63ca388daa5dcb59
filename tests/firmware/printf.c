// Compares the runtime's printf with the host's, on the host, for random conversions.
#define printf own_printf
#define sprintf own_sprintf
#define snprintf own_snprintf
#define vprintf own_vprintf
#define vsprintf own_vsprintf
#define vsnprintf own_vsnprintf
#include "../../runtime/library/floating.c"
#include "../../runtime/library/format.c"
#undef printf
#undef sprintf
#undef snprintf
#undef vprintf
#undef vsprintf
#undef vsnprintf
#include <stdio.h>
#include <string.h>

static unsigned long long random_bits(void) {
  static unsigned long long state = 88172645463325252;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

#define PICK(...) ((const char *[]){__VA_ARGS__})[random_bits() % (sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

int main(void) {
  for (int round = 0; round < 30000; round++) {
    char pattern[32], own[400], host[400];
    union { unsigned long long whole; double real; } value = {random_bits() >> (round & 1 ? 0 : random_bits() % 64)};
    int is_real = round % 3;
    const char *letter = is_real ? PICK("e", "E", "g", "G", "f") : PICK("d", "hd", "hhi", "lld", "u", "llo", "hx", "llX");
    if (is_real && (round % 3 == 1 || *letter == 'f'))
      value.real = (double)((int)(random_bits() % 20001) - 10000) / (round & 4 ? 1 << random_bits() % 20 : 1000);
    if (is_real && round % 500 < 2) value.real = round & 1 ? -1 / 0. : __builtin_nan("");
    sprintf(pattern, "%%%s%s%s%s%s", PICK("", "-", "+", " ", "0"), PICK("", "#", "0"),
            PICK("", "3", "12", "30"), PICK("", ".0", ".1", ".3", ".16"), letter);
    int same = is_real ? own_sprintf(own, pattern, value.real) == sprintf(host, pattern, value.real)
                       : own_sprintf(own, pattern, value.whole) == sprintf(host, pattern, value.whole);
    if (!same || strcmp(own, host)) {
      printf("%s gives '%s', not '%s'\n", pattern, own, host);
      return 1;
    }
  }
  return 0;
}
