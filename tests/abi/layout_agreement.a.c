// Bit-fields, packed records and raised alignments have the platform's sizes and bit
// positions, in static data, in stores made at run time, and when passed by value.
#include "layout_agreement.h"

static const uint16_t our_measures[] = MEASURES;
static struct all filled;

static int first_wrong(const struct all *all) {
    int n = 0;
#define CHECK(field, value) n++; if (all->field != value) return n;
    FIELDS(CHECK)
    return 0;
}

int main(void) {
    int n;
    for (n = 0; n < (int)(sizeof our_measures / sizeof *our_measures); n++)
        if (our_measures[n] != their_measures[n]) return 1 + n;
    if ((n = first_wrong(&their_initialized))) return 30 + n;
    for (size_t i = 0; i < sizeof filled; i++) ((unsigned char *)&filled)[i] = 0xff;
    fill(&filled);
    if ((n = first_wrong(&filled))) return 60 + n;
    struct tight t = bump(3, filled.tight, filled.bits);
    if (t.a != 8 || t.b != 0x89abcdef || t.c != 0x1aa || t.d != 0x2badcafe) return 90;
    if (t.e != -0x123456789ab - 200001) return 91;
    return 0;
}
