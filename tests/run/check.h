// Each program returns 0, or the number of the check that failed. The numbers count from 1 in each file.
#define CHECK(condition) CHECK_NUMBERED(condition, __COUNTER__ + 1)
#define CHECK_NUMBERED(condition, number) do { if (!(condition)) return number; } while (0)
#define NOINLINE __attribute__((noinline))
#define HAS_TYPE(value, type) _Generic((value), type: 1, default: 0)
