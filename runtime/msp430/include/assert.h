void __assert_failed(const char *) __attribute__((__noreturn__));

#define __ASSERT_TEXT(x) #x
#define __ASSERT_LINE(line) __ASSERT_TEXT(line)

#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) \
  ((condition) ? (void)0 : __assert_failed(__FILE__ ":" __ASSERT_LINE(__LINE__) ": assertion failed: " #condition))
#endif

#if __STDC_VERSION__ >= 201112L
#define static_assert _Static_assert
#endif
