//! Random jump graphs, irreducible ones among them, go through the graph and come back as they were.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use weir::stage::{Stage, View};
use weir_graph::Op;
use weir_scheduling::{BlockId, Blocks, Exit};

use crate::harness::{WEIR, check, folder_with, observe};

/// For each place, where control goes next: one place, or two for a false and a true condition. `None` is the return.
type Jumps = BTreeMap<u32, Vec<Option<u32>>>;

fn random_jumps(random: &mut Rng) -> Jumps {
    let count = random.u32(2..40);
    let mut all = Jumps::new();
    for place in 0..count {
        let ways = if random.u8(0..4) == 0 { 1 } else { 2 };
        let mut target = |_| match random.u8(0..10) {
            0..4 => Some(place + 1).filter(|&next| next < count),
            4..7 => Some(random.u32(place..=count)).filter(|&next| next < count),
            _ => Some(random.u32(0..count)),
        };
        all.insert(place, (0..ways).map(&mut target).collect());
    }
    let (mut reached, mut work) = (Jumps::new(), vec![0]);
    while let Some(place) = work.pop() {
        if reached.insert(place, all[&place].clone()).is_none() {
            work.extend(all[&place].iter().flatten());
        }
    }
    reached
}

/// `action` is what a place does before its visit, and `condition` what it tests.
fn function(name: &str, jumps: &Jumps, mut action: impl FnMut(u32) -> [String; 2]) -> String {
    let mut text = format!("unsigned {name}(void) {{\n  unsigned x = 1, y = 2, flag = 0;\n");
    let go = |target: Option<u32>| target.map_or("return x ^ y;".into(), |place| format!("goto l{place};"));
    for (&place, targets) in jumps {
        let [work, condition] = action(place);
        let test = targets.get(1).map_or(String::new(), |&target| format!("if ({condition}) {} ", go(target)));
        writeln!(text, "l{place}: {work} {test}{}", go(targets[0])).unwrap();
    }
    text + "}\n"
}

fn opaque(place: u32) -> [String; 2] {
    [format!("visit({place});"), "toss()".into()]
}

const DECLARATIONS: &str = "void visit(unsigned); int toss(void);\n";

fn jumps_of(blocks: &Blocks) -> Jumps {
    let function = &blocks.function;
    let visits = |block: BlockId| -> Vec<u32> {
        let calls = blocks.blocks[block].nodes.iter().filter(|&&node| matches!(function[node].op, Op::MachineCall(_)));
        calls.filter_map(|&call| Some(function.constant_bits(*function[call].operands.get(1)?)? as u32)).collect()
    };
    let arrival = |mut block: BlockId| loop {
        match (visits(block).first(), &blocks.blocks[block].exit) {
            (Some(&place), _) => return Some(place),
            (None, Exit::Jump(edge)) => block = edge.target,
            (None, Exit::Return(_)) => return None,
            (None, _) => panic!("there is a choice that the source does not have"),
        }
    };
    let mut jumps = Jumps::new();
    for block in blocks.blocks.indices() {
        let (places, exit) = (visits(block), &blocks.blocks[block].exit);
        for (index, &place) in places.iter().enumerate() {
            let targets = match (places.get(index + 1), exit) {
                (Some(&next), _) => vec![Some(next)],
                (None, Exit::Return(_)) => vec![None],
                (None, _) => exit.edges().iter().map(|edge| arrival(edge.target)).collect(),
            };
            assert!(jumps.insert(place, targets).is_none(), "a block was copied");
        }
    }
    jumps
}

#[test]
fn unoptimized_flow_comes_back_as_it_was() {
    for seed in 0..600 {
        let jumps = random_jumps(&mut Rng::with_seed(seed));
        let source = DECLARATIONS.to_owned() + &function("f", &jumps, opaque);
        let found = observe(&source, "-O0 -fchoose=branch -fverify", Stage::Reconstructed, |_, view| match view {
            View::Blocks(blocks) => jumps_of(blocks),
            _ => panic!("this stage is made of blocks"),
        });
        assert_eq!(found, [jumps], "seed {seed}");
    }
}

#[test]
fn the_statistics_agree_that_it_comes_back() {
    let graph = |seed| function(&format!("f{seed}"), &random_jumps(&mut Rng::with_seed(seed)), opaque);
    let folder = folder_with("graphs.c", &(DECLARATIONS.to_owned() + &(0..100).map(graph).collect::<String>()));
    let table = check(folder.path(), WEIR, "graph --stats graphs.c", &[]);
    assert_eq!(table.matches(",yes,").count(), 100);
    assert!([",structured,", ",reducible,", ",irreducible,"].iter().all(|shape| table.contains(shape)));
}

