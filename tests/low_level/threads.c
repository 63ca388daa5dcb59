// Threads that count together and apart, with threads_library.c, and on objects that only libatomic can change.
#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 4, LAPS = 20000 };
struct triple { int a, b, c; };
extern _Thread_local int shared_name;
int count_in_library(void);
static _Thread_local _Alignas(64) long own = 5;
static atomic_long total;
static _Atomic unsigned char bytes[2];
static _Atomic double real;
static _Atomic long double longest;
static _Atomic struct triple triple;
static atomic_flag lock;
static int guarded, bits;

static void *work(void *bit) {
    int mask = 1 << (long)bit, lost = 0;
    for (int lap = 0; lap < LAPS; lap++) {
        own++, total += 2, bytes[lap & 1]++, real += 1, shared_name++;
        lost |= count_in_library() != 100 + lap;
        lost |= (__atomic_fetch_xor(&bits, mask, __ATOMIC_RELAXED) & mask) != (lap & 1 ? mask : 0);
    }
    for (int lap = 0; lap < 100; lap++) {
        struct triple old = triple;
        while (!atomic_compare_exchange_weak(&triple, &old, ((struct triple){old.a + 1, 0, old.c - 1}))) {}
        while (atomic_flag_test_and_set_explicit(&lock, memory_order_acquire)) {}
        guarded++, longest += 0.5;
        atomic_flag_clear_explicit(&lock, memory_order_release);
    }
    return (void *)(long)(lost || own != 5 + LAPS || shared_name != 3 + 2 * LAPS || (long)&own % 64);
}

int main(void) {
    pthread_t threads[THREADS];
    void *failed = 0;
    for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, work, (void *)i);
    for (int i = 0; i < THREADS && !failed; i++) pthread_join(threads[i], &failed);
    if (failed || own != 5 || shared_name != 3) return 1;
    if (total != 2 * THREADS * LAPS || bytes[1] != THREADS * LAPS / 2 % 256 || real != THREADS * LAPS) return 2;
    return guarded != 400 || longest != 200 || atomic_load(&triple).c != -400;
}
