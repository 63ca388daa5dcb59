// Long lists of plain numbers, which the front end reads without making an expression of each.

#define EIGHT 0, 1, -2, 0x7f, 0200, 255u, 65535, -32769
#define LIST EIGHT, EIGHT, EIGHT, EIGHT, EIGHT, EIGHT, EIGHT, EIGHT

static const long values[] = {EIGHT};

static const signed char bytes[] = {LIST};
static const unsigned short halves[70] = {LIST,};
static const _Bool truths[] = {LIST};
static const unsigned char rows[2][64] = {{LIST}, {LIST}, [1][3] = 9};
static const unsigned char flat[8][8] = {LIST};
static const long long wrapped[] = {LIST, -1u, -0x80000000};
static const struct { char first; unsigned char rest[63]; } record = {LIST};
static const int folded = bytes[4] + bytes[5];

static int is_wrong(int i) {
    unsigned char local[66] = {LIST};
    long value = values[i % 8];
    return bytes[i] != (signed char)value || halves[i] != (unsigned short)value || wrapped[i] != value ||
           truths[i] != (value != 0) || rows[0][i] != (unsigned char)value ||
           rows[1][i] != (i == 3 ? 9 : (unsigned char)value) || flat[i / 8][i % 8] != (unsigned char)value ||
           (i > 0 && record.rest[i - 1] != (unsigned char)value) || local[i] != (unsigned char)value ||
           local[64 + i % 2] != 0;
}

int main(void) {
    for (volatile int i = 0; i < 64; i++)
        if (is_wrong(i)) return 1;
    if (sizeof bytes != 64 || halves[64] != 0 || halves[69] != 0 || folded != -129) return 2;
    return wrapped[64] != -1u || wrapped[65] != -0x80000000;
}
