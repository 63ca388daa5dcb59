// The common parts of C23.
#include <stdarg.h>
#include <stdckdint.h>
#include <stddef.h>

#include "../run/check.h"

enum small : unsigned char { LOW, HIGH = 255 };
enum later : long;
constexpr int length = 1'0;
static_assert(sizeof(enum small) == 1 && sizeof(enum later) == sizeof(long) && alignof(char) == 1);
static_assert(__has_c_attribute(nodiscard) > 201904 && __has_c_attribute(gnu::packed) && !__has_c_attribute(other::packed));

static const unsigned char bytes[] = {
#embed "bytes.bin" prefix(9,) suffix(, 8)
    ,
#embed "bytes.bin" limit(1 + 1)
#embed "bytes.bin" limit(0) if_empty(, 7)
};
#if !true || __has_embed("bytes.bin") != __STDC_EMBED_FOUND__ || __has_embed("absent") || __has_embed("bytes.bin" own::way(1))
#error
#endif

#define COUNT(...) (0 __VA_OPT__(+1))

[[nodiscard]] static int first(...) {
    va_list list;
    va_start(list);
    int value = va_arg(list, int);
    va_end(list);
    return value;
}

static int second([[maybe_unused]] int unused, int, int value) { return value; }

int main() {
    constexpr int twice = 2 * length;
    int cells[twice] = {};
    auto wide = 1L;
    const typeof(wide) fixed = 0x1'f;
    typeof_unqual(fixed) loose = fixed;
    nullptr_t nothing = nullptr;
    bool overflows = ckd_add(&cells[0], __INT_MAX__, 1);
    CHECK(HAS_TYPE(true, bool) && overflows == true && !ckd_mul(&loose, loose, 2) && loose == 62);
    CHECK(HAS_TYPE(wide, long) && HAS_TYPE(HIGH, unsigned char) && !nothing && sizeof cells == 20 * sizeof(int));
    CHECK(sizeof bytes == 8 && bytes[0] == 9 && bytes[3] == 0 && bytes[4] == 8 && bytes[6] == 'b' && bytes[7] == 7);
    CHECK(COUNT() == 0 && COUNT(a, b) == 1 && first(5) == 5 && second(1, 2, 3) == 3 && u8'a' == 97);
    switch (cells[1]) {
    case twice: unreachable();
    default:
    }
}
