//! Allocates seeded random functions for small made-up machines, and lets the checker judge.

use super::{Tactic, allocate};
use crate::machine::*;

struct Toy(&'static RegisterFile);

impl Machine for Toy {
    fn registers(&self) -> &'static RegisterFile {
        self.0
    }
}

const fn registers<const N: usize>(first: u8) -> [Register; N] {
    let (mut all, mut index) = ([Register(0); N], 0);
    while index < N {
        all[index] = Register(first + index as u8);
        index += 1;
    }
    all
}

/// Two banks, of six and of five registers.
static BANKS: RegisterFile = RegisterFile {
    names: &[],
    units: &[1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024],
    classes: &[
        ClassData { registers: &registers::<6>(0), bytes: 4 },
        ClassData { registers: &registers::<5>(6), bytes: 8 },
    ],
    pressure_sets: &[0x3f, 0x7c0],
    preserved: 0x30,
    choices: &[],
    counts_every_move: false,
};

/// Twelve single registers, which also make six pairs.
static PAIRS: RegisterFile = RegisterFile {
    names: &[],
    units: &[1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 3, 0xc, 0x30, 0xc0, 0x300, 0xc00],
    classes: &[
        ClassData { registers: &registers::<12>(0), bytes: 1 },
        ClassData { registers: &registers::<6>(12), bytes: 2 },
    ],
    pressure_sets: &[0xfff],
    preserved: 0xf00,
    choices: &[],
    counts_every_move: false,
};

struct Generator {
    state: u64,
    file: &'static RegisterFile,
    function: Function,
    /// The values that may be used here.
    visible: Vec<Value>,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn pick(&mut self, class: Class, block: BlockId) -> Value {
        let choices: Vec<_> =
            self.visible.iter().copied().filter(|&it| self.function.values[it].class == class).collect();
        if choices.is_empty() || self.below(10) == 0 {
            let load = Instruction::new(Kind::Plain).memory(Memory::at(Base::Incoming, self.below(100) as i32));
            let is_load = self.below(2) == 0;
            self.visible.push(self.function.add_recipe(class, load, is_load, block));
            return self.visible[self.visible.len() - 1];
        }
        choices[self.below(choices.len())]
    }

    fn instruction(&mut self, block: BlockId) -> Instruction {
        let class = Class(self.below(2) as u8);
        let (left, right, result) = (self.pick(class, block), self.pick(class, block), self.function.add_value(class));
        self.visible.push(result);
        let (fixed, plain) = (self.file.class(class).registers, Instruction::new(Kind::Plain));
        let foldable = Operand::new(right, Role::FoldableUse);
        let with_def = |role| plain.clone().with(Operand::new(result, role)).reads(left);
        match self.below(12) {
            0 => {
                let call = Instruction { kind: Kind::Call, clobbers: !self.file.preserved, ..plain };
                let target = self.pick(class, block);
                let call = call.writes_in(result, fixed[0]).reads_in(left, fixed[1]).reads_in(right, fixed[0]);
                if target == result { call } else { call.reads(target) }
            }
            1 => with_def(Role::TiedDef).reads_in(right, fixed[1]),
            2 => plain.writes_in(result, fixed[0]).reads_in(left, fixed[0]).with(foldable),
            3 => with_def(Role::EarlyDef).with(foldable),
            4 | 5 => Instruction { commutes: true, ..with_def(Role::LooseDef).with(foldable) },
            6..9 => Instruction { commutes: self.below(2) == 0, ..with_def(Role::TiedDef).with(foldable) },
            _ => with_def(Role::Def).with(foldable),
        }
    }

