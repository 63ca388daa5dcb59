#ifdef X
int x;
