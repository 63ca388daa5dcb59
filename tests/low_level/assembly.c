// Inline assembly on the machines with wide registers. A failure gives its line.
#define CHECK(holds) do { if (!(holds)) return __LINE__; } while (0)
#define KEPT __attribute__((noinline)) static

#if defined __x86_64__
#define ADD(to, from) "add " from ", " to "\n"
#define MOVE(to, from) "mov " from ", " to "\n"
#define LOAD MOVE
#define STORE(from, to) MOVE(to, from)
#define IF_ZERO(value, label) "test " value ", " value "; jz " label "\n"
#define WORD ".quad"
#define NAMED "r10"
#define KEPT_REGISTERS "rbx", "r12", "r13", "r14", "r15"
#define SPOIL "xor %%ebx, %%ebx; xor %%r12d, %%r12d; xor %%r13d, %%r13d; xor %%r14d, %%r14d; xor %%r15d, %%r15d"
#elif defined __aarch64__
#define ADD(to, from) "add " to ", " to ", " from "\n"
#define MOVE(to, from) "mov " to ", " from "\n"
#define LOAD(to, from) "ldr " to ", " from "\n"
#define STORE(from, to) "str " from ", " to "\n"
#define IF_ZERO(value, label) "cbz " value ", " label "\n"
#define WORD ".quad"
#define NAMED "x9"
#define KEPT_REGISTERS "x19", "x20", "x30", "x0"
#define SPOIL "mov x19, 0; mov x20, 0; mov x30, 0; mov x0, 0"
#else
#define ADD(to, from) "add " to ", " to ", " from "\n"
#define MOVE(to, from) "mv " to ", " from "\n"
#define IF_ZERO(value, label) "beqz " value ", " label "\n"
#define NAMED "t2"
#define KEPT_REGISTERS "s1", "s2", "ra", "a0"
#define SPOIL "li s1, 0; li s2, 0; li ra, 0; li a0, 0"
#if __riscv_xlen == 64
#define LOAD(to, from) "ld " to ", " from "\n"
#define STORE(from, to) "sd " from ", " to "\n"
#define WORD ".quad"
#else
#define LOAD(to, from) "lw " to ", " from "\n"
#define STORE(from, to) "sw " from ", " to "\n"
#define WORD ".word"
#endif
#endif

__asm__(".pushsection .data\n.balign 8\n.globl outside\noutside: " WORD " 77\n.popsection");
extern long outside, listed[];
static long hidden[2] = {5, 6};

KEPT long shared(long a, long b) {
    long first, second, table[3] = {a, b, 0};
    __asm__(ADD("%0", "%2") ADD("%1", "%0") : "+&r"(a), "+&r"(b) : "r"(b));
    __asm__(MOVE("%[to]", "%1") ADD("%[to]", "%2") : [to] "=&r"(first) : "r"(a), "r"(b));
    __asm__(ADD("%0", "%2") : "=r"(second) : "0"(first), "r"(first));
    __asm__(LOAD("%1", "%2") STORE("%1", "%0") : "=m"(table[2]), "=&r"(a) : "m"(table[1]));
    return second * 100 + first + table[2] * 10000;
}

KEPT long named(long value) {
    register long held __asm__(NAMED) = value;
    long copy;
#ifdef __x86_64__
    __asm__(MOVE("%0", "%%" NAMED) : "=r"(copy) : "r"(held));
#else
    __asm__(MOVE("%0", NAMED) : "=r"(copy) : "r"(held));
#endif
    __asm__ volatile(SPOIL ::: KEPT_REGISTERS, "cc");
    return copy + value;
}

KEPT long jumps(long a, long b) {
    __asm__ goto(ADD("%0", "%0") IF_ZERO("%0", "%l[first]") IF_ZERO("%1", "%l4") : "+r"(a) : "r"(b) : "cc" : first, second);
    return a;
first:
    return -1;
second:
    return -a;
}

