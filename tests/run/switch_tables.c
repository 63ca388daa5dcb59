/* Switches that only pick a constant, with holes, negative cases and results of every width. */
#include <stdint.h>

#define NOINLINE __attribute__((noinline))
#define CASES(X) X(0, 63) X(1, 6) X(2, 91) X(3, 79) X(4, 102) X(6, 125) X(7, 7) X(8, 127) X(9, -111) X(11, 0)
#define RETURN(key, value) case (key) + BIAS: return SCALE * value;
#define ASSIGN(key, value) case (key) + BIAS: picked = SCALE * value; break;
#define EXPECT(key, value) x == (key) + BIAS ? SCALE * value :

#define TEST(name, Key, Value, bias, scale) \
  NOINLINE Value name##_returned(Key x) { \
    enum { BIAS = bias }; \
    const Value SCALE = scale; \
    switch (x) { CASES(RETURN) } \
    return 5; \
  } \
  NOINLINE int name(void) { \
    enum { BIAS = bias }; \
    const Value SCALE = scale; \
    for (volatile int count = -300; count < 300; count++) { \
      Key x = (Key)count; \
      Value picked = 5, expected = (Value)(CASES(EXPECT) 5); \
      switch (x) { CASES(ASSIGN) } \
      if (picked != expected || name##_returned(x) != expected) return 1; \
    } \
    return 0; \
  }

TEST(bytes, uint8_t, uint8_t, 0, 1)
TEST(high_bytes, uint8_t, int8_t, 244, 1)
TEST(negative, int8_t, int16_t, -5, 200)
TEST(longs, int16_t, int32_t, 250, 100000)
TEST(wide, int32_t, int64_t, -260, 5000000000)

int main(void) { return bytes() | high_bytes() << 1 | negative() << 2 | longs() << 3 | wide() << 4; }
