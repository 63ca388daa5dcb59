// Records that are padding, wholly or in part, where that decides how they travel.
struct blank { short : 1; };
struct large_blank { long long : 64; long long : 64; long long : 64; };
struct lent { float first; int none[0]; float second; };
struct __attribute__((packed)) askew { char tag; int none[0]; };
struct flexible { float value; int rest[]; };
struct raised { char first; unsigned char : 7 __attribute__((aligned(2))); };

long after_blank(long, long, long, long, long, long, long, long, struct blank, long last);
struct large_blank give_blank(long *seen, long value);
struct lent swap_lent(struct lent);
struct askew next_askew(struct askew);
float open_flexible(struct flexible);
int raised_alignment(void);
