//! Atomic operations, thread-local addresses, the stack's guard, and the dialect of inline assembly.
//!
//! The A extension has no operations on bytes and halves, so those change a part of their word in a loop. Nothing here
//! is compressed or left for the linker to shorten, so a branch within a sequence needs no relocation.

use object::elf;
use weir_graph::{AtomicOperation, GlobalId, MemoryOrder};

use super::RiscV;
use super::compress::scatter;
use super::instructions::{Form, Opcode, condition, is_immediate};
use super::registers::{A0, CALL_CLOBBERS, NAMES, RA, SCRATCH, ZERO};
use crate::machine::{Register, Symbol, Units};
use crate::sequence::{
    Atomic, Constraint, Demands, InlineDialect, Placed, Primitive, Runtime, Speller, Spelling, ThreadAccess,
};

const THREAD_POINTER: Register = Register(4);

fn name(register: Register) -> &'static str {
    NAMES[register.index()]
}

fn fields(to: Register, left: Register, right: Register) -> u32 {
    u32::from(to.0) << 7 | u32::from(left.0) << 15 | u32::from(right.0) << 20
}

fn three(opcode: Opcode, [to, left, right]: [Register; 3], out: &mut Spelling) {
    let line = format!("{} {}, {}, {}", opcode.row().mnemonic, name(to), name(left), name(right));
    out.word(opcode.row().bits | fields(to, left, right), line);
}

/// An instruction with a register and a base, and with `bits` in its immediate, which the text spells as `written`.
fn based(opcode: Opcode, [first, base]: [Register; 2], bits: i32, written: &str, out: &mut Spelling) {
    let (row, [data, from]) = (opcode.row(), [first, base].map(name));
    let (places, operands) = match row.form {
        Form::Store => (fields(ZERO, base, first), format!("{data}, {written}({from})")),
        Form::Load => (fields(first, base, ZERO), format!("{data}, {written}({from})")),
        Form::Upper => (fields(first, ZERO, ZERO), format!("{data}, {written}")),
        _ => (fields(first, base, ZERO), format!("{data}, {from}, {written}")),
    };
    out.word(row.bits | places | (bits as u32) << 20, format!("{} {operands}", row.mnemonic));
}

fn immediate(opcode: Opcode, registers: [Register; 2], value: i32, out: &mut Spelling) {
    based(opcode, registers, value, &value.to_string(), out);
}

fn branch(test: u8, [left, right]: [Register; 2], distance: i32, label: &str, out: &mut Spelling) {
    let places =
        scatter(distance as u32, &[12, 10, 9, 8, 7, 6, 5], 25) | scatter(distance as u32, &[4, 3, 2, 1, 11], 7);
    let line = format!("b{} {}, {}, {label}", condition::NAMES[usize::from(test)], name(left), name(right));
    out.word(Opcode::Branch.row().bits | u32::from(test) << 12 | fields(ZERO, left, right) | places, line);
}

/// An `auipc` with this relocation and operator, and the instruction that completes it.
fn by_distance((kind, operator): (u32, &str), symbol: Symbol, second: Opcode, to: Register, out: &mut Spelling) {
    out.label("83");
    out.relocate(0, kind, symbol, 0);
    based(Opcode::Auipc, [to; 2], 0, &format!("%{operator}({})", out.names.symbol(symbol)), out);
    out.relocate(0, elf::R_RISCV_PCREL_LO12_I, Symbol::Before(4), 0);
    based(second, [to; 2], 0, "%pcrel_lo(83b)", out);
}

fn call(callee: Runtime, out: &mut Spelling) {
    out.relocate(0, elf::R_RISCV_CALL_PLT, Symbol::Runtime(callee), 0);
    let words = [Opcode::Auipc.row().bits | fields(RA, ZERO, ZERO), Opcode::Call.row().bits];
    out.put(words.map(u32::to_le_bytes).as_flattened(), format!("call {}@plt", callee.name()));
}

