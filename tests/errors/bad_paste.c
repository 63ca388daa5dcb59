#define JOIN(a, b) a##b
int x = 1 JOIN(+, -) 2;
