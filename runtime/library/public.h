/* Marks what the library exports. Each such function is weak, so that a program may define its own. */
#define PUBLIC __attribute__((weak))
