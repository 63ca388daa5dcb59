// Records, arrays, enumerations and their initializers take each target's own sizes and padding.
#include <stddef.h>
#include <stdint.h>

#define CHECK(condition) if (!(condition)) return __LINE__

enum colour { RED, GREEN = 200, BLUE };
enum __attribute__((packed)) small { ONE = 1 };
struct padded { char tag; long value; short rest; };
struct fields { unsigned a : 3; signed b : 12; uint32_t c : 20; char d : 7; enum colour e : 8; };
struct node { const struct node *next; const char *name; long double weight; char room[sizeof(long) + 1]; };
union view { long whole; unsigned char bytes[sizeof(long)]; };

static const struct node nodes[3] = {{&nodes[1], "first" + 1, 0.5L}, {nodes + 2, NULL, 1.0L / 3, "abcd"}};
static struct fields fields = {5, -7, 0xabcde, 33, BLUE};
static const size_t places[] = {offsetof(struct padded, rest), offsetof(struct node, room[2]), _Alignof(long)};
volatile int three = 3;

__attribute__((noinline)) static struct padded bump(struct padded it) { it.value += it.tag; return it; }

__attribute__((noinline)) static int sum_bytes(const void *start, size_t size) {
    int sum = 0;
    for (size_t at = 0; at < size; at++) sum += ((const unsigned char *)start)[at];
    return sum;
}

int main(void) {
    struct padded padded = {1, three, 4};
    CHECK(sum_bytes(&padded, sizeof padded) == 8 && bump(padded).value == 4);
    CHECK((char *)&padded.rest - (char *)&padded == (ptrdiff_t)places[0]);
    CHECK(nodes[0].next->next == &nodes[2] && *nodes[0].name == 'i' && nodes[1].room[3] == 'd');
    CHECK(nodes[1].weight == (long double)1 / three && __builtin_isnormal(nodes[0].weight * three));
    CHECK(!__builtin_isnormal(1e-40f * three));
    fields.b *= three;
    CHECK(fields.a == 5 && fields.b == -21 && fields.c == 0xabcde && fields.d == 33 && fields.e == BLUE);
    CHECK(sizeof(enum colour) == sizeof(int) && sizeof(enum small) == 1);
    union view view = {-1};
    CHECK(view.bytes[sizeof(long) - 1] == 255);
    int many[20] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17};
    char text[] = "local";
    CHECK(sum_bytes(many, sizeof many) == 153 && text[three] == 'a');
    long varying[three], *more = __builtin_alloca(three * sizeof *more);
    varying[2] = more[2] = 7;
    CHECK(sizeof varying == 3 * sizeof(long) && varying[three - 1] == more[three - 1]);
    return 0;
}
