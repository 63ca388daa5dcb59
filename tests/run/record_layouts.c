// Records whose layout weir may change, in the places where a change could show.
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

volatile int one = 1;
volatile size_t most = -1;

// A request that overflows fails, although it would fit after shrinking.
struct wide { long unread[3]; char tag; };
static int overflowing(void) {
    struct wide *small = calloc(3 * one, sizeof *small);
    if (!small) return 1;
    small[2 * one].tag = 5;
    int wrong = small[2].tag + small[one].tag != 5;
    free(small);
    // This product wraps to the size of two records.
    struct wide *wrapped = malloc((most / sizeof *small + 3) * sizeof *small);
    if (!wrapped) return 1;
    wrapped[0].tag = 1, wrapped[one].tag = 2;
    wrong |= wrapped[one - 1].tag + wrapped[1].tag != 3;
    free(wrapped);
    return wrong;
}

// A list that is threaded through a member, and found again from it.
struct hook { struct hook *next; };
struct job { long unread; char cost; struct hook hook; };
static struct job jobs[3] = {{1, 2, {&jobs[2].hook}}, {3, 4, {0}}, {5, 6, {&jobs[1].hook}}};
static int threaded(void) {
    int sum = 0;
    for (struct hook *at = &jobs[one - 1].hook; at; at = at->next)
        sum = 10 * sum + ((struct job *)((char *)at - offsetof(struct job, hook)))->cost;
    return sum != 264;
}

// An index stays in its member, and names and functions in a table follow their records.
static int twice(int x) { return 2 * x; }
static int negated(int x) { return -x; }
struct command { char keys[3]; const char *help; int (*run)(int); char unread; const char *name; };
static const struct command commands[] = {{"ab", "help", twice, 1, "x"}, {"cd", "more", negated, 2, "yz"}};
static int dispatched(void) {
    return commands[one].run(commands[one].keys[one]) != -'d' || commands[one - 1].run(strlen(commands[one].name)) != 4;
}

// The members of a local that no index reaches are kept in values, whatever else writes or reads their bytes.
struct decoder { long bits; int recent[3]; short count; int last; };
__attribute__((noinline)) static int decoded(const struct decoder *from, struct decoder *to, int n) {
    struct decoder state = {0};
    for (int i = 0; i < n; i++) {
        if (i == 2) state = *from;
        if (i == 3) memset(&state.last, 1, 1);
        state.bits += state.recent[i % 3], state.recent[(i + one) % 3] += ++state.count, state.last += 256;
    }
    memcpy(to, &state, offsetof(struct decoder, count));
    return state.count + state.last;
}

int main(void) {
    struct decoder from = {10, {1, 2, 3}, 4, 5}, to;
    int wrong = decoded(&from, &to, 5 * one) != 7 + 769 || to.bits != 27 || to.recent[2] != 10;
    return wrong | overflowing() << 1 | threaded() << 2 | dispatched() << 3;
}
