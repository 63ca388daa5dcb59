// Thread-local objects, as one thread sees them. On a machine without threads they are plain statics.
_Thread_local int zero;
__thread long given = 7;
static _Thread_local struct { char tag; long long wide[3]; } record = {'r', {1, 2, 3}};
static __thread const char *text __attribute__((tls_model("initial-exec"))) = "text";
extern _Thread_local char bytes[40];
_Thread_local char bytes[40];

__attribute__((noinline)) static int *where(void) { return &zero; }
__attribute__((noinline)) int next(void) {
    static _Thread_local int count = 10;
    return ++count;
}
__attribute__((noinline)) long pick(int which, long a, long b) {
    switch (which) {
    case 0: return given + a;
    case 1: return record.wide[2] + b;
    case 2: return which < a ? zero : given;
    default: return text[which - 3];
    }
}

int main(void) {
    if (zero != 0 || given != 7 || record.tag != 'r' || where() != &zero) return 1;
    for (int i = 0; i < 40; i++) bytes[i] = next(), zero += bytes[i];
    if (*where() != 1220 || next() != 51) return 2;
    if (pick(0, 1, 2) != 8 || pick(1, 1, 2) != 5 || pick(2, 3, 0) != 1220 || pick(5, 0, 0) != 'x') return 3;
    return 0;
}
