// Values that rewrites keep out of memory or settle early: statics round loops, results of searches, shared arguments.
#include "check.h"

#define APART __attribute__((noinline)) static

static volatile int zero;
static int total, seen, constant = 5, table[6] = {4, -2, 9, 0, 7, 1};
static union { unsigned short whole; unsigned char half[2]; } mixed;
static int aliased, *volatile pointer = &aliased;

APART void peek(void) { seen += total; }
APART void add_all(int count) { for (int i = 0; i < count; i++) total += table[i]; }
APART void add_positive(int count) { for (int i = 0; i < count; i++) if (table[i] > 0) total += table[i]; }
APART void add_until(int count) { for (int i = 0; i < count; i++) { total += table[i]; if (total > 10) return; total++; } }
APART void add_and_peek(int count) { for (int i = 0; i < count; i++) { total += constant; peek(); } }
APART void add_through(int *other, int count) { for (int i = 0; i < count; i++) { aliased += 1; *other *= 2; } }
APART int read_through(int *other, int count) { int all = 0; do { aliased += 1; all += *other; } while (--count); return all; }
APART int add_mixed(int count) { int all = 0; do { mixed.whole += 0x101; all += mixed.half[1]; } while (--count); return all; }

static int index_of(int value) { for (int i = 0; i < 6; i++) if (table[i] == value) return i; return -1; }
static int *place_of(int value) { for (int *p = table; p < table + 6; p++) if (*p == value) return p; return 0; }
APART int next_by_index(int value) { int at = index_of(value); return at < 0 ? -100 : at; }
APART int next_by_place(int value) { int *at = place_of(value); return at ? *at + 1 : -100; }

static int scaled(int value, int factor, int unused) { return value ? factor + scaled(value - 1, 3, unused) : 0; }
static int varied(int value, int factor) { return value ? factor + varied(value - 1, factor + 1) : 0; }

APART int joined(int *p, int *q, int c) { if (c) *p = 1; else *p = 2, *q = 3; return *p; }
APART long quotient(long a, long b) {
  int flip = 0;
  if (a < 0) a = -a, flip = 1;
  if (b < 0) b = -b, flip = !flip;
  long result = (long)((unsigned long)a / (unsigned long)b);
  return flip ? -result : result;
}
APART int guarded(int a, int b) { return b ? a / b : a; }
APART int is_upper_half(signed char c) { return c >= -3 && c <= 127; }
APART int is_beyond(unsigned char c) { return c >= 250 && c <= 260; }

int main(void) {
  add_all(zero), add_positive(zero);
  CHECK(total == 0);
  add_all(zero + 6), add_positive(zero + 6);
  CHECK(total == 40);
  total = 0, add_until(zero + 6);
  CHECK(total == 13);
  add_and_peek(zero + 2);
  CHECK(total == 23 && seen == 41);
  add_through(pointer, zero + 3);
  CHECK(aliased == 14 && read_through(pointer, zero + 2) == 31 && add_mixed(zero + 3) == 6);
  CHECK(next_by_index(zero + 4) == 0 && next_by_index(zero + 1) == 5 && next_by_index(zero + 3) == -100);
  CHECK(next_by_place(zero + 4) == 5 && next_by_place(zero + 1) == 2 && next_by_place(zero + 3) == -100);
  CHECK(scaled(zero + 4, 3, zero) == 12 && varied(zero + 3, 3) == 12);
  CHECK(joined(&aliased, pointer, zero) == 3 && joined(&aliased, &seen, zero) == 2 && joined(&seen, &seen, zero + 1) == 1);
  CHECK(quotient(zero + 7, 2) == 3 && quotient(zero - 7, 2) == -3 && quotient(zero + 7, -2) == -3 && quotient(zero - 7, -2) == 3);
  CHECK(guarded(zero + 9, zero) == 9 && guarded(zero + 9, zero + 2) == 4);
  for (int c = zero; c < 256; c++) CHECK(is_upper_half((signed char)c) == (c < 128 || c > 252) && is_beyond(c) == (c > 249));
  return 0;
}
