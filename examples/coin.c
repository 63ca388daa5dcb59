// A conditional that holds PERCENT times in a hundred, at random. See where select overtakes branch with
//     weir sweep examples/coin.c -freconstruct=predicative --vary -DPERCENT=1,2,5,10,20,35,50 -o coin
#include <stdint.h>
#include <stdio.h>

#ifndef PERCENT
#define PERCENT 50
#endif
#if __SIZEOF_POINTER__ > 2
enum { COUNT = 1 << 16, ROUNDS = 100 };
#else
enum { COUNT = 200, ROUNDS = 10 };
#endif

static uint8_t tosses[COUNT];

__attribute__((noinline)) static unsigned score(unsigned sum) {
    for (int i = 0; i < COUNT; i++) {
        if (tosses[i] < PERCENT) sum += tosses[i];
        else sum ^= i;
    }
    return sum;
}

int main(void) {
    uint32_t state = 1;
    for (int i = 0; i < COUNT; i++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        tosses[i] = (uint16_t)state % 100u;
    }
    unsigned sum = 0;
    for (int round = 0; round < ROUNDS; round++) sum = score(sum);
    printf("%u\n", sum);
    return 0;
}
