/* What -fprofile-generate links in: the counting, a model of a branch predictor, and the writing of the profile.

   The compiler gives each function a record with its part of the file as a template, in which \1 stands for the next
   counter and \2 passes over one. At exit the counts in the old file are added, and a new file takes its place. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

struct record {
    const char *template;
    uint64_t *counters;
    const char *path;
};
extern struct record __start_weir_profile[] HIDDEN __attribute__((weak));
extern struct record __stop_weir_profile[] HIDDEN __attribute__((weak));

/* Four guessers race at each branch, and the one that has lately been right most often speaks for all. They go by the
   branch's bias, its last 8 outcomes, its last 24, and the last 12 of all branches. The tables are about as large as a
   processor's, so a sequence that repeats is learnt only up to some thousands of outcomes. */
enum { GUESSERS = 4, TABLE_BITS = 14, BEST_SCORE = 255 };

struct branch {
    uint64_t ways[2], misses;
    uint32_t history;
    uint8_t scores[GUESSERS];
};

static int8_t leanings[GUESSERS][1 << TABLE_BITS];
static uint32_t global_history;

HIDDEN void __weir_profile_branch(struct branch *branch, unsigned key) {
    unsigned holds = key & 1, speaker = 0, wrong = 0;
    uint32_t seen[GUESSERS] = {0, branch->history & 0xff, branch->history & 0xffffff, global_history & 0xfff};
    for (unsigned guesser = 1; guesser < GUESSERS; guesser++)
        if (branch->scores[guesser] > branch->scores[speaker]) speaker = guesser;
    for (unsigned guesser = 0; guesser < GUESSERS; guesser++) {
        uint64_t mixed = ((uint64_t)(key >> 1) << 32 | seen[guesser]) * 0x9e3779b97f4a7c15u;
        int8_t *leaning = &leanings[guesser][mixed >> (64 - TABLE_BITS)];
        unsigned is_wrong = (*leaning >= 0) != holds, score = branch->scores[guesser];
        wrong |= is_wrong << guesser;
        branch->scores[guesser] = is_wrong ? score - (score + 31) / 32 : score + (BEST_SCORE - score + 31) / 32;
        *leaning += holds ? *leaning < 3 : -(*leaning > -4);
    }
    branch->ways[holds]++;
    branch->misses += wrong >> speaker & 1;
    branch->history = branch->history << 1 | holds;
    global_history = global_history << 1 | holds;
}

HIDDEN void __weir_profile_count(uint64_t *counter, unsigned unused) { ++*counter; }

static const char HEAD[] = "version = 1\n", SECTION[] = "\n[[function]]\n";

/* The length of a section up to the end of a line. Four lines name a function, and the fifth is its checksum. */
static size_t through_line(const char *text, int lines) {
    const char *end = text;
    while (lines-- > 0 && *(end = strchrnul(end, '\n'))) end++;
    return end - text;
}

static int compare_to_record(const void *section, const void *record) {
    const char *template = ((const struct record *)record)->template;
    return strncmp(section, template, through_line(template, 4));
}

static int compare_records(const void *left, const void *right) {
    const struct record *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->template, b->template);
}

/* Adds the counts of a section to its record's. Says whether the section is whole. */
static int add_section(const struct record *record, const char *text, const char *end) {
    size_t head = through_line(record->template, 5);
    if (strncmp(text, record->template, head)) return 1; /* The function has changed, so it starts anew. */
    uint64_t *counter = record->counters;
    text += head;
    for (const char *form = record->template + head; *form; form++) {
        if (*form == '\2') {
            counter++;
        } else if (*form == '\1' || (*form >= '0' && *form <= '9')) {
            if (*text < '0' || *text > '9') return 0;
            uint64_t count = strtoull(text, (char **)&text, 10);
            if (*form == '\1') *counter++ += count;
            while (form[1] >= '0' && form[1] <= '9') form++;
        } else if (*text++ != *form) {
            return 0;
        }
    }
    return text == end;
}

