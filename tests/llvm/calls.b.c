#include "calls.h"

int32_t extended(int8_t a, uint8_t b, int16_t c, uint16_t d, _Bool e, uint32_t f) {
    return (int32_t)a + b + c + d + e + (f > 0x80000000);
}
_Bool is_odd(uint8_t value) { return value & 1; }
struct bytes next_bytes(struct bytes it) { return (struct bytes){{it.a[1], it.a[2], it.a[0] + 1}}; }
struct floats turned(struct floats it) { return (struct floats){it.y, it.z, -it.x}; }
struct mixed scaled(int16_t by, struct mixed it) { return (struct mixed){it.x * by, it.n * by}; }

struct large reversed(struct large it) {
    struct large result;
    for (int i = 0; i < 7; i++) result.a[i] = it.a[6 - i], it.a[6 - i] = 0;
    return result;
}

struct wide crowded(int32_t a, int32_t b, int32_t c, int32_t d, int32_t e, union either f, int32_t g) {
    return (struct wide){a + b + c + d + e + f.whole[0], f.whole[1] + g};
}

int32_t sum_twice(int count, ...) {
    va_list list, again;
    int32_t sum = 0;
    va_start(list, count);
    va_copy(again, list);
    for (int i = 0; i < count; i++) sum += va_arg(list, int32_t), sum += va_arg(list, double);
    sum += va_arg(again, int32_t);
    va_end(again);
    va_end(list);
    return sum;
}

int32_t apply(int32_t (*function)(int count, va_list list), int count, ...) {
    va_list list;
    va_start(list, count);
    int32_t result = function(count, list);
    va_end(list);
    return result;
}
