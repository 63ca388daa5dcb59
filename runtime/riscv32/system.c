/* What picolibc needs of a system, from the Linux calls that qemu-riscv32 serves. A program may bring its own of each. */
#include <stdio.h>

#define WEAK __attribute__((weak))

enum { READ = 63, WRITE = 64, EXIT = 93 };

long __weir_system_call(long, long, long, long number);

WEAK void _exit(int status) {
    for (;;) __weir_system_call(status, 0, 0, EXIT);
}

/* The status that a shell gives for SIGABRT. */
WEAK void abort(void) { _exit(134); }

static int put(char byte, FILE *stream) {
    return __weir_system_call(stream == stderr ? 2 : 1, (long)&byte, 1, WRITE) == 1 ? (unsigned char)byte : _FDEV_ERR;
}

static int get(FILE *stream) {
    unsigned char byte;
    return __weir_system_call(0, (long)&byte, 1, READ) == 1 ? byte : _FDEV_EOF;
}

static FILE console = FDEV_SETUP_STREAM(put, get, NULL, _FDEV_SETUP_RW);
static FILE errors = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
WEAK FILE *const stdin = &console, *const stdout = &console, *const stderr = &errors;
