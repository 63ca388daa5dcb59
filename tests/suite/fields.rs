//! The layout of records that never leave the module: what `weir explain` says of chosen programs, and random lists, trees,
//! pools and tables against gcc. `WEIR_SEEDS=FIRST..LAST` tries other seeds.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::Value;

use crate::harness::{WEIR, check, folder_with};

/// What `weir explain --json` says of each table and allocation: `OLD>NEW`, or the reason.
fn outcomes(source: &str, flags: &str) -> Vec<String> {
    let folder = folder_with("p.c", source);
    let json: Value =
        serde_json::from_str(&check(folder.path(), WEIR, &format!("explain --json -w p.c {flags}"), &[])).unwrap();
    let outcome = |it: &Value| {
        it["reason"].as_str().map_or_else(|| format!("{}>{}", it["old_bytes"], it["new_bytes"]), str::to_owned)
    };
    json["records"].as_array().unwrap().iter().map(outcome).collect()
}

const TABLE: &str = "#include <string.h>
    struct r { char a; int unread; short b; };
    static struct r table[8] ATTRIBUTE;
    void show(void *), (*hook)(struct r *);
    struct r *shared;
    static void take(struct r *p) { p->a += p->b; }
    static int sum(struct r r) { return r.a; }
    long f(int i, unsigned long n) { table[i].unread = i, table[i].b = 2; take(table + i); USE; return table[n].a + table[n].b; }";

#[test]
fn each_use_that_shows_the_layout_keeps_it() {
    let with = |attribute, code| TABLE.replace("ATTRIBUTE", attribute).replace("USE", code);
    for code in [
        "",
        "table[i].unread += 3",
        "memset(table, 0, sizeof table)",
        "memmove(table, table + 1, i * sizeof *table)",
        "table[i] = table[n]",
        "if (table + i < table + n) return table + n - &table[i]",
        "*(short *)((char *)&table[i] + 8) = 1",
    ] {
        assert_eq!(outcomes(&with("", code), ""), ["12>4"], "{code}");
    }
    for (attribute, code, reason) in [
        ("", "show(table)", "not in view"),
        ("", "shared = table", "not static"),
        ("", "hook = take", "address is taken"),
        ("", "n = (long)&table[i]", "becomes an integer"),
        ("", "take((struct r *)n)", "made from an integer"),
        ("", "i = *(volatile char *)&table[1].a", "volatile"),
        ("", "n = sum(table[i])", "by value"),
        ("", "n = ((char *)table)[i]", "no whole record"),
        ("", "n = (char *)&table[i] - (char *)table", "integer|no whole record"),
        ("", "((struct r *)((char *)table + n * 12))->b = 1", "no whole record"),
        ("", "memset(table, 0, n * sizeof *table)", "is smaller"),
        ("", "n = table[1].unread + table[2].a + *(long *)&table[i]", "aligned|is smaller"),
        ("", "__asm__ volatile(\"\" : : \"r\"(table) : \"memory\")", "assembly"),
        ("__attribute__((used))", "", "used"),
        ("__attribute__((section(\"own\")))", "", "section"),
        ("__attribute__((aligned(64)))", "", "alignment"),
    ] {
        let found = outcomes(&with(attribute, code), "");
        assert!(reason.split('|').any(|it| found[0].contains(it)), "{attribute}{code}: {found:?}");
    }
    assert_eq!(outcomes(&with("", ""), "-fno-rule=shrink_records"), ["the rule is off"]);
    let named = with("", "__asm__ volatile(\"sts table+1, r1\")");
    assert_eq!(outcomes(&named, "--target=avr"), ["assembly names a symbol"]);
}

#[test]
fn room_for_more_records_may_be_a_long_last_member() {
    for room in [
        "calloc(2 + n / sizeof *p, sizeof *p)",
        "malloc(n * sizeof *p)",
        "malloc(sizeof *p + n)",
        "malloc(8 * sizeof *p)",
    ] {
        let source = format!(
            "#include <stdlib.h>\nstruct text {{ long unread[3]; int length; char bytes[4]; }};\nvolatile int n = 100;\n\
             int main(void) {{ struct text *p = {room}; p->length = n; char *after = calloc(1, 200); \
             for (int i = 0; i < n; i++) p->bytes[i] = i; \
             for (int i = 0; i < n; i++) if (((volatile char *)after)[i]) return 1; \
             return p->bytes[p->length - 1] != 99; }}"
        );
        check(folder_with("a.c", &source).path(), WEIR, "run -fverify a.c", &[]);
    }
}

