// weir layout --target=all
#include <stddef.h>
#include <stdint.h>

struct bits { char a : 7; int32_t b : 20; short c : 3; int d : 15; };
struct holes { char tag; double value; size_t count; uint16_t codes[3]; };
struct __attribute__((packed)) wire { uint8_t kind; uint32_t length; };
struct spaced { char first; int : 0; char second; char third __attribute__((aligned(8))); };
struct shared { char tag; _Atomic struct wire odd; _Atomic struct { char bytes[4]; } even; };

#pragma pack(push, 2)
struct two { char tag; long long value; };
#pragma pack(pop)

typedef struct {
    char kind;
    union {
        long number;
        struct { char low, high; };
    };
#ifdef __AVR__
    char bank;
#endif
    const char *name;
    char text[];
} token;
