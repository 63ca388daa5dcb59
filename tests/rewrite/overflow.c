// weir graph
// Each call of `survived` sits behind a comparison that an earlier overflow check has
// already settled. A good optimizer leaves no reference to `survived` in the object.
#include <stdint.h>

void survived(void);
void visit(uint8_t);

static inline int wraps_plain(uint8_t a, uint8_t b, uint8_t *sum) { return a > (*sum = a + b); }
static inline int wraps_builtin(uint8_t a, uint8_t b, uint8_t *sum) { return __builtin_add_overflow(a, b, sum); }

// The walk starts at or below `last`, and goes round again only while it stays there.
#define WALK(name, wraps)                          \
    void name(uint8_t first, uint8_t length) {     \
        uint8_t last, at = first;                  \
        if (wraps(first, length, &last)) return;   \
        do {                                       \
            if (at > last) survived();             \
            visit(at);                             \
        } while (++at <= last);                    \
    }

// Inside the arm where the sum wrapped, asking again has one answer.
#define ASK_AGAIN(name, wraps)                     \
    void name(uint8_t a, uint8_t b) {              \
        uint8_t sum;                               \
        if (!wraps(a, b, &sum)) return;            \
        visit(sum);                                \
        if (a <= sum) survived();                  \
    }

WALK(walk_plain, wraps_plain)
WALK(walk_builtin, wraps_builtin)
ASK_AGAIN(ask_again_plain, wraps_plain)
ASK_AGAIN(ask_again_builtin, wraps_builtin)