#[test]
fn the_heap_is_known_only_as_the_c_library_has_it() {
    let source = "#include <stdlib.h>
        struct link { char kind; long stamp; int weight; struct link *next; };
        static void *must(size_t n) { void *p = malloc(n); if (!p) abort(); return p; }
        int f(int n) {
            struct link *head = 0, *at;
            while (n--) at = must(sizeof *at), *at = (struct link){n, n, n, head}, head = at;
            for (; head; head = at) n += head->kind * head->weight, at = head->next, free(head);
            return n;
        }";
    assert_eq!(outcomes(source, ""), ["32>16"]);
    assert_eq!(outcomes(source, "--target=avr"), ["9>5"]);
    assert!(outcomes(source, "-fno-builtin").is_empty() && outcomes(source, "-O0").is_empty());
}

struct Member {
    name: String,
    /// The length of an array, or 0.
    length: usize,
    is_read: bool,
}

/// A program that leaves a checksum of the members that it reads in `sum`.
fn program(random: &mut Rng) -> String {
    let (mut declarations, mut members) =
        (vec!["struct r *left;".to_owned(), "struct r *right;".to_owned()], Vec::new());
    for index in 0..random.usize(2..8) {
        let (name, ty) =
            (format!("m{index}"), ["uint8_t", "int8_t", "uint16_t", "uint32_t", "uint64_t"][random.usize(..5)]);
        let length = if random.u8(..5) == 0 { random.usize(2..4) } else { 0 };
        declarations.push(match (length, random.u8(..8)) {
            (0, 0) => format!("unsigned {name} : {};", random.u8(1..12)),
            (0, 1) => format!("union {{ {ty} {name}; uint16_t other{index}; }};"),
            (0, 2) => format!("struct {{ char pad{index}; {ty} {name}; }};"),
            (0, _) => format!("{ty} {name};"),
            _ => format!("{ty} {name}[{length}];"),
        });
        members.push(Member { name, length, is_read: index == 0 || random.bool() });
    }
    random.shuffle(&mut declarations);
    let (mut fill, mut read, mut initial) = (String::new(), String::new(), String::new());
    for Member { name, length, is_read } in &members {
        let (each, place) = match length {
            0 => (String::new(), format!("p->{name}")),
            _ => (format!("for (int j = 0; j < {length}; j++) "), format!("p->{name}[j]")),
        };
        _ = writeln!(fill, "{each}{place} = roll(); {each}{place} += 3;");
        _ = write!(initial, ".{name}{} = {}, ", if *length > 0 { "[1]" } else { "" }, random.u8(..2));
        if *is_read {
            _ = writeln!(read, "{each}mix({place});");
        }
    }
    let (packed, barrier) = (
        ["", "", "", "__attribute__((packed))"][random.usize(..4)],
        ["", "__attribute__((noinline))"][random.usize(..2)],
    );
    let mut text = format!(
        "#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>
        struct {packed} r {{ {} }};
        static uint32_t sum, state = {};
        volatile uint8_t six = 6;
        static uint8_t roll(void) {{ state = state * 69069 + 1; return state >> 24; }}
        static void mix(uint32_t value) {{ sum = sum * 31 + value; }}
        static void *must(size_t n) {{ void *p = malloc(n); if (!p) abort(); return p; }}
        {barrier} static struct r *fill(struct r *p) {{ {fill} p->left = p->right = 0; return p; }}
        {barrier} static void read(const struct r *p) {{ {read} }}
        static void insert(struct r **at, struct r *p) {{ while (*at) at = roll() & 1 ? &(*at)->left : &(*at)->right; *at = p; }}
        static void walk(struct r *p) {{ if (p) walk(p->left), read(p), walk(p->right); }}
        static struct r table[6] = {{ {{ {initial} .left = &table[2] }}, [2] = {{ {initial} .left = table + 5 }} }};
        static struct r *first = &table[0], *head, **tail = &head;
        static void work(int n) {{ struct r *p, *q, *root = 0, local;\n",
        declarations.join(" "),
        random.u16(..)
    );
    let steps = [
        "for (p = first, n = 4; p && n--; p = p->left) read(p); n = six;",
        "for (p = table; p < table + n; p++) fill(p); for (int i = 0; i < n; i++) read(&table[n - 1 - i]);",
        "root = 0; for (int i = 0; i < n; i++) insert(&root, fill(&table[i])); walk(root);",
        "root = 0; for (int i = 0; i < n; i++) p = fill(must(sizeof *p)), p->right = root, root = p;
         for (p = root; p; p = q) read(p), q = p->right, free(p);",
        "p = calloc(n, sizeof *p); read(p + 1); root = 0; for (q = p + n; q != p;) insert(&root, fill(--q)); walk(root); free(p);",
        "p = malloc(2 * sizeof *p); fill(p + 1); p = realloc(p, n * sizeof *p); fill(p + n - 1); read(p + 1); read(p + 5); free(p);",
        "local = *fill(table + roll() % 6); table[roll() % 6] = local; read(&local); read(table + 3);",
        "memmove(table + 1, table, 4 * sizeof *table); read(table + 4);",
        "memset(table + 2, 0, (uint8_t)(n - 4) * sizeof *table); read(table + 3); read(table + 4);",
        "p = table + roll() % 6; q = &table[roll() % 6]; mix(p - q); mix(p < q); mix(p == q);",
        "read(fill((struct r *)((char *)&table[n - 2].right - __builtin_offsetof(struct r, right))));",
        "for (struct r **at = &first; *at && --n; at = &(*at)->left) { read(*at); if (n == 3) *at = (*at)->left; if (!*at) break; }
         n = six;",
        "for (int i = 0; i < n; i++) p = fill(must(sizeof *p)), *tail = p, tail = &p->right;
         while (head) read(p = head), head = p->right, free(p);
         tail = &head;",
        "memcpy(&local, table + n - 1, sizeof local); read(&local);",
    ];
    let obstacles = [
        "read((struct r *)((uintptr_t)(table + 1) + sizeof local));",
        "for (unsigned i = 0; i < sizeof local; i++) ((char *)&local)[i] = ((char *)table)[i]; read(&local);",
        "memset(table + 1, 0, sizeof local + sizeof local / 2 * (n - 6)); read(table + 1);",
        "table[0].left = table + 1; memcpy(&p, (char *)table + __builtin_offsetof(struct r, left), sizeof p); read(p);",
        "mix(((char *)&table[n] - (char *)table) / sizeof local);",
    ];
    for _ in 0..random.usize(2..6) {
        let choice = if random.u8(..24) == 0 { &obstacles[..] } else { &steps };
        _ = writeln!(text, "{}", choice[random.usize(..choice.len())]);
    }
    text + "}\n#ifdef EXPECTED\nint main(void) { work(six); return sum != EXPECTED; }\n#else\n#include <stdio.h>
        int main(void) { work(six); printf(\"%uu\", sum); }\n#endif\n"
}

#[test]
fn random_programs_agree_with_gcc() {
    let std::ops::Range { start: first, end: last } = crate::harness::seeds(0..15);
    let mut shrunk = 0;
    for seed in first..last {
        let source = program(&mut Rng::with_seed(seed));
        let (name, flags) =
            (format!("seed{seed}.c"), ["-O2", "-Os --target=avr", "-O2 --target=riscv32"][seed as usize % 3]);
        let folder = folder_with(&name, &source);
        check(folder.path(), "gcc", &format!("-w {name} -o peer"), &[]);
        let expected = check(folder.path(), folder.path().join("peer").to_str().unwrap(), "", &[]);
        check(folder.path(), WEIR, &format!("run -w -fverify {flags} -DEXPECTED={expected} {name}"), &[]);
        shrunk += u64::from(outcomes(&source, flags).iter().any(|it| it.contains('>')));
    }
    assert!(shrunk * 2 > last - first, "only {shrunk} programs were changed");
}
