#include <stddef.h>
typedef unsigned char byte;
typedef enum colour { RED = -1, GREEN = 5, BLUE } colour;
typedef struct node {
    int value;
    unsigned low : 3;
    int high : 9;
    union { byte bytes[2]; short both; };
    struct node *next;
} node;
struct pair { long first; double second; };
struct wide { long parts[5]; };
int table[2][3] = {{1, 2, 3}, {4, 5, 6}};
static const char *greeting = "hello";
volatile int sink;

__attribute__((noinline)) int leaf(node *at, colour shade)
{
    static int calls;
    calls++;
    sink = at->value + shade + calls;
    if (sink > 100)
        return 1;
    return 2;
}

__attribute__((noinline)) int middle(struct pair pair, struct wide wide, size_t count)
{
    node last = {7, 5, -3, {{1, 2}}, NULL};
    node first = {.value = 1, .next = &last};
    int squares[count];
    _Alignas(64) int aligned = 99;
    for (size_t i = 0; i < count; i++) {
        int shadow = i * i;
        squares[i] = shadow;
    }
    int shadow = leaf(&first, GREEN);
    return shadow + squares[2] + pair.first + wide.parts[4] + aligned + *greeting;
}

int main(void)
{
    int (*call)(struct pair, struct wide, size_t) = middle;
    int result = call((struct pair){3, 1.5}, (struct wide){{1, 2, 3, 4, 5}}, 3);
    sink = result;
    return 0;
}
