//! Vector code: seeded random loops against their own scalar form, and the loops of `tests/vectors`.

use std::fmt::Write;

use weir::stage::{Stage, View};
use weir_graph::{Function, NodeId};

use crate::harness::{WEIR, check, folder_with, observe, repository, seeds};

const INTEGERS: [&str; 8] = ["int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t"];
const CONSTANTS: [&str; 16] =
    ["0", "1", "2", "3", "7", "10", "77", "127", "-128", "255", "256", "32767", "-32768", "65535", "100000", "-3"];
const LOOPS_IN_A_PROGRAM: usize = 24;

/// The machines, with what the host needs to run them.
fn machines() -> Vec<&'static str> {
    let mut machines = vec!["--target=x86_64", "--target=aarch64"];
    #[cfg(target_arch = "x86_64")]
    {
        machines.extend(is_x86_feature_detected!("sse4.2").then_some("-march=x86-64-v2"));
        machines.extend(is_x86_feature_detected!("avx2").then_some("-march=x86-64-v3"));
    }
    machines
}

/// Writes loops over the arrays `d`, `e`, `a` and `b`. With `-fwrapv`, none has undefined behaviour.
struct Generator {
    state: u64,
    /// How each of those is indexed in the present loop, and whether its values are floating.
    elements: Vec<(String, bool)>,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    fn element(&mut self, is_float: bool) -> Option<String> {
        let fitting: Vec<String> = self.elements.iter().filter(|it| it.1 == is_float).map(|it| it.0.clone()).collect();
        (!fitting.is_empty()).then(|| fitting[self.below(fitting.len())].clone())
    }

    fn condition(&mut self, depth: u32) -> String {
        let relation = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match self.below(8) {
            0 if depth > 0 => {
                format!("({} {} {})", self.condition(depth - 1), self.pick(&["&&", "||", "&"]), self.condition(0))
            }
            1 | 2 if self.element(true).is_some() => format!("({} {relation} {})", self.float(depth), self.float(0)),
            _ => format!("({} {relation} {})", self.integer(depth), self.integer(0)),
        }
    }

