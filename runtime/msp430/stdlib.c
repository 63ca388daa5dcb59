/* The rest of <stdlib.h>, and <assert.h> and <errno.h>. */
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include "../library/public.h"

_Noreturn void _exit(int status);

PUBLIC int errno;

PUBLIC void abort(void) { _exit(134); }

PUBLIC void __assert_failed(const char *message) {
  puts(message);
  abort();
}

PUBLIC int abs(int x) { return x < 0 ? -x : x; }
PUBLIC long labs(long x) { return x < 0 ? -x : x; }
PUBLIC long long llabs(long long x) { return x < 0 ? -x : x; }

static unsigned digit_value(char c) { return isdigit(c) ? c - '0' : isalpha(c) ? (c | 0x20) - 'a' + 10 : UINT_MAX; }

static unsigned long read_integer(const char *text, char **end, unsigned base, int is_signed) {
  const char *next = text;
  while (isspace(*next)) next++;
  int negative = *next == '-', overflows = 0;
  if (negative || *next == '+') next++;
  if ((base == 0 || base == 16) && next[0] == '0' && (next[1] | 0x20) == 'x' && isxdigit(next[2])) {
    next += 2;
    base = 16;
  }
  if (base == 0) base = *next == '0' ? 8 : 10;
  unsigned long value = 0, limit = is_signed ? (unsigned long)LONG_MAX + negative : ULONG_MAX;
  for (unsigned digit; (digit = digit_value(*next)) < base; text = ++next) {
    overflows |= value > (limit - digit) / base;
    value = value * base + digit;
  }
  if (end) *end = (char *)text;
  if (!overflows) return negative ? -value : value;
  errno = ERANGE;
  return limit;
}

PUBLIC long strtol(const char *text, char **end, int base) { return read_integer(text, end, base, 1); }
PUBLIC unsigned long strtoul(const char *text, char **end, int base) { return read_integer(text, end, base, 0); }
PUBLIC long atol(const char *text) { return strtol(text, NULL, 10); }
PUBLIC int atoi(const char *text) { return atol(text); }

static unsigned long random_state = 1;

PUBLIC void srand(unsigned seed) { random_state = seed; }

PUBLIC int rand(void) {
  random_state = random_state * 1664525 + 1013904223;
  return random_state >> 17;
}

/* Shell's sort, which needs no stack. */
PUBLIC void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  char *first = items, *end = first + count * size;
  for (size_t gap = count; gap > 1;) {
    gap = gap / 3 + 1;
    size_t step = gap * size;
    for (char *next = first + step; next < end; next += size) {
      for (char *item = next; (size_t)(item - first) >= step && compare(item - step, item) > 0; item -= step) {
        for (char *high = item, *low = item - step; high < item + size; high++, low++) {
          char byte = *low;
          *low = *high;
          *high = byte;
        }
      }
    }
  }
}

PUBLIC void *bsearch(const void *key, const void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  while (count) {
    const char *middle = (const char *)items + count / 2 * size;
    int order = compare(key, middle);
    if (order == 0) return (void *)middle;
    if (order > 0) items = middle + size;
    count = (count - (order > 0)) / 2;
  }
  return NULL;
}
