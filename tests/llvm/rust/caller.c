// Calls library.rs. Each way out but the last is a failure: an overflow must panic, and `spin` must never return.
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct point { float x, y; uint8_t tag; };
uint32_t weighted_sum(const uint32_t *values, size_t count);
int64_t product(int64_t left, int64_t right);
struct point mirrored(struct point point, _Bool flip);
uint64_t high_product(uint64_t left, uint64_t right);
size_t describe(char *out, int16_t *values);
void spin(void);

void rust_eh_personality(void) { abort(); }

static void still_spinning(int number) { _exit(0); }

void panicked(uint32_t line) {
    if (line != 22) _exit(10);
    signal(SIGALRM, still_spinning);
    ualarm(20000, 0);
    spin();
    _exit(11);
}

int main(void) {
    uint32_t values[6] = {5, 4, 3, 2, 1, 100};
    int16_t numbers[5] = {7, -300, 12, 0, 5};
    char text[32] = "";
    struct point point = mirrored((struct point){300.5f, 2, 9}, 1);
    if (weighted_sum(values, 5) != 35 || product(-3000000000, 3) != -9000000000) return 1;
    if (point.x != 2 || point.y != -300.5f || point.tag != 255) return 2;
    if (high_product(1ull << 40, 3ull << 40) != (3 << 16) + 16) return 3;
    if (describe(text, numbers) != 19 || strcmp(text, "[-300, 0, 5, 7, 12]")) return 4;
    product(INT64_MIN, -1);
    return 5;
}
