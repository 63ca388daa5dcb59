#define FIELD(p) ((p)->missing)
#define TWICE(p) (FIELD(p) * 2)
struct s { int present; };
int f(struct s *p) { return TWICE(p); }