fn fence(before: &str, after: &str, out: &mut Spelling) {
    let set = |kinds: &str| u32::from(kinds.contains('r')) << 1 | u32::from(kinds.contains('w'));
    out.word(0x0f | set(before) << 24 | set(after) << 20, format!("fence {before}, {after}"));
}

/// An instruction of the A extension, by its mnemonic and its upper five bits. `lr` has no value.
fn ordered(
    (mnemonic, code): (&str, u32),
    bytes: u8,
    [acquires, releases]: [bool; 2],
    registers: [Register; 3],
    out: &mut Spelling,
) {
    let [to, address, value] = registers;
    let marks = u32::from(acquires) << 1 | u32::from(releases);
    let (size, suffix) = (if bytes == 8 { 'd' } else { 'w' }, ["", ".rl", ".aq", ".aqrl"][marks as usize]);
    let stored = if mnemonic == "lr" { String::new() } else { format!("{}, ", name(value)) };
    let line = format!("{mnemonic}.{size}{suffix} {}, {stored}({})", name(to), name(address));
    out.word(0x2f | code << 27 | marks << 25 | bytes.max(4).ilog2() << 12 | fields(to, address, value), line);
}

/// A loop from a reserving load of `old` to the store of the register that `change` gives.
fn reserved_loop(
    atomic: Atomic,
    [old, address]: [Register; 2],
    change: impl FnOnce(&mut Spelling) -> Register,
    out: &mut Spelling,
) {
    let (again, order) = (out.label("81"), atomic.order);
    ordered(("lr", 2), atomic.bytes, [order.acquires(), order == MemoryOrder::Sequential], [old, address, ZERO], out);
    let new = change(out);
    ordered(("sc", 3), atomic.bytes, [false, order.releases()], [SCRATCH, address, new], out);
    branch(condition::UNEQUAL, [SCRATCH, ZERO], out.distance_to(again), "81b", out);
    out.label("82");
}

/// The temporaries of an operation on a part of a word.
const NARROW_TEMPORARIES: usize = 6;

fn spell_narrow(atomic: Atomic, registers: &[Register], out: &mut Spelling) {
    let &[old, word, shift, mask, operand, expected, new, address, first, ..] = registers else {
        panic!("{atomic:?} has the wrong operands")
    };
    immediate(Opcode::Andi, [word, address], -4, out);
    immediate(Opcode::Andi, [shift, address], 3, out);
    immediate(Opcode::Slli, [shift; 2], 3, out);
    immediate(Opcode::Addi, [mask, ZERO], 1, out);
    immediate(Opcode::Slli, [mask; 2], 8 * i32::from(atomic.bytes), out);
    immediate(Opcode::Addi, [mask; 2], -1, out);
    three(Opcode::Sll, [mask, mask, shift], out);
    three(Opcode::Sll, [operand, registers[registers.len() - 1], shift], out);
    if atomic.operation == AtomicOperation::CompareExchange {
        three(Opcode::Sll, [expected, first, shift], out);
    }
    let change = |out: &mut Spelling| {
        match atomic.operation {
            AtomicOperation::CompareExchange => {
                three(Opcode::Xor, [new, old, expected], out);
                three(Opcode::And, [new, new, mask], out);
                branch(condition::UNEQUAL, [new, ZERO], 24, "82f", out);
            }
            AtomicOperation::Add => three(Opcode::Add, [new, old, operand], out),
            AtomicOperation::And => three(Opcode::And, [new, old, operand], out),
            AtomicOperation::Or => three(Opcode::Or, [new, old, operand], out),
            AtomicOperation::Xor => three(Opcode::Xor, [new, old, operand], out),
            AtomicOperation::Exchange => {}
            AtomicOperation::Load | AtomicOperation::Store | AtomicOperation::Fence => {
                panic!("{atomic:?} needs no loop")
            }
        }
        three(Opcode::Xor, [new, old, if atomic.operation.arithmetic().is_some() { new } else { operand }], out);
        three(Opcode::And, [new, new, mask], out);
        three(Opcode::Xor, [new, new, old], out);
        new
    };
    reserved_loop(atomic, [old, word], change, out);
    three(Opcode::Srl, [old, old, shift], out);
}

