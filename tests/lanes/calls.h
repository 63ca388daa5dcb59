/* Each shape is passed and returned: in registers, past them, and through `...`. */
#include <stdarg.h>

typedef float _Complex small;
typedef double _Complex medium;
typedef long double _Complex large;
typedef short _Complex whole;
typedef struct { medium z; } boxed;
typedef struct { large z; } boxed_large;
#define COMPLEX(X) X(small) X(medium) X(large) X(whole) X(boxed) X(boxed_large)

#ifdef __linux__
typedef int ints __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(8)));
typedef char bytes __attribute__((vector_size(8)));
typedef int wide __attribute__((vector_size(32)));
typedef struct { ints a; doubles b; } two;
typedef struct { floats a; double b; } beside;
typedef struct { bytes a[2]; } row;
typedef union { ints v; int a[4]; } either;
#define SHAPES(X) COMPLEX(X) X(ints) X(doubles) X(floats) X(bytes) X(wide) X(two) X(beside) X(row) X(either)
#else
#define SHAPES COMPLEX
#endif

#define DECLARE(T) T pick_##T(int which, T a, float f, T b, T c, T d, T e, T g, T h, T i, T j); T last_##T(int count, ...);
SHAPES(DECLARE)
