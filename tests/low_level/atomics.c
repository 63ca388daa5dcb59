// Each atomic operation at each width, as one thread sees it. A failure gives its line.
#include <stdatomic.h>
#define CHECK(holds) do { if (!(holds)) return __LINE__; } while (0)

// The neighbours show whether an operation stays within its object.
#define INTEGERS(name, T) \
    __attribute__((noinline)) static int name(T *p) { \
        T expected = 1; \
        p[-1] = p[1] = 0x55; \
        __atomic_store_n(p, (T)-2, __ATOMIC_RELEASE); \
        CHECK(__atomic_load_n(p, __ATOMIC_ACQUIRE) == (T)-2 && __atomic_fetch_add(p, 5, __ATOMIC_RELAXED) == (T)-2); \
        CHECK(__atomic_sub_fetch(p, 4, __ATOMIC_ACQ_REL) == (T)-1 && __atomic_fetch_and(p, 0x3c, __ATOMIC_SEQ_CST) == (T)-1); \
        CHECK(__atomic_or_fetch(p, 0x41, __ATOMIC_RELEASE) == 0x7d && __atomic_fetch_xor(p, 0x0f, __ATOMIC_ACQUIRE) == 0x7d); \
        CHECK(__atomic_nand_fetch(p, 0x12, __ATOMIC_SEQ_CST) == (T)~0x12); \
        CHECK(!__atomic_compare_exchange_n(p, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED) && expected == (T)~0x12); \
        CHECK(__atomic_compare_exchange_n(p, &expected, 9, 1, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE) && *p == 9); \
        CHECK(__atomic_exchange_n(p, (T)-7, __ATOMIC_SEQ_CST) == 9 && __sync_val_compare_and_swap(p, -7, 3) == (T)-7); \
        CHECK(!__sync_bool_compare_and_swap(p, 4, 5) && __sync_add_and_fetch(p, 1) == 4 && __sync_fetch_and_or(p, 1) == 4); \
        __atomic_fetch_or(p, 8, __ATOMIC_RELAXED), __atomic_fetch_sub(p, 1, __ATOMIC_RELAXED); \
        CHECK(__sync_lock_test_and_set(p, 1) == 12); \
        __sync_lock_release(p), __sync_synchronize(); \
        CHECK(*p == 0 && p[-1] == 0x55 && p[1] == 0x55); \
        return 0; \
    }
INTEGERS(chars, signed char)
INTEGERS(shorts, unsigned short)
INTEGERS(ints, int)
INTEGERS(unsigneds, unsigned)
INTEGERS(longs, long)

struct pair { short a, b; };
static _Atomic struct pair pair;
static int array[4], calls;
static int *_Atomic pointer = array;
static atomic_flag flag = ATOMIC_FLAG_INIT;
static atomic_int counters[2] = {1, 2};
_Static_assert(_Alignof(_Atomic struct pair) == 4 && ATOMIC_INT_LOCK_FREE == 2, "");
_Static_assert(__atomic_always_lock_free(sizeof(int), 0) && !__atomic_always_lock_free(3, 0), "");
_Static_assert(_Generic(&counters[0], int *: 0, atomic_int *: 1) && _Generic(counters[0], int: 1), "");

static int once(void) { return calls++; }

static int operators(_Atomic int parameter) {
    _Atomic float real = 1.5f;
    _Atomic _Bool truth = 0;
    _Atomic(unsigned char) byte = 250;
    CHECK(parameter++ == 3 && --parameter == 3 && (parameter *= 5) == 15 && (parameter >>= 1) == 7 && (parameter ^= 1) == 6);
    CHECK((parameter += 1.5) == 7 && (byte += 10) == 4 && byte-- == 4 && byte == 3);
    CHECK((real *= 2) == 3 && real++ == 3 && atomic_exchange(&real, 0.5f) == 4 && real == 0.5f);
    CHECK((truth += 2) == 1 && truth);
    CHECK((counters[once()] <<= 2) == 4 && (counters[once()] = 9) == 9 && calls == 2 && counters[1] == 9);
    CHECK(pointer++ == array && (pointer += 2) == array + 3 && atomic_fetch_sub(&pointer, 1) == array + 3);
    CHECK(__atomic_add_fetch(&pointer, sizeof(int), __ATOMIC_RELAXED) == array + 3 && *pointer == 0);
    return 0;
}

static int records(memory_order order) {
    struct pair seen = {0, 1}, next = {3, 4};
    pair = (struct pair){1, 2};
    CHECK(!atomic_compare_exchange_strong(&pair, &seen, next) && seen.a == 1 && seen.b == 2);
    CHECK(atomic_compare_exchange_weak(&pair, &seen, next) && atomic_load_explicit(&pair, order).b == 4);
    __atomic_exchange(&pair, &seen, &next, order);
    __atomic_load(&pair, &seen, order);
    CHECK(next.a == 3 && seen.a == 1 && atomic_is_lock_free(&pair));
    CHECK(!atomic_flag_test_and_set(&flag) && atomic_flag_test_and_set(&flag));
    atomic_flag_clear(&flag), atomic_thread_fence(memory_order_acquire), atomic_signal_fence(order);
    CHECK(!atomic_flag_test_and_set(&flag));
    return 0;
}

int main(void) {
    _Alignas(4) signed char c[6];
    _Alignas(4) unsigned short s[4];
    int i[3], failed = 0;
    unsigned u[3];
    long l[3];
    for (int at = 1; at < 5; at++) failed = failed ? failed : chars(c + at);
    return failed ?: shorts(s + 1) ?: shorts(s + 2) ?: ints(i + 1) ?: unsigneds(u + 1) ?: longs(l + 1) ?: operators(3) ?: records(memory_order_acquire);
}
