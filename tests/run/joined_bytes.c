/* Bytes that make a number in either order may be loaded whole; those that only nearly do may not. */
#define FUNCTION(name, ...) __attribute__((noinline)) unsigned long long name(unsigned char *p) { __VA_ARGS__; }
/* What a byte is promoted to where `int` has 32 bits. */
#define INT(n) (__INT32_TYPE__)p[n]
#define UNSIGNED(n) (__UINT32_TYPE__)p[n]
#define WIDE(n) (unsigned long long)p[n]

FUNCTION(big2, return INT(1) << 8 | p[2])
FUNCTION(big4, return UNSIGNED(0) << 24 | INT(1) << 16 | INT(2) << 8 | p[3])
FUNCTION(big8, return WIDE(0) << 56 | WIDE(1) << 48 | WIDE(2) << 40 | WIDE(3) << 32 | WIDE(4) << 24 | WIDE(5) << 16 | WIDE(6) << 8 | p[7])
FUNCTION(little4, return p[0] + (INT(1) << 8) + (INT(2) << 16) + (UNSIGNED(3) << 24))
FUNCTION(three, return INT(0) << 16 | INT(1) << 8 | p[2])
FUNCTION(gap, return INT(0) << 8 | p[2])
FUNCTION(twice, return INT(0) << 8 | p[0])
FUNCTION(cut, return (unsigned short)(INT(0) << 16) | UNSIGNED(1) << 24 | INT(2) << 8 | p[3])
FUNCTION(overwritten, __INT32_TYPE__ high = p[0]; p[0] = 0; return high << 8 | p[1])

int main(void) {
    unsigned char bytes[8] = {0x81, 0x82, 0x83, 0x84, 0x85, 0x86, 0x87, 0x88};
    if (big2(bytes) != 0x8283 || big4(bytes) != 0x81828384 || big8(bytes) != 0x8182838485868788) return 1;
    if (little4(bytes) != 0x84838281) return 2;
    if (three(bytes) != 0x818283 || gap(bytes) != 0x8183 || twice(bytes) != 0x8181) return 3;
    if (cut(bytes) != 0x82008384) return 4;
    if (overwritten(bytes) != 0x8182) return 5;
    return 0;
}
