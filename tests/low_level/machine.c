// The headers and builtins by which a program asks about its machine and its source.
#include <mm_malloc.h>
#include <stdint.h>
#include <string.h>
#include <unwind.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#define CHECK(holds) do { if (!(holds)) return __LINE__; } while (0)

int strong(void) { return 7; }
int declared(void);
#pragma weak declared = strong
#pragma weak undeclared = strong

static _Unwind_Reason_Code count(struct _Unwind_Context *context, void *frames) {
    *(int *)frames += _Unwind_GetIP(context) != 0;
    return _URC_NO_REASON;
}

int main(void) {
    int frames = 0;
    char *block = _mm_malloc(100, 256);
    CHECK(block && (uintptr_t)block % 256 == 0);
    __builtin___clear_cache(block, block + 100);
    _mm_free(block);
    CHECK(_Unwind_Backtrace(count, &frames) == _URC_END_OF_STACK && frames >= 2);
    CHECK(__builtin_LINE() == __LINE__ && !strcmp(__builtin_FILE(), __FILE__) && !strcmp(__builtin_FUNCTION(), "main"));
    CHECK(declared() == 7);
#ifdef __x86_64__
    unsigned a, b, c, d;
    __builtin_ia32_pause();
    CHECK(__get_cpuid(1, &a, &b, &c, &d) && d & bit_SSE2 && !__get_cpuid(0x7fffffff, &a, &b, &c, &d));
    CHECK(__get_cpuid(0x80000001, &a, &b, &c, &d) && d & bit_LM);
#endif
    return 0;
}
