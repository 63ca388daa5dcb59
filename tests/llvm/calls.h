// Signatures for which clang writes each ABI attribute and each coerced type on some target.
#include <stdarg.h>
#include <stdint.h>

struct bytes { uint8_t a[3]; };
struct floats { float x, y, z; };
struct mixed { float x; int32_t n; };
struct wide { int64_t low, high; };
struct large { int32_t a[7]; };
union either { double real[2]; int64_t whole[2]; };

int32_t extended(int8_t a, uint8_t b, int16_t c, uint16_t d, _Bool e, uint32_t f);
_Bool is_odd(uint8_t value);
struct bytes next_bytes(struct bytes it);
struct floats turned(struct floats it);
struct mixed scaled(int16_t by, struct mixed it);
struct large reversed(struct large it);
struct wide crowded(int32_t a, int32_t b, int32_t c, int32_t d, int32_t e, union either f, int32_t g);
int32_t sum_twice(int count, ...);
int32_t apply(int32_t (*function)(int count, va_list list), int count, ...);