impl RiscV {
    fn spell_atomic(self, atomic: Atomic, registers: &[Register], out: &mut Spelling) {
        let (Atomic { operation, order, bytes, .. }, result) = (atomic, registers[0]);
        let is_sequential = order == MemoryOrder::Sequential;
        let fence_if = |holds: bool, before, after, out: &mut Spelling| {
            if holds {
                fence(before, after, out);
            }
        };
        let instruction = match (operation, &registers[1..]) {
            (AtomicOperation::Fence, _) => {
                return fence_if(order != MemoryOrder::Relaxed, if order.releases() { "rw" } else { "r" }, "rw", out);
            }
            (AtomicOperation::Load, &[address]) => {
                fence_if(is_sequential, "rw", "rw", out);
                immediate(Opcode::load(bytes.into(), true), [result, address], 0, out);
                return fence_if(order.acquires(), "r", "rw", out);
            }
            (AtomicOperation::Store, &[address, value]) => {
                fence_if(order.releases(), "rw", "w", out);
                immediate(Opcode::store(bytes.into()), [value, address], 0, out);
                return fence_if(is_sequential, "rw", "rw", out);
            }
            _ if bytes < 4 => return spell_narrow(atomic, registers, out),
            (AtomicOperation::CompareExchange, &[extended, address, expected, desired]) => {
                immediate(if bytes < self.word { Opcode::Addiw } else { Opcode::Addi }, [extended, expected], 0, out);
                let change = |out: &mut Spelling| {
                    branch(condition::UNEQUAL, [result, extended], 12, "82f", out);
                    desired
                };
                return reserved_loop(atomic, [result, address], change, out);
            }
            (AtomicOperation::Add, _) => ("amoadd", 0),
            (AtomicOperation::Xor, _) => ("amoxor", 4),
            (AtomicOperation::Or, _) => ("amoor", 8),
            (AtomicOperation::And, _) => ("amoand", 12),
            (AtomicOperation::Exchange, _) => ("amoswap", 1),
            (AtomicOperation::Load | AtomicOperation::Store | AtomicOperation::CompareExchange, _) => {
                panic!("{atomic:?} has the wrong operands")
            }
        };
        ordered(instruction, bytes, [order.acquires(), order.releases()], [result, registers[1], registers[2]], out);
    }
}

fn spell_thread_address(global: GlobalId, access: ThreadAccess, to: Register, out: &mut Spelling) {
    let symbol = Symbol::Global(global);
    match access {
        ThreadAccess::Fixed => {
            let parts = [(Opcode::Lui, elf::R_RISCV_TPREL_HI20, "hi"), (Opcode::Addi, elf::R_RISCV_TPREL_LO12_I, "lo")];
            // In the text, the assembler would let the linker shorten these as parts of another sequence.
            out.lines.push(".option push\n\t.option norelax".into());
            for (opcode, kind, part) in parts {
                out.relocate(0, kind, symbol, 0);
                based(opcode, [to; 2], 0, &format!("%tprel_{part}({})", out.names.symbol(symbol)), out);
            }
            out.lines.push(".option pop".into());
        }
        ThreadAccess::InTable => {
            by_distance((elf::R_RISCV_TLS_GOT_HI20, "tls_ie_pcrel_hi"), symbol, Opcode::Ld, to, out)
        }
        ThreadAccess::Dynamic => {
            by_distance((elf::R_RISCV_TLS_GD_HI20, "tls_gd_pcrel_hi"), symbol, Opcode::Addi, to, out);
            return call(Runtime::ThreadAddress, out);
        }
    }
    three(Opcode::Add, [to, to, THREAD_POINTER], out);
}

