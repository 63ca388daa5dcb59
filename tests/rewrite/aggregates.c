// weir graph
// After inlining, records that were passed, returned and copied are plain values.
struct point { int x, y; };
static struct point moved(struct point p, const struct point *by) { p.x += by->x; p.y += by->y; return p; }
int area(int x, int y) { struct point step = {1, 2}, p = moved((struct point){x, y}, &step); return p.x * p.y; }
unsigned tenth(unsigned x) { return x / 10; }
