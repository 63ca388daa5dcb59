// Loops whose counters are narrowed, replaced by pointers or counted down, against twins with a volatile counter.
#include <stdint.h>

static volatile int32_t opaque;
static uint8_t bytes[300];
static uint16_t words[260];
static struct { uint8_t tag; uint16_t value; uint8_t rest[70]; uint8_t last; } records[4];
static uint8_t faults;

static int32_t hide(int32_t value) { opaque = value; return opaque; }

/* A loop gives up after so many trips, so that those which would never end can be compared too. */
#define BODY(work) { work; if (++trips == 700) break; }
#define LOOP(type, from, test, step, work)                                  \
  {                                                                         \
    uint16_t sum = 0, trips = 0;                                            \
    for (type i = (type)(from); test; step) BODY(work)                      \
    uint16_t fast = sum, fast_trips = trips;                                \
    sum = trips = 0;                                                        \
    for (volatile type i = (type)(from); test; step) BODY(work)             \
    faults += fast != sum || fast_trips != trips;                           \
  }
/* The same without the second exit. */
#define PLAIN(type, from, test, step, work)                                 \
  {                                                                         \
    uint16_t sum = 0;                                                       \
    for (type i = (type)(from); test; step) { work; }                       \
    uint16_t fast = sum;                                                    \
    sum = 0;                                                                \
    for (volatile type i = (type)(from); test; step) { work; }              \
    faults += fast != sum;                                                  \
  }
#define COUNT sum += 3
#define MIX(value) sum = (uint16_t)(sum * 3u + (uint16_t)(value))
#define APART __attribute__((noinline)) static void

APART constant_counts(void) {
  PLAIN(int, 0, i < 0, i++, COUNT)
  PLAIN(int, 0, i < 1, i++, COUNT)
  PLAIN(int, 0, i < 255, i++, MIX(1))
  PLAIN(int, 0, i < 256, i++, MIX(1))
  PLAIN(int, 0, i <= 256, i++, MIX(1))
  PLAIN(int, -3, i <= 40, i += 7, MIX(i))
  PLAIN(int, 7, i >= 0, i--, MIX(i))
  PLAIN(int, 200, i > -100, i -= 9, MIX(i))
  PLAIN(uint8_t, 250, i != 4, i++, MIX(i))
  PLAIN(uint8_t, 1, i != 0, i += 3, COUNT)
  PLAIN(int32_t, 70000, i < 70040, i++, COUNT)
  LOOP(uint8_t, 0, i < hide(0) + 256, i++, COUNT)
  LOOP(uint8_t, 0, i < 255, i += 2, MIX(bytes[i]))
  LOOP(uint8_t, 1, i != 8, i += 2, COUNT)
  LOOP(int8_t, 100, i < 127, i += 5, COUNT)
  LOOP(int8_t, -5, (unsigned)i > 20, i++, COUNT)
}

APART constant_walks(void) {
  PLAIN(int, 0, i < 256, i++, MIX(bytes[i]))
  PLAIN(int, 0, i < 257, i++, MIX(bytes[i]))
  PLAIN(int, 0, i < 128, i++, MIX(words[i]))
  PLAIN(int, 0, i < 129, i++, MIX(words[i] - words[i + 1]))
  PLAIN(int, 259, i > 0, i--, MIX(words[i - 1] ^ bytes[299 - i]))
  PLAIN(int8_t, -20, i < 20, i++, MIX((bytes + 20)[i]))
  PLAIN(uint8_t, 250, i != 9, i++, MIX(bytes[i]))
  PLAIN(uint8_t, 250, bytes[(uint8_t)(i + 1)] != bytes[9], i++, MIX(bytes[i]))
  PLAIN(int, 0, i < 4, i++, MIX(records[i].tag + records[i].value + records[i].last))
  PLAIN(int, 0, i < 12, i++, for (int j = i; j < 12; j++) MIX(words[i * 12 + j]))
  PLAIN(int, 0, i < 40, i++, if (bytes[i] & 1) continue; if (i == 33) break; MIX(words[i]))
}

APART shifts(uint16_t bits) {
  PLAIN(int, 0, i < 16, i++, MIX(bits >> i & 1))
  PLAIN(int, 0, i < 15, i++, MIX((int16_t)bits >> i))
  PLAIN(int, 15, i >= 0, i--, MIX(bits & 1u << i))
  PLAIN(int, 0, i < 15, i++, MIX(0x13u << (14 - i)))
  PLAIN(int, 0, i < 12, i++, MIX(0x8001u >> (11 - i)))
  PLAIN(int, 15, i >= 0, i--, MIX(bits >> i & 1))
  PLAIN(int, 12, i >= 0, i -= 4, MIX((int16_t)bits >> i & 15))
  PLAIN(int, 13, i >= 0, i -= 4, MIX((int16_t)bits >> i & 15))
  PLAIN(int, 0, i < 4, i++, MIX((uint8_t)(bits * 0x10203ul >> (24 - 8 * i))))
  PLAIN(uint8_t, 2, i < 32, i += 3, MIX((uint32_t)bits << i >> 8))
}

APART unsigned_bounds(uint8_t from, uint8_t to) {
  PLAIN(uint8_t, from, i < to, i++, MIX(words[i]))
  PLAIN(uint8_t, from, i != to, i++, MIX(bytes[i]))
  PLAIN(uint8_t, from, i > to, i--, MIX(words[i - 1]))
  PLAIN(uint8_t, to, i--, , MIX(bytes[i]))
  PLAIN(int, from, i <= to, i++, COUNT)
  PLAIN(int, 0, i <= to, i++, MIX(bytes[i]))
  PLAIN(unsigned, 0, i < to, i++, COUNT)
  PLAIN(unsigned, to + 1u, i--, , COUNT)
  LOOP(uint8_t, from, i <= to, i++, MIX(bytes[i]))
  LOOP(uint8_t, from, i >= to, i--, COUNT)
}

APART signed_bounds(int16_t from, int16_t to) {
  LOOP(int16_t, from, i < to, i++, COUNT)
  LOOP(int16_t, from, i > to, i--, COUNT)
  LOOP(int16_t, from, i <= to, i++, COUNT)
  LOOP(int16_t, 0, i < to, i++, COUNT)
  LOOP(uint16_t, from, i != (uint16_t)to, i--, COUNT)
  LOOP(int8_t, from, i < (int8_t)to, i++, MIX((bytes + 128)[i]))
  LOOP(uint8_t, from, i < to, i++, COUNT)
  LOOP(int32_t, from, i <= to, i++, MIX(i >> 8))
}

int main(void) {
  static const uint8_t small[] = {0, 1, 254, 255};
  static const int16_t large[] = {-32768, -1, 0, 256, 32766};
  for (volatile int i = 0; i < 300; i++) bytes[i] = (uint8_t)(i * 7 + i / 256);
  for (volatile int i = 0; i < 260; i++) words[i] = (uint16_t)(i * 101u);
  for (volatile int i = 0; i < 4; i++) records[i].tag = i, records[i].value = 500 * i, records[i].last = 9 - i;
  constant_counts();
  constant_walks();
  shifts((uint16_t)hide(0xa5c3));
  for (volatile int i = 0; i < 16; i++) unsigned_bounds(small[i / 4], small[i % 4]);
  for (volatile int i = 0; i < 25; i++) signed_bounds(large[i / 5], large[i % 5]);
  return faults;
}
