/* A kernel takes an array to write, two to read, and a length. It lists itself in a section for the driver. */
#include <stddef.h>
#include <stdint.h>

struct kernel {
    const char *name, *parameters;
    void (*run)(void);
};

#define KERNEL(name, ...)                                                                  \
    void name(__VA_ARGS__);                                                                \
    __attribute__((section("kernels"), aligned(8), used))                                  \
    const struct kernel name##_entry = {#name, #__VA_ARGS__, (void (*)(void))name};        \
    void name(__VA_ARGS__)
