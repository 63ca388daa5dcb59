// weir graph --target=msp430
// A few short trips are unrolled. Many are not, nor is a loop with a second exit.
int few(const int *p) { int all = 0; for (int i = 0; i < 3; i++) all += p[i]; return all; }
int many(const int *p) { int all = 0; for (int i = 0; i < 30; i++) all += p[i]; return all; }
int leaving(const int *p) { for (int i = 0; i < 3; i++) if (p[i]) return 1; return 0; }
