// A loop with two entries goes into the graph as one theta, and comes back as it was. Compare
//     weir graph examples/irreducible.c --function=copy --stage=flow -o before.svg
//     weir graph examples/irreducible.c --function=copy --stage=restructured -o graph.svg
//     weir graph examples/irreducible.c --function=copy --stage=reconstructed -o after.svg
#include <stdio.h>

void copy(char *to, const char *from, unsigned count) {
    if (count & 1) goto odd;
    while (count) {
        *to++ = *from++;
        count--;
    odd:
        *to++ = *from++;
        count--;
    }
}

int main(void) {
    char text[8] = "";
    copy(text, "weir!?", 5);
    puts(text);
    return 0;
}
