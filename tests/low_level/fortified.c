// Copies its second argument into four bytes, in the way that its first picks.
#include <stdio.h>
#include <string.h>

char small[4], large[16];
struct record { char name[4], rest[8]; } record;

static inline size_t room(void *address) { return __builtin_object_size(address, 0); }

int main(int count, char **words) {
    char local[4], *text = words[2];
    size_t size = strlen(text) + 1;
    switch (words[1][0]) {
    case '0': strcpy(small, text); break;
    case '1': strcpy(local, text); return puts(local) < 0;
    case '2': memcpy(large + 12, text, size); break;
    case '3': memset(local, 0, size); return puts(local) < 0;
    case '4': memmove(&record.rest[4], text, size); break;
    case '5': strncpy(small, text, size); break;
    }
    _Static_assert(__builtin_object_size(&large[3], 0) == 13 && __builtin_object_size(large, 2) == 16, "");
    _Static_assert(__builtin_object_size(record.name + 1, 1) == 3, "");
    return room(&record.name[1]) != 11 || room(text) != (size_t)-1 || __builtin_object_size(text, 2) != 0;
}
