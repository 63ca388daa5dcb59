/* Prints a line for each kernel: its name, a checksum of what it writes, and the least nanoseconds that a call took. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "kernels.h"

enum { LENGTH = 4096, BYTES = 36 * 1024 + 320, BATCHES = 12, BATCH_NANOSECONDS = 200000 };

extern const struct kernel __start_kernels[], __stop_kernels[];
static _Alignas(64) unsigned char arrays[3][BYTES];

/* `parameter` begins with the type of the array. Floating values are sixteenths, so that sums and products are exact. */
static void fill(unsigned char *array, const char *parameter, uint64_t state) {
    size_t length = strcspn(parameter, "*");
    const char *single = strstr(parameter, "float"), *wide = strstr(parameter, "double");
    size_t size = single && single < parameter + length ? 4 : wide && wide < parameter + length ? 8 : 1;
    for (size_t at = 0; at < BYTES; at += size) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        float number = ((int)(state >> 57) - 64) / 16.0f;
        memcpy(array + at, size == 4 ? (void *)&number : size == 8 ? (void *)&(double){number} : &(char){state >> 56}, size);
    }
}

static double nanoseconds(const struct kernel *kernel, long calls) {
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    while (calls--) ((void (*)(void *, void *, void *, size_t))kernel->run)(arrays[0], arrays[1], arrays[2], LENGTH);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return 1e9 * (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec);
}

int main(void) {
    for (const struct kernel *kernel = __start_kernels; kernel < __stop_kernels; kernel++) {
        const char *parameter = kernel->parameters;
        for (int i = 0; i < 3; i++, parameter = strchr(parameter, ',') + 1) fill(arrays[i], parameter, i);
        nanoseconds(kernel, 1);
        uint32_t sum = 0;
        for (size_t at = 0; at < BYTES; at++) sum = 31 * sum + arrays[0][at];
        long calls = 1 + 8 * BATCH_NANOSECONDS / nanoseconds(kernel, 8);
        double least = 1e18;
        for (int batch = 0; batch < BATCHES; batch++) {
            double each = nanoseconds(kernel, calls) / calls;
            least = each < least ? each : least;
        }
        printf("%s %08x %.1f\n", kernel->name, sum, least);
    }
}
