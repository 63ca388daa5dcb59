/* With FORM, defines the loops of loops.h. Without it, runs the forms `scalar` and `vector` of each on the same bytes,
   for many lengths and with arrays that overlap or do not, and prints the loops whose forms differ. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define BOUNDED(v) ((v) > -30000 && (v) < 30000 ? (v) : 0)
#define JOINED(a, b) a##_##b
#define NAMED(a, b) JOINED(a, b)

#ifdef FORM

#define LOOP(name, D, E, A, B, R, ...)                                                   \
    uint64_t NAMED(FORM, name)(void *const *arrays, int n, int k, float x) {             \
        D *d = arrays[0]; E *e = arrays[1]; A *a = arrays[2]; B *b = arrays[3];          \
        R r = k;                                                                         \
        __VA_ARGS__                                                                      \
        return r;                                                                        \
    }
#include "loops.h"

#else

#include <stdio.h>
#include <string.h>

enum { ROOM = 900, ARRAYS = 4 };
typedef uint64_t Loop(void *const *, int, int, float);
typedef struct { int size, is_float; } Type;

static uint64_t before[ARRAYS][ROOM], after[2][ARRAYS][ROOM], state = 88172645463325252u;

static uint64_t random64(void) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

/* Integers are often small or at an edge of their type. */
static void fill(void *array, Type type) {
    uint64_t top = 1ull << (8 * type.size - 1), edges[] = {0, 1, -1, top, top - 1, top, 255, 3};
    for (int i = 0; i < ROOM * 8 / type.size; i++) {
        uint64_t bits = random64();
        float single = (int)(bits >> 40 & 1023) / 4.0f - 100;
        double wide = single;
        bits = bits % 3 ? bits >> (bits % 5 ? 0 : 56) : edges[bits >> 61];
        memcpy((char *)array + i * type.size, !type.is_float ? (void *)&bits : type.size == 4 ? (void *)&single : &wide, type.size);
    }
}

static void compare(const char *text, Loop *scalar, Loop *vector, const Type *types) {
    for (int round = 0; round < 150; round++) {
        int n = round < 142 ? round / 2 : round - 20 + round % 2 * 10, k = random64() >> (round % 3 ? 56 : 32);
        int homes[ARRAYS], offsets[ARRAYS];
        for (int i = 0; i < ARRAYS; i++) {
            if (round % 50 == 0) fill(before[i], types[i]);
            /* Floating arrays share bytes only with their like, so that no NaN comes about. */
            int other = round % 2 ? random64() % (i + 1) : i;
            int may_share = !(types[i].is_float || types[other].is_float) || !memcmp(types + i, types + other, sizeof(Type));
            homes[i] = other < i && may_share ? homes[other] : i;
            offsets[i] = (random64() % 4 ? random64() % 36 : 0) * types[i].size;
        }
        uint64_t results[2];
        for (int form = 0; form < 2; form++) {
            void *arrays[ARRAYS];
            memcpy(after[form], before, sizeof before);
            for (int i = 0; i < ARRAYS; i++) arrays[i] = (char *)after[form][homes[i]] + offsets[i];
            results[form] = (form ? vector : scalar)(arrays, n, k, k % 64 / 8.0f);
        }
        int differs = results[0] != results[1];
        for (int i = 0; i < ARRAYS; i++) {
            if (!memcmp(after[0][i], after[1][i], sizeof after[0][i])) continue;
            for (int at = 0; at < ROOM * 8; at += types[i].size) {
                void *one = (char *)after[0][i] + at, *other = (char *)after[1][i] + at;
                int are_nans = types[i].is_float && (types[i].size == 4 ? *(float *)one != *(float *)one && *(float *)other != *(float *)other
                                                                        : *(double *)one != *(double *)one && *(double *)other != *(double *)other);
                differs |= !are_nans && memcmp(one, other, types[i].size);
            }
        }
        if (differs) {
            printf("n = %d, k = %d, %s: %s\n", n, k, round % 2 ? "overlapping" : "apart", text);
            return;
        }
    }
}

#define LOOP(name, ...) Loop scalar_##name, vector_##name;
#include "loops.h"
#undef LOOP

#define TYPE(T) {sizeof(T), (T)0.5 != 0}
#define LOOP(name, D, E, A, B, R, ...) \
    compare(#name ", " #D ", " #E ", " #A ", " #B ", " #R ", " #__VA_ARGS__, scalar_##name, vector_##name, (Type[]){TYPE(D), TYPE(E), TYPE(A), TYPE(B)});

int main(void) {
#include "loops.h"
}

#endif
