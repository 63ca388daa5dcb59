/* Ends main with the number of the line, or of its low byte, unless the condition holds. */
#define CHECK(condition) do { if (!(condition)) return (__LINE__ & 0xff) ? (__LINE__ & 0xff) : 1; } while (0)
#define APART __attribute__((noinline))
