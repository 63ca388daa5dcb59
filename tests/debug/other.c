struct point { float x; short y; } origin = {1.5f, 2};
_Thread_local int own = 7;
static _Thread_local int hidden = 8;
double _Complex turn = 1 + 2.0i;
int __attribute__((vector_size(16))) four = {1, 2, 3, 4};

int bump(void) { return own++ + hidden++; }