/// Runs each function for a while. Prints a hash of what it did; then the conditions and the counted jumps.
const DRIVER: &str = r#"
#include <setjmp.h>
#include <stdio.h>
extern unsigned (*const functions[])(void);
unsigned long jumps;
static unsigned long tosses, state = 1, hash, fuel;
static jmp_buf out;
void visit(unsigned place) { hash = hash * 31 + place; if (!--fuel) longjmp(out, 1); }
int toss(void) { tosses++; state = state * 6364136223846793005u + 1442695040888963407u; return state >> 63; }
int main(void) {
    for (static_index = 0; functions[static_index / 8]; static_index++) {
        fuel = 200;
        if (!setjmp(out)) { unsigned result = functions[static_index / 8](); hash += result; }
        printf("%d %lx\n", static_index / 8, hash);
    }
    printf("%lu %lu\n", tosses, jumps);
}
"#;

/// Adds to `jumps` and leaves the flags alone.
const COUNT: &str =
    "\tpushq %rax\n\tmovq jumps(%rip), %rax\n\tleaq 1(%rax), %rax\n\tmovq %rax, jumps(%rip)\n\tpopq %rax\n";

struct Race {
    folder: tempfile::TempDir,
    expected: String,
}

impl Race {
    fn new(seeds: std::ops::Range<u64>, mut action: impl FnMut(&mut Rng, u32) -> [String; 2]) -> Race {
        let (folder, mut source, mut table) = (tempfile::tempdir().unwrap(), DECLARATIONS.to_owned(), String::new());
        for seed in seeds {
            let random = &mut Rng::with_seed(seed);
            source += &function(&format!("f{seed}"), &random_jumps(random), |place| action(random, place));
            write!(table, "f{seed}, ").unwrap();
        }
        std::fs::write(
            folder.path().join("graphs.c"),
            format!("{source}unsigned (*const functions[])(void) = {{{table}0}};\n"),
        )
        .unwrap();
        std::fs::write(folder.path().join("driver.c"), format!("static int static_index;{DRIVER}")).unwrap();
        check(folder.path(), "gcc", "-c driver.c graphs.c", &[]);
        let expected = check(folder.path(), WEIR, "run driver.o graphs.o", &[]);
        Race { folder, expected }
    }

    /// Checks the behaviour under some flags, and gives the conditions evaluated and the conditional jumps executed.
    fn run(&self, flags: &str) -> (u64, u64) {
        let folder = self.folder.path();
        let assembly = check(folder, WEIR, &format!("cc -S -fverify {flags} graphs.c -o -"), &[]);
        let is_conditional = |line: &str| line.starts_with("\tj") && !line.starts_with("\tjmp");
        let counted: String =
            assembly.lines().map(|line| format!("{}{line}\n", if is_conditional(line) { COUNT } else { "" })).collect();
        std::fs::write(folder.join("counted.s"), counted).unwrap();
        check(folder, "gcc", "-c counted.s", &[]);
        let printed = check(folder, WEIR, "run driver.o counted.o", &[]);
        let (trace, counts) = printed.trim_end().rsplit_once('\n').unwrap();
        trace.lines().zip(self.expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected, "{flags}"));
        let (tosses, jumps) = counts.split_once(' ').unwrap();
        (tosses.parse().unwrap(), jumps.parse().unwrap())
    }
}

#[test]
fn each_condition_costs_at_most_one_jump() {
    let race = Race::new(1000..1300, |_, place| opaque(place));
    let (conditions, jumps) = race.run("-O0 -fchoose=branch");
    assert_eq!(jumps, conditions);
    let (conditions, jumps) = race.run("-O2 -fchoose=branch");
    assert!(jumps <= conditions, "{jumps} jumps for {conditions} conditions");
    let (conditions, jumps) = race.run("-O0 -fchoose=branch -freconstruct=structured");
    assert!(jumps > conditions, "the structured reconstruction tests its auxiliary predicates");
}

#[test]
fn values_follow_the_jumps() {
    let race = Race::new(crate::harness::seeds(2000..2400), |random, place| {
        let constant = random.u32(0..4);
        let work = [
            "x = x * 3 + y;",
            "y += x >> 3;",
            "flag = #;",
            "flag = x < y;",
            "x = #;",
            "{ unsigned t = x; x = y; y = t; }",
            "",
        ];
        let condition =
            ["toss()", "flag", "flag == #", "flag < #", "x & 4", "x < y", "flag && toss()", "x % 3 == # || !flag"];
        let [work, condition] =
            [&work[..], &condition[..]].map(|it| it[random.usize(..it.len())].replace('#', &constant.to_string()));
        // A place that is left unvisited could be part of a loop that never ends.
        [format!("{work} visit({place} + {});", ["0", "x", "flag"][random.usize(..3)]), condition]
    });
    for flags in ["-O0", "-O2", "-Os", "-O2 -fchoose=select", "-O2 -freconstruct=structured"] {
        assert!(race.run(flags).0 > 0);
    }
}
