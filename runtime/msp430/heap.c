/* malloc and its relatives. The heap grows from the end of the static data towards the stack. Its blocks lie end to end,
   and the first free one that is large enough is taken. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include "../library/public.h"

/* The heap stays this far from where the stack is when it grows. */
enum { STACK_MARGIN = 64 };
enum { IN_USE = 1 };

/* A block is this word and then the bytes that it counts, of which there is an even number. */
typedef size_t header;

extern header __heap_start[];
static header *heap_end = __heap_start;

static header *after(header *block) { return block + 1 + *block / sizeof(header); }

PUBLIC void *malloc(size_t size) {
  if (size > PTRDIFF_MAX) return NULL;
  size += size & 1;
  header *block = __heap_start;
  for (; block != heap_end; block = after(block)) {
    if (*block & IN_USE) continue;
    while (after(block) != heap_end && !(*after(block) & IN_USE)) *block += sizeof(header) + *after(block);
    if (after(block) == heap_end) {
      heap_end = block;
      break;
    }
    if (*block < size) continue;
    size_t spare = *block - size;
    *block = size | IN_USE;
    if (spare) *after(block) = spare - sizeof(header);
    return block + 1;
  }
  volatile char on_stack;
  uintptr_t stack = (uintptr_t)&on_stack, start = (uintptr_t)block;
  if (stack < start || stack - start < size + sizeof(header) + STACK_MARGIN) return NULL;
  *block = size | IN_USE;
  heap_end = after(block);
  return block + 1;
}

PUBLIC void free(void *bytes) {
  if (bytes) ((header *)bytes)[-1] &= ~IN_USE;
}

PUBLIC void *calloc(size_t count, size_t size) {
  void *bytes = size && count > SIZE_MAX / size ? NULL : malloc(count * size);
  return bytes ? memset(bytes, 0, count * size) : NULL;
}

PUBLIC void *realloc(void *old, size_t size) {
  if (!old) return malloc(size);
  size_t old_size = ((header *)old)[-1] & ~IN_USE;
  if (size <= old_size) return old;
  void *bytes = malloc(size);
  if (bytes) {
    memcpy(bytes, old, old_size);
    free(old);
  }
  return bytes;
}