    fn integer(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.below(12) {
                0 | 1 => format!("({})", self.pick(&CONSTANTS)),
                2 => self.pick(&["k", "(uint8_t)k", "(int16_t)k", "i", "(int)i"]).into(),
                _ => self.element(false).unwrap_or_else(|| "k".into()),
            };
        }
        let (first, second) = (self.below(depth as usize) as u32, self.below(depth as usize) as u32);
        let (x, y) = (self.integer(first), self.integer(second));
        let limits = [
            ("0", "255"),
            ("-128", "127"),
            ("-32768", "32767"),
            ("0", "65535"),
            ("16", "235"),
            ("0", "256"),
            ("-2147483648L", "2147483647L"),
            ("0", "4294967295L"),
        ];
        let ((low, high), count) =
            (limits[self.below(limits.len())], self.pick(&["1", "2", "4", "7", "8", "15", "16", "24", "31"]));
        match self.below(26) {
            0..=5 => format!("({x} {} {y})", self.pick(&["+", "+", "-", "-", "*", "&", "|", "^"])),
            6 | 7 => format!("({x} >> {count})"),
            8 => format!("((uint32_t){x} << {count})"),
            9 | 10 => format!("(({}){x})", self.pick(&INTEGERS)),
            11 => format!("({x} {} {y} ? {x} : {y})", self.pick(&["<", ">", "<=", ">="])),
            12 => format!("({x} < {low} ? {low} : {x} > {high} ? {high} : {x})"),
            13 => {
                let sum = format!("({}{x} {} {y})", self.pick(&["", "(long)"]), self.pick(&["+", "-"]));
                format!("({sum} >= {high} ? {high} : {sum} < {low} ? {low} : {sum})")
            }
            14 => format!("({x} > {y} ? {x} - {y} : {})", self.pick(&["0", &format!("{y} - {x}")])),
            15 => format!("({x} < 0 ? -{x} : {x})"),
            16 => format!("(({x} + {y} + {}) >> 1)", self.below(2)),
            17 => format!(
                "({x} {} {})",
                self.pick(&["/", "/", "%"]),
                self.pick(&["2", "3", "7", "9", "10", "255", "1000"])
            ),
            18 => format!("((({}){x} * {y}) >> {count})", self.pick(&["int32_t", "uint32_t", "int64_t", "uint64_t"])),
            19 => format!("((int32_t)(((int64_t){x} * {y}) >> 32))"),
            20 | 21 => format!("({} ? {x} : {y})", self.condition(depth - 1)),
            22 => self.condition(depth - 1),
            23 => format!("((uint32_t){x} {} ({} & 31))", self.pick(&["<<", ">>"]), self.pick(&["k", &y])),
            24 if self.element(true).is_some() => {
                format!("({}BOUNDED({}))))", self.pick(&["(int)((", "(uint32_t)(130000 * fabs("]), self.float(0))
            }
            _ => format!(
                "({}({x}))",
                self.pick(&["~", "-", "!", "__builtin_popcount", "__builtin_bswap32", "__builtin_bswap16"])
            ),
        }
    }

    fn float(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match (self.below(8), self.element(true)) {
                (0, _) => self.pick(&["0.0f", "0.5f", "3.0", "x", "x"]).into(),
                (1, _) | (_, None) => format!("(({}){})", self.pick(&["float", "double"]), self.integer(0)),
                (_, Some(element)) => element,
            };
        }
        let (x, y) = (self.float(depth - 1), self.float(0));
        match self.below(11) {
            0..=3 => format!("({x} {} {y})", self.pick(&["+", "-", "*"])),
            4 => format!("({x} / (__builtin_fabs({y}) + 1))"),
            5 => format!("({x} {} {y} ? {x} : {y})", self.pick(&["<", ">", "<="])),
            6 => format!("({} ? {x} : -{y})", self.condition(depth - 1)),
            7 => format!("((float){})", self.integer(depth - 1)),
            8 => format!("{}({x})", self.pick(&["floorf", "ceil", "truncf", "roundf", "round"])),
            9 => format!("(sqrt({x} * {x}) + {}({x}, {y}))", self.pick(&["fminf", "fmax", "copysign"])),
            _ => format!("((float){x})"),
        }
    }

    fn value(&mut self, ty: &str) -> String {
        let depth = self.below(4) as u32;
        if is_float(ty) { self.float(depth) } else { self.integer(depth) }
    }

    /// The arguments of `LOOP`: the types of the arrays and of the result, and the statement.
    fn one_loop(&mut self) -> String {
        let (usual, has_floats) = (self.pick(&INTEGERS[..7]), self.below(4) == 0);
        let types = [(); 4].map(|()| match self.below(6) {
            0 => self.pick(&INTEGERS),
            1..=4 if has_floats => self.pick(&["float", "float", "double"]),
            _ => usual,
        });
        let counter = self.pick(&["int", "int", "unsigned", "size_t", "long"]);
        let head = match self.below(10) {
            0 => "for (int i = n - 1; i >= 0; i--)".to_owned(),
            1 => format!("for ({counter} i = 1; i <= n; i++)"),
            2 => format!("for ({counter} i = 0; i != n; i++)"),
            3 => format!("for (int i = 0; i < {}; i++)", self.pick(&["12", "16", "24", "40", "64", "67"])),
            4 => format!("for ({counter} i = k & 3; i < n; i++)"),
            _ => format!("for ({counter} i = 0; i < n; i++)"),
        };
        self.elements.clear();
        for (name, ty) in [("a", types[2]), ("a", types[2]), ("b", types[3]), ("d", types[0])] {
            let members = 2 + self.below(3);
            let index = match self.below(16) {
                0 | 1 => format!("i + {}", 1 + self.below(20)),
                2 => "200 - i".to_owned(),
                3 => format!("{members} * i + {}", self.below(members)),
                4 => "5".to_owned(),
                _ => "i".to_owned(),
            };
            if name != "d" || self.below(3) == 0 {
                self.elements.push((format!("{name}[{index}]"), is_float(ty)));
            }
        }
        let (result, term) = (self.pick(&INTEGERS), self.value("int"));
        let statement = |this: &mut Generator| match this.below(28) {
            0..=2 => format!("r {}= {term};", this.pick(&["+", "+", "+", "-"])),
            3 => format!("r {}= {term};", this.pick(&["^", "|", "&", "*"])),
            4 => format!("{{ {result} t = {term}; if (t {} r) r = t; }}", this.pick(&["<", ">", ">="])),
            5 => format!(
                "if {} r {};",
                this.condition(1),
                this.pick(&["++", "= 1", "= 0", "= i", &format!("+= {term}")])
            ),
            6 => format!("r += {} * {};", this.integer(0), this.integer(0)),
            7 => format!("if {} d[i] = {};", this.condition(1), this.value(types[0])),
            8 => format!(
                "if {} d[i] = {}; else d[i] = {};",
                this.condition(1),
                this.value(types[0]),
                this.value(types[0])
            ),
            9 => {
                let members = 2 + this.below(3);
                (0..members).map(|it| format!("e[{members} * i + {it}] = {};", this.value(types[1]))).collect()
            }
            11 => {
                let (members, value) =
                    (this.pick(&["2", "3", "4", "6"]), this.value(types[0]).replace("[i]", "[m * i + c]"));
                let value = value.replace("(3)", "(c * 50)").replace("(7)", "(k + c)");
                format!("{{ const int m = {members}; for (int c = 0; c < m; c++) d[m * i + c] = {value}; }}")
            }
            12 if !is_float(types[1]) => format!("e[7] {}= {term};", this.pick(&["+", "^"])),
            16..=18 => {
                let (index, counter) = (
                    this.pick(&["[i + j]", "[i + j * (k & 15)]", "[j]", "[i + 40 - j]"]),
                    this.pick(&["int", "unsigned", "long"]),
                );
                let term = this
                    .value(types[0])
                    .replace("a[i]", &format!("a{index}"))
                    .replace("(3)", "j")
                    .replace("b[i]", "b[j]");
                let (head, update) =
                    (format!("for ({counter} j = 0; j < (k & 7); j++)"), this.pick(&["+=", "-=", "*="]));
                match this.below(3) {
                    0 => format!("{head} d[i] {update} {term};"),
                    _ => format!(
                        "{{ {} t = {}; {head} t {update} {term} + t; d[i] = t; }}",
                        types[0],
                        this.value(types[0])
                    ),
                }
            }
            13 => format!("d[i] = r - {term}; r = {};", this.integer(1)),
            14 => format!("d[i] = r + {term}; r += k;"),
            15 => format!(
                "d[i] = ({} * 300 + {} * {} - {} * (int8_t)k) >> 9;",
                this.integer(0),
                this.integer(0),
                this.integer(0),
                this.integer(0)
            ),
            10 => format!("e[{}] = {};", this.pick(&["i", "i + 3", "i + 9", "150 - i"]), this.value(types[1])),
            _ => format!("d[i] = {};", this.value(types[0])),
        };
        let body: String = (0..1 + self.below(5) / 3).map(|_| statement(self)).collect();
        format!("{}, {result}, {head} {{ {body} }}", types.join(", "))
    }
}

