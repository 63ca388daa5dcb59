#include_next <string.h>

size_t strnlen(const char *, size_t);
char *strdup(const char *);
char *strndup(const char *, size_t);
char *strpbrk(const char *, const char *);
char *strtok(char *, const char *);
char *strerror(int);
