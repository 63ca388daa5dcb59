// Several values chosen by one condition share one branch on targets that have no
// conditional move, even when other work lies between the choices.
#include <stdint.h>
#define NOINLINE __attribute__((noinline))

struct motor { unsigned speed, limit, ramp; };

NOINLINE void configure(struct motor *m, unsigned load, unsigned a, unsigned b) {
    int heavy = load > 900;
    m->speed = heavy ? a : b;
    m->limit = (heavy ? b : load) + 7;
    m->ramp = (heavy ? 11 : a) ^ b;
}

NOINLINE unsigned spread(unsigned a, unsigned b, unsigned c) {
    unsigned low = a < b ? a : b;
    unsigned mixed = low ^ c;
    unsigned high = a < b ? b : a;
    unsigned bonus = a >= b ? c : mixed;
    return (high & mixed) + bonus;
}

NOINLINE void wide_choice(uint64_t *out, const uint64_t *in, unsigned key) {
    uint64_t value = *in;
    *out = key == 77 ? 0x1122334455667788u : value;
}

volatile unsigned edge = 900;

int main(void) {
    struct motor m;
    uint64_t in = 0xa1a2a3a4a5a6a7a8u, out;
    configure(&m, edge, 30, 5);
    if (m.speed != 5 || m.limit != 907 || m.ramp != 27) return 1;
    configure(&m, edge + 1, 30, 5);
    if (m.speed != 30 || m.limit != 12 || m.ramp != 14) return 2;
    if (spread(6, edge, 0x81) != 0x84 + 0x87) return 3;
    if (spread(edge, 6, 0x81) != 0x84 + 0x81) return 4;
    if (spread(edge, edge, 4) != 896 + 4) return 5;
    wide_choice(&out, &in, edge);
    if (out != in) return 6;
    wide_choice(&out, &in, edge - 823);
    if (out != 0x1122334455667788u) return 7;
    return 0;
}
