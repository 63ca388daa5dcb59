// Designators, overrides, left-out braces and unions give the same object whether it
// is static or automatic, and whatever is not named is zero.
#define NOINLINE __attribute__((noinline))

struct point { int x, y; };
struct shape { char name[4]; struct point corner[2]; int tag; };
struct holder { int before; union { struct point p; long whole; }; struct { int u, v; }; unsigned lo : 3, : 2, hi : 5; };

#define OBJECTS(storage) \
    storage int sparse[] = {[4] = 40, 50, [1] = 10, 20, [4] = 41}; \
    storage struct shape resumed = {.corner[0].y = 2, 3, 4, 5}; \
    storage struct shape flat[] = {"ab", 1, 2, 3, 4, 5, "wxyz", 6}; \
    storage struct shape replaced = {.corner[1] = {7, 8}, .tag = 1, .corner[1] = {.y = 9}}; \
    storage struct shape patched = {.name = "abc", .corner[1] = {7, 8}, .corner[1].x = 6, .name[1] = 'Z'}; \
    storage struct holder switched = {.whole = -1, .p.y = 3, 4, 5, 6, 17}; \
    storage struct holder unnamed = {1, {{2}}, .v = 8, .hi = 31};

#define CHECKS(base) \
    if (sizeof sparse != 6 * sizeof(int) || sparse[0] || sparse[2] != 20 || sparse[3]) return base + 1; \
    if (sparse[1] != 10 || sparse[4] != 41 || sparse[5] != 50) return base + 2; \
    if (resumed.name[0] || resumed.corner[0].x || resumed.corner[1].x != 3 || resumed.tag != 5) return base + 3; \
    if (sizeof flat != 2 * sizeof *flat || flat[0].name[3] || flat[0].corner[1].y != 4) return base + 4; \
    if (flat[1].name[3] != 'z' || flat[1].corner[0].x != 6 || flat[1].tag) return base + 5; \
    if (replaced.corner[1].x || replaced.corner[1].y != 9 || replaced.tag != 1) return base + 6; \
    if (patched.corner[1].x != 6 || patched.corner[1].y != 8) return base + 7; \
    if (patched.name[0] != 'a' || patched.name[1] != 'Z' || patched.name[2] != 'c') return base + 8; \
    if (switched.p.x || switched.p.y != 3 || switched.u != 4 || switched.v != 5) return base + 9; \
    if (switched.lo != 6 || switched.hi != 17) return base + 10; \
    if (unnamed.p.x != 2 || unnamed.p.y || unnamed.u || unnamed.v != 8 || unnamed.lo || unnamed.hi != 31) return base + 11; \
    return 0;

NOINLINE int in_static(void) { OBJECTS(static volatile) CHECKS(0) }
NOINLINE int in_memory(void) { OBJECTS(volatile) CHECKS(20) }
NOINLINE int in_values(void) { OBJECTS(auto) CHECKS(40) }

NOINLINE void soil_stack(void) {
    volatile unsigned char junk[320];
    for (unsigned i = 0; i < sizeof junk; i++) junk[i] = 0xa5;
}

int main(void) {
    int failed = in_static();
    soil_stack();
    if (!failed) failed = in_memory();
    soil_stack();
    return failed ? failed : in_values();
}
