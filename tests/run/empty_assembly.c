// An `asm` without instructions changes no bits, and uses what it is given.
#define CHECK(holds) do { if (!(holds)) return __LINE__; } while (0)

struct pair { long a, b; };
static int kept;

static int calls(void) { return ++kept; }

int main(void) {
    __UINT32_TYPE__ bits;
    float real;
    __asm__("" : "=r"(bits) : "0"(1.5f));
    __asm__("" : "=r"(real) : "0"((__UINT32_TYPE__)0x40000000));
    CHECK(bits == 0x3fc00000 && real == 2);

    int named = 0, any, array[2] = {1, 2}, *pointer;
    __asm__("" : [o] "=r"(named) : "[o]"(kept + 41));
    __asm__("" : "=r"(pointer) : "0"(array));
    CHECK(named == 41 && pointer[1] == 2);

    struct pair pair = {3, 4};
    long double wide = 5;
    __asm__("" : "=r"(any));
    __asm__ volatile("" : "+m,r"(pair), "+m,r"(named), "+g,g"(real));
    __asm__ volatile("" : : "r"(calls()), "m"(pair), "i"(3), "g"(wide * wide), "r"(named * 3LL), "X"(real));
    __asm__ volatile("" : "+m"(kept));
    CHECK(pair.b == 4 && named == 41 && real == 2 && kept == 1);
    return 0;
}