fn is_float(ty: &str) -> bool {
    matches!(ty, "float" | "double")
}

fn program(seed: u64) -> String {
    let (mut generator, mut text) = (Generator { state: seed, elements: Vec::new() }, String::new());
    for number in 0..LOOPS_IN_A_PROGRAM {
        writeln!(text, "LOOP(loop{number}, {})", generator.one_loop()).unwrap();
    }
    text
}

/// `tests/vectors/compare.c` runs each loop of `loops.h`, as one object has it and as another does.
fn compare(loops: &str, what: &str) {
    let (folder, driver) = (folder_with("loops.h", loops), repository().join("tests/vectors/compare.c"));
    for machine in machines() {
        let flags = format!("{machine} -w -I. -fwrapv -fno-strict-aliasing -fverify");
        check(folder.path(), WEIR, &format!("cc {flags} -O0 -DFORM=scalar -c -o scalar.o"), &[&driver]);
        check(folder.path(), WEIR, &format!("cc {flags} -O2 -DFORM=vector -c -o vector.o"), &[&driver]);
        let differences = check(folder.path(), WEIR, &format!("run {flags} -O1 scalar.o vector.o -lm"), &[&driver]);
        assert!(differences.is_empty(), "{what}, {machine}:\n{differences}");
    }
}

#[test]
fn random_loops_do_what_their_scalar_forms_do() {
    seeds(0..4).for_each(|seed| compare(&program(seed), &format!("seed {seed}")));
}

fn idioms() -> String {
    std::fs::read_to_string(repository().join("tests/vectors/idioms.h")).unwrap()
}

