// The input of the stage benchmarks: a calculator with a scanner, a symbol table, a compiler and a stack machine.
// It has what real programs have: system headers, macros, records, switches, gotos, loops and small static functions.
#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPERATORS(X) \
    X(OR, '|', 1, a | b) X(XOR, '^', 2, a ^ b) X(AND, '&', 3, a & b) X(LESS, '<', 4, a < b) X(MORE, '>', 4, a > b) \
    X(ADD, '+', 5, a + b) X(SUB, '-', 5, a - b) X(MUL, '*', 6, a * b) X(DIV, '/', 6, b ? a / b : 0) \
    X(REM, '%', 6, b ? a % b : 0)

#define AS_NAME(name, sign, level, value) name,
enum opcode { OPERATORS(AS_NAME) PUSH, GET, SET, DROP, JUMP, UNLESS, PRINT, STOP };
enum { END, NUMBER = 256, NAME, SLOTS = 64, ROOM = 512 };

struct instruction { unsigned opcode : 8; unsigned operand : 24; };
struct symbol { const char *name; size_t length; uint64_t value; };
struct token { int kind; const char *start; size_t length; uint64_t value; };

struct machine {
    const char *next;
    struct token token;
    struct symbol symbols[SLOTS];
    struct instruction code[ROOM];
    unsigned used;
};

static _Noreturn void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    exit(1);
}

static struct token scan(const char *at) {
    struct token token = {0};
again:
    token.start = at;
    if (isspace((unsigned char)*at)) {
        at++;
        goto again;
    }
    if (*at == '#') {
        at += strcspn(at, "\n");
        goto again;
    }
    if (*at >= '0' && *at <= '9') {
        for (token.kind = NUMBER; *at >= '0' && *at <= '9'; at++) token.value = token.value * 10 + (*at - '0');
    } else if (isalpha((unsigned char)*at)) {
        for (token.kind = NAME; isalnum((unsigned char)*at) || *at == '_'; at++) token.value = token.value * 33 ^ *at;
    } else if (*at) {
        token.kind = *at++;
    }
    token.length = at - token.start;
    return token;
}

static struct token take(struct machine *machine) {
    struct token taken = machine->token;
    machine->token = scan(machine->next);
    machine->next = machine->token.start + machine->token.length;
    return taken;
}

static int eat(struct machine *machine, int kind) { return machine->token.kind == kind && (take(machine), 1); }

static void expect(struct machine *machine, int kind) {
    if (!eat(machine, kind)) fail("expected '%c' before '%.10s'\n", kind, machine->token.start);
}

static unsigned slot_of(struct machine *machine, struct token name) {
    for (unsigned tries = 0; tries < SLOTS; tries++) {
        unsigned slot = (name.value + tries) % SLOTS;
        struct symbol *symbol = &machine->symbols[slot];
        if (!symbol->name) *symbol = (struct symbol){.name = name.start, .length = name.length};
        if (symbol->length == name.length && !memcmp(symbol->name, name.start, name.length)) return slot;
    }
    fail("more than %d names\n", SLOTS);
}

static unsigned emit(struct machine *machine, enum opcode opcode, uint64_t operand) {
    if (machine->used == ROOM || operand >> 24) fail("the program or a number in it is too large\n");
    machine->code[machine->used] = (struct instruction){opcode, operand};
    return machine->used++;
}

static int level_of(int kind, enum opcode *opcode) {
    switch (kind) {
#define AS_LEVEL(name, sign, level, value) case sign: *opcode = name; return level;
        OPERATORS(AS_LEVEL)
    }
    return 0;
}

static void expression(struct machine *machine, int weakest) {
    struct token first = take(machine);
    if (first.kind == NUMBER) {
        emit(machine, PUSH, first.value);
    } else if (first.kind == NAME) {
        int assigns = eat(machine, '=');
        if (assigns) expression(machine, 1);
        emit(machine, assigns ? SET : GET, slot_of(machine, first));
    } else if (first.kind == '(') {
        expression(machine, 1);
        expect(machine, ')');
    } else {
        fail("expected a value before '%.10s'\n", first.start);
    }
    enum opcode opcode;
    for (int level; (level = level_of(machine->token.kind, &opcode)) >= weakest; emit(machine, opcode, 0)) {
        take(machine);
        expression(machine, level + 1);
    }
}

// `! value;` prints, `? value { ... }` is a conditional and `@ value { ... }` a loop.
static void statement(struct machine *machine) {
    unsigned start = machine->used;
    int prints = eat(machine, '!'), repeats = !prints && eat(machine, '@');
    int guards = repeats || (!prints && eat(machine, '?'));
    expression(machine, 1);
    unsigned test = emit(machine, guards ? UNLESS : prints ? PRINT : DROP, 0);
    expect(machine, guards ? '{' : ';');
    if (!guards) return;
    while (!eat(machine, '}')) statement(machine);
    if (repeats) emit(machine, JUMP, start);
    machine->code[test].operand = machine->used;
}

static void execute(struct machine *machine) {
    uint64_t stack[ROOM], *top = stack, a, b;
    for (const struct instruction *at = machine->code;;) {
        struct instruction now = *at++;
        switch (now.opcode) {
#define AS_STEP(name, sign, level, value) case name: b = *--top, a = top[-1], top[-1] = value; break;
            OPERATORS(AS_STEP)
        case PUSH: *top++ = now.operand; break;
        case GET: *top++ = machine->symbols[now.operand].value; break;
        case SET: machine->symbols[now.operand].value = top[-1]; break;
        case PRINT: printf("%llu\n", (unsigned long long)top[-1]); // Falls through.
        case DROP: top--; break;
        case UNLESS: if (*--top) break; // Falls through.
        case JUMP: at = machine->code + now.operand; break;
        default: return;
        }
    }
}

int main(int count, char **arguments) {
    static struct machine machine;
    machine.next = count > 1 ? arguments[1] : "n = 27; @ n > 1 { ? n & 1 { n = 6 * n + 2; } n = n / 2; i = i + 1; } !i;";
    for (take(&machine); machine.token.kind != END;) statement(&machine);
    emit(&machine, STOP, 0);
    execute(&machine);
    return 0;
}