/* Adds the sections of the old file that are ours, and copies those of other programs. */
static int merge(const char *old, const struct record *records, size_t count, FILE *out) {
    if (strncmp(old, HEAD, strlen(HEAD))) return 0;
    for (const char *section = old + strlen(HEAD), *end; *section; section = end) {
        if (strncmp(section, SECTION, strlen(SECTION))) return 0;
        end = strstr(section + 1, SECTION);
        if (!end) end = strchr(section, 0);
        const struct record *own = bsearch(section, records, count, sizeof *records, compare_to_record);
        if (!own) fwrite(section, 1, end - section, out);
        else if (!add_section(own, section, end)) return 0;
    }
    return 1;
}

static void print(const struct record *record, FILE *out) {
    const uint64_t *counter = record->counters;
    for (const char *form = record->template; *form; form++) {
        if (*form == '\1') fprintf(out, "%llu", (unsigned long long)*counter++);
        else if (*form == '\2') counter++;
        else putc(*form, out);
    }
}

/* A file that is compiled twice into one program, with other macros, has two records for a function. The first speaks. */
static void print_all(const struct record *records, size_t count, FILE *out) {
    for (size_t nth = 0; nth < count; nth++)
        if (nth == 0 || compare_to_record(records[nth].template, &records[nth - 1])) print(&records[nth], out);
}

/* Makes the folder of a path, and locks it against other runs. */
static int lock_folder(char *path) {
    char *last = strrchr(path, '/');
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0777);
        *slash = '/';
    }
    char kept = last[1];
    last[1] = 0;
    int folder = open(path, O_RDONLY | O_CLOEXEC);
    last[1] = kept;
    if (folder >= 0) flock(folder, LOCK_EX);
    return folder;
}

/* Gives what went wrong, or null. */
static const char *replace(const char *path, const char *draft, const struct record *records, size_t count) {
    char *old = 0;
    size_t room = 0;
    FILE *in = fopen(path, "r");
    if (!in && errno != ENOENT) return strerror(errno);
    ssize_t length = in ? getdelim(&old, &room, 0, in) : -1;
    if (in) fclose(in);
    FILE *out = fopen(draft, "w");
    const char *problem = out ? 0 : strerror(errno);
    if (out) {
        fputs(HEAD, out);
        if (length > 0 && (!old[length - 1] || !merge(old, records, count, out)))
            problem = "it is edited, damaged or of another version; remove it";
        print_all(records, count, out);
        int has_failed = ferror(out);
        if ((fclose(out) || has_failed || (!problem && rename(draft, path))) && !problem) problem = strerror(errno);
        if (problem) unlink(draft);
    }
    free(old);
    return problem;
}

static void save(const struct record *records, size_t count) {
    char *draft;
    if (asprintf(&draft, "%s.%ld", records->path, (long)getpid()) < 0) return;
    int folder = lock_folder(draft);
    const char *problem = replace(records->path, draft, records, count);
    if (problem) fprintf(stderr, "weir: warning: this run is not added to the profile '%s': %s\n", records->path, problem);
    if (folder >= 0) close(folder);
    free(draft);
}

static void save_all(void) {
    struct record *first = __start_weir_profile, *end = __stop_weir_profile, *next;
    qsort(first, end - first, sizeof *first, compare_records);
    for (; first < end; first = next) {
        for (next = first; next < end && !strcmp(next->path, first->path);) next++;
        save(first, next - first);
    }
}

/* A child leaves to its parent what was counted before the fork. */
static void forget_all(void) {
    for (struct record *record = __start_weir_profile; record < __stop_weir_profile; record++) {
        uint64_t *counter = record->counters;
        for (const char *form = record->template; *form; form++)
            if (*form == '\1' || *form == '\2') *counter++ = 0;
    }
}

static void start(void) {
    atexit(save_all);
    pthread_atfork(0, 0, forget_all);
}

HIDDEN void __weir_profile_enter(uint64_t *calls, unsigned unused) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!(*calls)++) pthread_once(&once, start);
}