#[test]
fn idioms_do_what_their_scalar_forms_do() {
    compare(&idioms(), "idioms.h");
}

/// The functions of a source that have vectors once they are optimized.
fn vectorized(source: &str, flags: &str) -> Vec<String> {
    let names = observe(source, flags, Stage::Optimized, |module, view| {
        let View::Graph(function) = view else { panic!("that stage is a graph") };
        let is_vector = |&id: &NodeId| function[id].operands.iter().any(|&it| function[it].ty.is_vector());
        function.nodes_in(Function::BODY).iter().any(is_vector).then(|| module[function.global].name.to_string())
    });
    let mut names: Vec<String> = names.into_iter().flatten().collect();
    names.sort();
    names
}

#[test]
fn idioms_get_vectors() {
    let head = "#define LOOP(name, D, E, A, B, R, ...) R name(D *d, E *e, A *a, B *b, int n, int k, float x) \
                { R r = k; __VA_ARGS__ return r; }";
    let types = INTEGERS.map(|it| format!("typedef __{}_TYPE__ {it};\n", it.trim_end_matches("_t").to_uppercase()));
    let source = format!("{}{head}\n{}", types.concat(), idioms());
    for flags in ["--target=x86_64", "--target=x86_64 -march=x86-64-v3", "--target=aarch64"] {
        let found = vectorized(&source, &format!("-O2 {flags}"));
        for name in idioms().lines().filter_map(|line| line.strip_prefix("LOOP(")?.split(',').next()) {
            let is_expected = !name.starts_with("never_") && (flags.ends_with("v3") || !name.starts_with("masked_"));
            assert_eq!(found.iter().any(|it| it == name), is_expected, "{name} with {flags}");
        }
    }
}

#[test]
fn options_say_what_gets_vectors() {
    let source = "void map(int *d, int n) { for (int i = 0; i < n; i++) d[i] *= 5; }
        void blend(int *d, int n) { for (int i = 0; i < n; i++) d[i] = d[i] > 7 ? 3 : d[i]; }
        void run(int *d) { d[0] = 1, d[1] = 2, d[2] = 4, d[3] = 8; }
        float sum(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
        float top(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) if (a[i] > s) s = a[i]; return s; }";
    let cases = [
        ("-O1", ""),
        ("-Os", ""),
        ("-O3 -fno-tree-vectorize", ""),
        ("-O1 -ftree-vectorize", "blend map run"),
        ("-O2", "blend map run"),
        ("-O2 -fchoose=branch", "map run"),
        ("-O2 -fno-rule=vectorize_loops", "run"),
        ("-O2 -fassociative-math", "blend map run sum"),
        ("-O2 -ffast-math", "blend map run sum top"),
        ("-Ofast", "blend map run sum top"),
    ];
    for (flags, expected) in cases {
        assert_eq!(vectorized(source, &format!("--target=x86_64 {flags}")).join(" "), expected, "{flags}");
    }
}

#[test]
fn only_copies_and_zeros_get_vectors_for_size() {
    let source = "void copy(long *d, long *s) { long a = s[0], b = s[1]; d[0] = a, d[1] = b; }
        void clear(int *d) { d[0] = d[1] = d[2] = d[3] = 0; }
        void twice(long *d, long *s) { d[0] = d[1] = *s; }";
    assert_eq!(vectorized(source, "--target=x86_64 -Os"), ["clear", "copy"]);
    assert!(vectorized(source, "--target=x86_64 -Os -fno-tree-vectorize").is_empty());
}

#[test]
fn programs_hold_on_each_machine() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| repository().join("tests/vectors").join(name);
    for machine in machines() {
        check(folder.path(), WEIR, &format!("run {machine} -O2 -g -fverify -ffast-math"), &[&path("exact.c")]);
        check(folder.path(), WEIR, &format!("run {machine} -O2 -ffast-math --interpret=placed"), &[&path("exact.c")]);
        check(folder.path(), WEIR, &format!("cc {machine} -O2 -ffast-math -S -o exact.s"), &[&path("exact.c")]);
        check(folder.path(), WEIR, &format!("run {machine} exact.s"), &[]);
        for level in ["-O2", "-Os"] {
            check(folder.path(), WEIR, &format!("run {machine} {level} -fverify"), &[&path("edges.c")]);
        }
    }
}