fn load_guard(to: Register, out: &mut Spelling) {
    by_distance((elf::R_RISCV_GOT_HI20, "got_pcrel_hi"), Symbol::Runtime(Runtime::GuardValue), Opcode::Ld, to, out);
    immediate(Opcode::Ld, [to; 2], 0, out);
}

impl Speller for RiscV {
    fn demands(&self, primitive: Primitive) -> Demands {
        let temporaries = match primitive {
            Primitive::ThreadAddress(_, ThreadAccess::Dynamic) => {
                return Demands { result: A0, temporaries: 0, clobbers: CALL_CLOBBERS };
            }
            Primitive::Atomic(Atomic { operation: AtomicOperation::Load | AtomicOperation::Store, .. }) => 0,
            Primitive::Atomic(Atomic { bytes: 1 | 2, .. }) => NARROW_TEMPORARIES,
            Primitive::Atomic(Atomic { operation: AtomicOperation::CompareExchange, .. }) => 1,
            _ => 0,
        };
        Demands { temporaries, ..Demands::default() }
    }

    fn spell(&self, primitive: Primitive, registers: &[Register], out: &mut Spelling) {
        let result = registers[0];
        match primitive {
            Primitive::Atomic(atomic) => self.spell_atomic(atomic, registers, out),
            Primitive::ThreadAddress(global, access) => spell_thread_address(global, access, result, out),
            Primitive::SetGuard => {
                load_guard(result, out);
                immediate(Opcode::Sd, [result, registers[1]], 0, out);
                immediate(Opcode::Addi, [result, ZERO], 0, out);
            }
            Primitive::CheckGuard => {
                load_guard(SCRATCH, out);
                immediate(Opcode::Ld, [result, registers[1]], 0, out);
                three(Opcode::Xor, [result, result, SCRATCH], out);
                immediate(Opcode::Addi, [SCRATCH, ZERO], 0, out);
                branch(condition::EQUAL, [result, ZERO], 12, "82f", out);
                call(Runtime::GuardFailure, out);
                out.label("82");
            }
        }
    }

    fn inline_dialect(&self) -> &dyn InlineDialect {
        self
    }
}

impl InlineDialect for RiscV {
    fn general(&self) -> Units {
        0xffff_ffff
    }

    fn constraint(&self, letter: char) -> Option<Constraint> {
        Some(match letter {
            'f' if self.is_wide() => Constraint::Registers(0xffff_ffff << 32),
            'I' => Constraint::Number(is_immediate),
            'J' => Constraint::Number(|it| it == 0),
            'K' => Constraint::Number(|it| (0..32).contains(&it)),
            'S' => Constraint::Symbol,
            'A' => Constraint::Memory,
            _ => return None,
        })
    }

    fn register_named(&self, name: &str) -> Option<Register> {
        let numbered = |prefix: char| name.strip_prefix(prefix)?.parse::<usize>().ok().filter(|&it| it < 32);
        let known = NAMES.iter().position(|&it| it == if name == "fp" { "s0" } else { name });
        match known.or(numbered('x')).or(numbered('f').map(|it| it + 32))? {
            2..=4 => None,
            0 | 31 => Some(Register::NONE),
            number => Some(Register(number as u8)),
        }
    }

    fn link(&self) -> Option<Register> {
        Some(RA)
    }

    fn takes_offset(&self, constraint: &str, offset: i64) -> bool {
        !constraint.contains('A') && is_immediate(offset)
    }

    fn operand(&self, placed: &Placed, modifier: Option<char>, _: u8) -> Option<String> {
        Some(match (placed, modifier) {
            (Placed::Register(_), Some('i')) => String::new(),
            (Placed::Number(_), Some('i')) => "i".into(),
            (&Placed::Register(it), None | Some('z')) => name(it).into(),
            (Placed::Number(0), Some('z')) => "zero".into(),
            (Placed::Number(value), None | Some('z')) => value.to_string(),
            (Placed::Symbol(symbol), None) => symbol.clone(),
            (&Placed::Memory(base, offset), None) => format!("{offset}({})", name(base)),
            _ => return None,
        })
    }
}
