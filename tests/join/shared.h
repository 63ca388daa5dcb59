struct point { char tag; long x; unsigned level : 3; };

inline int twice(int x) { return 2 * x; }

struct point moved(struct point from, long by);
int scaled(int x), other_count(void), chosen(void), fallback(void), second_name(void), outgrows(int x), old_style();
const char *other_text(void);
int total(int count, ...);
extern const int table[];
extern volatile int counter, counter_again;
extern int absent __attribute__((weak));