KEPT int own(unsigned value, double real) {
#if defined __x86_64__
    unsigned low, high, leaf = 0, words[3];
    unsigned short control;
    _Bool is_carried;
    __asm__("mull %3" : "=a"(low), "=d"(high) : "a"(value), "rm"(0x80000000u) : "cc");
    CHECK(low == 0x80000000 && high == 0x91a);
    __asm__ volatile("cpuid" : "+a"(leaf), "=b"(words[0]), "=c"(words[1]), "=d"(words[2]) : "2"(0));
    __asm__ volatile("fnstcw %0" : "=m"(control));
    CHECK(leaf > 0 && words[0] > 0x20202020 && control == 0x37f);
    __asm__("xchg %b0, %h0; {shll %1, %k0|shl %k0, %1}" : "+Q"(value) : "Ic"(4));
    __asm__("add%z0 %2, %0" : "+r"(value), "=@ccc"(is_carried) : "ir"(-1));
    __asm__("addsd %0, %0" : "+x"(real));
    CHECK(value == 0x3511f && is_carried && real == 3);
#elif defined __aarch64__
    _Bool is_equal;
    __asm__("add %w0, %w0, %2; orr %w0, %w0, %w3; cmp %w0, %w0" : "+r"(value), "=@cceq"(is_equal) : "I"(3), "rZ"(0));
    __asm__("ldar %w0, %1" : "=r"(value) : "Q"(value));
    __asm__("fadd %d0, %d1, %d1" : "=w"(real) : "w"(real));
    CHECK(value == 0x1238 && is_equal && real == 3);
#else
    unsigned old;
    __asm__("add%i1 %0, %0, %1; or %0, %0, %z2" : "+r"(value) : "rI"(3), "rJ"(0));
    __asm__("amoadd.w %0, %2, %1" : "=r"(old), "+A"(value) : "r"(2));
    CHECK(old == 0x1238 && value == 0x123a);
    __asm__("slt %0, %1, zero" : "=r"(old) : "r"(value << 19));
    CHECK(old == 1);
#ifdef __riscv_flen
    __asm__("fadd.d %0, %1, %1" : "=f"(real) : "f"(real));
    CHECK(real == 3);
#endif
#endif
    return 0;
}

// A tied input keeps its type, and one alternative serves all operands.
KEPT int tied(long wide, double real) {
    long copy;
    __asm__(MOVE("%0", "%1") : "=m,r"(copy) : "i,r"(wide));
    CHECK(copy == wide);
#if defined __x86_64__
    int high, counted = 3;
    float narrow;
    __asm__("shr $32, %1" : "=r"(high) : "0"(wide << 32));
    __asm__("cvtsd2ss %1, %0" : "=x"(narrow) : "0"(real));
    __asm__("movslq %1, %0" : "=r"(copy) : "0"(-high));
    __asm__("add%z0 $1, %0" : "+m"(counted));
    CHECK(high == wide && narrow == 1.5f && copy == -wide && counted == 4);
    __asm__("shr $52, %0" : "=r"(copy) : "0"(real));
    CHECK(copy == 0x3ff);
    __asm__ volatile("mov $5, %%eax" ::: "rax");
    __asm__ volatile("" : "=a"(copy));
    CHECK(copy == 5);
#elif defined __aarch64__
    int high;
    __asm__("lsr %x0, %x1, 32" : "=r"(high) : "0"(wide << 32));
    CHECK(high == wide);
#else
    unsigned char high;
    __asm__("srli %0, %1, 8" : "=r"(high) : "0"(wide << 8));
    CHECK(high == wide);
#endif
    return 0;
}

// Locals in memory leave the registers to the statement.
KEPT long crowded(long a) {
    long sum = 3 * a + 3;
#ifdef __x86_64__
    long pair[2] = {a, a + 1}, third = a + 2;
    __asm__("mov %1, %%rax; add %H1, %%rax; add %2, %%rax; mov %%rax, %0" : "=m"(sum) : "m"(pair), "m"(third)
            : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", KEPT_REGISTERS);
#endif
    return sum;
}

int main(void) {
    __asm__(".pushsection .data\n.balign 8\n.globl listed\nlisted:\n.Lplace%=: " WORD " %c0, %c1\n.popsection" ::"i"(-9), "i"(&hidden[1]));
    __asm__("nop");
    CHECK(outside == 77 && listed[0] == -9 && *(long *)listed[1] == 6);
    CHECK(shared(1, 2) == 21608 && named(21) == 42 && crowded(10) == 33);
    CHECK(jumps(0, 1) == -1 && jumps(2, 0) == -4 && jumps(2, 1) == 4);
    return tied(5, 1.5) ?: own(0x1235, 1.5);
}
