// Constants in program memory: PROGMEM with avr-libc's readers, and the address space __flash.
#include <avr/pgmspace.h>
#include <string.h>
#include "../check.h"

struct entry { uint8_t code; long value; unsigned flag : 1, rest : 11; char name[9]; };
struct small { uint8_t a, b; };

const uint8_t table[] PROGMEM = {1, 2, 3, 4, 5, 6, 7, 8};
const float real PROGMEM = 2.5f;
const __flash struct entry entries[] = {{1, -100000, 1, 1000, "first"}, {2, 70000, 0, 2047, "second"}};
const __flash struct small smalls[] = {{1, 2}, {3, 4}};
const __flash char one[] = "one", zeros[3];
const __flash char *const __flash words[] = {one, (const __flash char[]){"three"}};
const __flash long long huge = 0x0102030405060708;
volatile uint8_t index_ = 1;

APART int twice(int x) { return 2 * x; }
int (*const __flash actions[])(int) = {0, twice};

APART unsigned length(const __flash char *text) {
    unsigned count = 0;
    while (*text++)
        count++;
    return count;
}

APART long by_value(struct entry entry) { return entry.value + entry.name[1]; }
APART struct entry fetched(const __flash struct entry *entry) { return *entry; }
APART long long read_wide(const __flash long long *from) { return *from; }

/* One address means different bytes in the two memories. */
APART int differs(uint8_t *ram) {
    const __flash uint8_t *flash = (const __flash uint8_t *)(uint16_t)ram;
    uint8_t before = *flash;
    *ram = ~before;
    return *flash == before && *ram != *flash;
}

int main(void) {
    uint8_t i = index_, cell;
    CHECK(pgm_read_byte(&table[i]) == 2 && pgm_read_word(&table[i]) == 0x0302);
    CHECK(pgm_read_dword(&table[i]) == 0x05040302 && pgm_read_float(&real) == 2.5f);
#ifdef pgm_read_byte_far
    CHECK(pgm_read_byte_far(pgm_get_far_address(table) + i) == 2);
#endif
    CHECK(strlen_P(PSTR("seven..")) == 7 && strcmp_P("abc", PSTR("abc")) == 0);

    CHECK(entries[i].value == 70000 && entries[i].rest == 2047 && entries[i - 1].flag && !entries[i].flag);
    CHECK(length(words[i]) == 5 && length(words[i - 1]) == 3 && length(entries[i].name) == 6 && zeros[i] == 0);
    struct entry copy = entries[i];
    CHECK(copy.code == 2 && strcmp(copy.name, "second") == 0);
    struct small small = smalls[i];
    CHECK(small.a == 3 && small.b == 4);
    CHECK(by_value(entries[i]) == 70000 + 'e' && fetched(entries).value == -100000);
    CHECK((i ? entries[0] : copy).rest == 1000);
    CHECK(read_wide(&huge) == 0x0102030405060708 && actions[i](21) == 42);
    CHECK(differs(&cell));

    char greeting[] = "a local array, filled from flash";
    CHECK(greeting[i + 1] == 'l' && strlen(greeting) == sizeof greeting - 1);
    return 0;
}