    /// Each block leads to the next and perhaps to any other, so the flow may be irreducible. A block uses the values
    /// of the entry and its own.
    fn generate(&mut self, blocks: usize, shared: usize) {
        for block in 0..blocks {
            let classes: Vec<_> =
                (0..if block == 0 { 0 } else { self.below(9) }).map(|_| Class(self.below(2) as u8)).collect();
            let parameters = classes.into_iter().map(|class| self.function.add_value(class)).collect();
            let frequency = [0.01, 1.0, 30.0][self.below(3)];
            self.function.blocks.push(Block { parameters, frequency, ..Block::default() });
        }
        let mut from_entry = Vec::new();
        for block in (0..blocks).map(BlockId::new) {
            self.visible = [&from_entry[..], &self.function.blocks[block].parameters].concat();
            for _ in 0..if block == ENTRY { shared } else { self.below(14) } {
                let instruction = self.instruction(block);
                self.function.blocks[block].instructions.push(instruction);
            }
            if block == ENTRY {
                from_entry = self.visible.clone();
            }
            let is_last = block.index() + 1 == blocks;
            self.function.blocks[block].instructions.push(Instruction::new(if is_last {
                Kind::Leave
            } else {
                Kind::Branch
            }));
            for target in [block + 1, BlockId::new(1 + self.below(blocks - 1))].into_iter().filter(|_| !is_last) {
                let mut edge = Block::jump(target, self.function.blocks[block].frequency / 2.0);
                let parameters = self.function.blocks[target].parameters.clone();
                edge.arguments =
                    parameters.iter().map(|&it| self.pick(self.function.values[it].class, block)).collect();
                let edge = self.function.blocks.push(edge);
                self.function.blocks[block].successors.push(Successor { block: edge, probability: 0.5 });
            }
        }
    }
}

fn check_random(file: &'static RegisterFile, seed: u64, blocks: usize, shared: usize) {
    let mut generator = Generator { state: seed, file, function: Function::default(), visible: Vec::new() };
    generator.function.add_value(Class(0));
    generator.generate(blocks, shared);
    normalize(&mut generator.function);
    let outcome = std::panic::catch_unwind(move || allocate(&mut generator.function, &Toy(file), Tactic::FAST, true));
    assert!(outcome.is_ok(), "with seed {seed}");
}

#[test]
fn random_functions_in_two_banks() {
    (0..1500).for_each(|seed| check_random(&BANKS, seed, 2 + seed as usize % 12, seed as usize % 17));
}

#[test]
fn random_functions_with_register_pairs() {
    (0..1500).for_each(|seed| check_random(&PAIRS, seed, 2 + seed as usize % 12, seed as usize % 17));
}

#[test]
fn values_past_the_liveness_budget() {
    check_random(&BANKS, 1, 700, 700);
}

/// A loop uses five values and rarely makes a call, across which only two can stay in registers.
#[test]
fn a_cold_call_leaves_the_hot_path_alone() {
    let mut function = Function::default();
    let values: Vec<_> = (0..5).map(|_| function.add_value(Class(0))).collect();
    let [entry, head, call, latch, exit] =
        [1.0, 100.0, 1.0, 100.0, 1.0].map(|frequency| function.blocks.push(Block { frequency, ..Block::default() }));
    let branch = |block: &mut Block, likely, unlikely| {
        block.instructions.push(Instruction::new(Kind::Branch));
        block
            .successors
            .extend([(likely, 0.99), (unlikely, 0.01)].map(|(block, probability)| Successor { block, probability }));
    };
    for &value in &values {
        function.blocks[entry].instructions.push(Instruction::new(Kind::Plain).writes(value));
        function.blocks[head].instructions.push(Instruction::new(Kind::Plain).reads(value));
    }
    function.blocks[entry].end_with_jump(head);
    branch(&mut function.blocks[head], latch, call);
    function.blocks[call].instructions.push(Instruction { clobbers: !BANKS.preserved, ..Instruction::new(Kind::Call) });
    function.blocks[call].end_with_jump(latch);
    branch(&mut function.blocks[latch], head, exit);
    function.blocks[exit].instructions.push(Instruction::new(Kind::Leave));
    normalize(&mut function);
    allocate(&mut function, &Toy(&BANKS), Tactic::FAST, true);
    let hot = function.blocks.iter().filter(|block| block.frequency > 50.0).flat_map(|block| &block.instructions);
    assert_eq!(hot.filter(|it| matches!(it.kind, Kind::Move | Kind::Spill | Kind::Reload)).count(), 0);
}
