/* <string.h> and <ctype.h>. */
#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include "../library/public.h"

PUBLIC void *memcpy(void *to, const void *from, size_t size) {
  char *next = to;
  const char *source = from;
  while (size--) *next++ = *source++;
  return to;
}

PUBLIC void *memmove(void *to, const void *from, size_t size) {
  char *next = to;
  const char *source = from;
  if ((uintptr_t)to <= (uintptr_t)from) while (size--) *next++ = *source++;
  else while (size--) next[size] = source[size];
  return to;
}

PUBLIC void *memset(void *to, int byte, size_t size) {
  char *next = to;
  while (size--) *next++ = byte;
  return to;
}

PUBLIC int memcmp(const void *left, const void *right, size_t size) {
  for (const unsigned char *a = left, *b = right; size--; a++, b++)
    if (*a != *b) return *a - *b;
  return 0;
}

PUBLIC void *memchr(const void *bytes, int byte, size_t size) {
  for (const char *next = bytes; size--; next++)
    if (*next == (char)byte) return (void *)next;
  return NULL;
}

PUBLIC size_t strlen(const char *text) {
  const char *end = text;
  while (*end) end++;
  return end - text;
}

PUBLIC size_t strnlen(const char *text, size_t limit) {
  size_t length = 0;
  while (length < limit && text[length]) length++;
  return length;
}

PUBLIC int strncmp(const char *a, const char *b, size_t limit) {
  for (; limit--; a++, b++)
    if (*a != *b || !*a) return (unsigned char)*a - (unsigned char)*b;
  return 0;
}

PUBLIC int strcmp(const char *a, const char *b) {
  while (*a && *a == *b) a++, b++;
  return (unsigned char)*a - (unsigned char)*b;
}

PUBLIC char *strcpy(char *to, const char *from) {
  for (char *next = to; (*next++ = *from++);) {}
  return to;
}

PUBLIC char *strncpy(char *to, const char *from, size_t size) {
  for (char *next = to; size--;)
    if ((*next++ = *from)) from++;
  return to;
}

PUBLIC char *strcat(char *to, const char *from) {
  strcpy(to + strlen(to), from);
  return to;
}

PUBLIC char *strncat(char *to, const char *from, size_t limit) {
  char *next = to + strlen(to);
  while (limit-- && *from) *next++ = *from++;
  *next = 0;
  return to;
}

PUBLIC char *strchr(const char *text, int c) {
  for (; *text != (char)c; text++)
    if (!*text) return NULL;
  return (char *)text;
}

PUBLIC char *strrchr(const char *text, int c) {
  const char *last = NULL;
  do {
    if (*text == (char)c) last = text;
  } while (*text++);
  return (char *)last;
}

PUBLIC char *strstr(const char *text, const char *part) {
  for (size_t length = strlen(part); strncmp(text, part, length); text++)
    if (!*text) return NULL;
  return (char *)text;
}

PUBLIC size_t strspn(const char *text, const char *set) {
  size_t length = 0;
  while (text[length] && strchr(set, text[length])) length++;
  return length;
}

PUBLIC size_t strcspn(const char *text, const char *set) {
  size_t length = 0;
  while (!strchr(set, text[length])) length++;
  return length;
}

#define WITHIN(c, first, last) ((unsigned)(c) - (first) <= (last) - (first))

PUBLIC int isdigit(int c) { return WITHIN(c, '0', '9'); }
PUBLIC int islower(int c) { return WITHIN(c, 'a', 'z'); }
PUBLIC int isupper(int c) { return WITHIN(c, 'A', 'Z'); }
PUBLIC int isalpha(int c) { return WITHIN(c | 0x20, 'a', 'z'); }
PUBLIC int isalnum(int c) { return isalpha(c) || isdigit(c); }
PUBLIC int isxdigit(int c) { return isdigit(c) || WITHIN(c | 0x20, 'a', 'f'); }
PUBLIC int isblank(int c) { return c == ' ' || c == '\t'; }
PUBLIC int isspace(int c) { return c == ' ' || WITHIN(c, '\t', '\r'); }
PUBLIC int iscntrl(int c) { return WITHIN(c, 0, 0x1f) || c == 0x7f; }
PUBLIC int isprint(int c) { return WITHIN(c, ' ', '~'); }
PUBLIC int isgraph(int c) { return WITHIN(c, '!', '~'); }
PUBLIC int ispunct(int c) { return isgraph(c) && !isalnum(c); }
PUBLIC int tolower(int c) { return WITHIN(c, 'A', 'Z') ? c | 0x20 : c; }
PUBLIC int toupper(int c) { return WITHIN(c, 'a', 'z') ? c & ~0x20 : c; }
