//! Atomic operations, thread-local addresses, the stack's guard, and the dialect of inline assembly.

use object::elf;
use weir_graph::{AtomicOperation, GlobalId, MemoryOrder};

use super::instructions::{Opcode, Width};
use super::registers::{CALL_CLOBBERS, FILE, RAX, RBX, RCX, RDI, RDX, RSI, RSP, is_general, unit, xmm};
use super::{X86_64, encode, text};
use crate::machine::{Base, Instruction, Memory, Operand, Register, Role, Symbol, Units};
use crate::sequence::{
    Atomic, Constraint, Demands, InlineDialect, Placed, Primitive, Runtime, Speller, Spelling, ThreadAccess,
};

/// Where the C library keeps the guard's value, in the thread's own segment.
const GUARD_OFFSET: i32 = 40;

fn with(instruction: Instruction, registers: &[Register]) -> Instruction {
    registers.iter().fold(instruction, |it, &register| it.with(Operand::physical(Role::Use, register)))
}

fn at(opcode: Opcode, size: u8, register: Register, address: Register) -> Instruction {
    with(opcode.sized(size), &[register]).memory(Memory::at(Base::Fixed(address), 0))
}

fn whole(register: Register) -> String {
    text::register(register, Width::Q, 8)
}

fn put_as(instruction: &Instruction, line: String, out: &mut Spelling) {
    encode::encode(instruction, out.encoding);
    out.lines.push(line);
}

fn put(instruction: &Instruction, out: &mut Spelling) {
    put_as(instruction, text::print(instruction, &|symbol| out.names.symbol(symbol)), out);
}

fn put_locked(instruction: &Instruction, out: &mut Spelling) {
    out.encoding.bytes.push(0xf0);
    put_as(instruction, format!("lock {}", text::print(instruction, &|symbol| out.names.symbol(symbol))), out);
}

/// An instruction that reads a word of the thread's segment.
fn from_thread(opcode: Opcode, offset: i32, register: Register, out: &mut Spelling) {
    let instruction = with(opcode.sized(8), &[register]).memory(Memory::at(Base::Zero, offset));
    out.encoding.bytes.push(0x64);
    put_as(&instruction, format!("{} %fs:{offset}, {}", text::mnemonic(&instruction), whole(register)), out);
}

/// Whether no instruction both makes the change and gives the old value.
fn needs_loop(atomic: Atomic) -> bool {
    atomic.is_wanted && matches!(atomic.operation, AtomicOperation::And | AtomicOperation::Or | AtomicOperation::Xor)
}

fn spell_atomic(atomic: Atomic, registers: &[Register], out: &mut Spelling) {
    let (size, result, is_sequential) = (atomic.bytes, registers[0], atomic.order == MemoryOrder::Sequential);
    let copy = |to: Register, from: Register, out: &mut Spelling| put(&with(Opcode::Mov.sized(8), &[to, from]), out);
    let load = [Opcode::MovzxByte, Opcode::MovzxWord, Opcode::Mov, Opcode::Mov][size.ilog2() as usize];
    let (in_register, in_memory) = match atomic.operation {
        AtomicOperation::And => (Opcode::And, Opcode::AndTo),
        AtomicOperation::Or => (Opcode::Or, Opcode::OrTo),
        AtomicOperation::Xor => (Opcode::Xor, Opcode::XorTo),
        // Of these only `Add` uses the pair.
        AtomicOperation::Add
        | AtomicOperation::Load
        | AtomicOperation::Store
        | AtomicOperation::Exchange
        | AtomicOperation::CompareExchange
        | AtomicOperation::Fence => (Opcode::Add, Opcode::AddTo),
    };
    match (atomic.operation, &registers[1..]) {
        (AtomicOperation::Fence, _) if is_sequential => {
            put_locked(&Opcode::OrImm.sized(8).memory(Memory::at(Base::Fixed(RSP), 0)), out);
        }
        (AtomicOperation::Fence, _) => {}
        (AtomicOperation::Load, &[address]) => put(&at(load, size.max(4), result, address), out),
        (AtomicOperation::Store, &[address, value]) if !is_sequential => {
            put(&at(Opcode::MovTo, size, value, address), out)
        }
        (AtomicOperation::Store | AtomicOperation::Exchange, &[address, value]) => {
            copy(result, value, out);
            put(&at(Opcode::Xchg, size, result, address), out);
        }
        (AtomicOperation::CompareExchange, &[address, expected, desired]) => {
            copy(result, expected, out);
            put_locked(&at(Opcode::Cmpxchg, size, desired, address), out);
        }
        (_, &[address, value]) if !atomic.is_wanted => put_locked(&at(in_memory, size, value, address), out),
        (AtomicOperation::Add, &[address, value]) => {
            copy(result, value, out);
            put_locked(&at(Opcode::Xadd, size, result, address), out);
        }
        (_, &[new, address, value]) => {
            put(&at(load, size.max(4), result, address), out);
            let again = out.label("81");
            copy(new, result, out);
            put(&with(in_register.sized(8), &[new, value]), out);
            put_locked(&at(Opcode::Cmpxchg, size, new, address), out);
            out.put(&[0x75, (out.distance_to(again) - 2) as u8], "jne 81b");
        }
        _ => panic!("{atomic:?} has the wrong operands"),
    }
}

/// The linker rewrites these, so it must find their exact bytes.
fn spell_thread_address(global: GlobalId, access: ThreadAccess, result: Register, out: &mut Spelling) {
    let symbol = Symbol::Global(global);
    let (name, register) = (out.names.symbol(symbol), whole(result));
    if access == ThreadAccess::Dynamic {
        out.put(&[0x66, 0x48, 0x8d, 0x3d, 0, 0, 0, 0], format!("data16 leaq {name}@tlsgd(%rip), %rdi"));
        out.relocate(-4, elf::R_X86_64_TLSGD, symbol, -4);
        out.put(&[0x66, 0x66], ".value 0x6666");
        out.put(&[0x48], "rex64");
        return call(Runtime::ThreadAddress, out);
    }
    from_thread(Opcode::Mov, 0, result, out);
    if access == ThreadAccess::Fixed {
        let sum = with(Opcode::Lea.sized(8), &[result]).memory(Memory::at(Base::Fixed(result), i32::MAX));
        put_as(&sum, format!("leaq {name}@tpoff({register}), {register}"), out);
        out.encoding.bytes.iter_mut().rev().take(4).for_each(|byte| *byte = 0);
        out.relocate(-4, elf::R_X86_64_TPOFF32, symbol, 0);
    } else {
        let sum = [0x48 | result.0 >> 3 << 2, 0x03, (result.0 & 7) << 3 | 5, 0, 0, 0, 0];
        out.put(&sum, format!("addq {name}@gottpoff(%rip), {register}"));
        out.relocate(-4, elf::R_X86_64_GOTTPOFF, symbol, -4);
    }
}

fn call(callee: Runtime, out: &mut Spelling) {
    out.put(&[0xe8, 0, 0, 0, 0], format!("call {}@PLT", callee.name()));
    out.relocate(-4, elf::R_X86_64_PLT32, Symbol::Runtime(callee), -4);
}

impl Speller for X86_64 {
    fn demands(&self, primitive: Primitive) -> Demands {
        match primitive {
            Primitive::ThreadAddress(_, ThreadAccess::Dynamic) => {
                Demands { result: RAX, temporaries: 0, clobbers: CALL_CLOBBERS }
            }
            Primitive::Atomic(it) if needs_loop(it) || it.operation == AtomicOperation::CompareExchange => {
                Demands { result: RAX, temporaries: needs_loop(it).into(), clobbers: 0 }
            }
            _ => Demands::default(),
        }
    }

    fn spell(&self, primitive: Primitive, registers: &[Register], out: &mut Spelling) {
        let result = registers[0];
        match primitive {
            Primitive::Atomic(atomic) => spell_atomic(atomic, registers, out),
            Primitive::ThreadAddress(global, access) => spell_thread_address(global, access, result, out),
            Primitive::SetGuard => {
                from_thread(Opcode::Mov, GUARD_OFFSET, result, out);
                put(&at(Opcode::MovTo, 8, result, registers[1]), out);
                put(&with(Opcode::Xor.sized(4), &[result, result]), out);
            }
            Primitive::CheckGuard => {
                put(&at(Opcode::Mov, 8, result, registers[1]), out);
                from_thread(Opcode::Sub, GUARD_OFFSET, result, out);
                out.put(&[0x74, 5], "je 82f");
                call(Runtime::GuardFailure, out);
                out.label("82");
            }
        }
    }

    fn inline_dialect(&self) -> &dyn InlineDialect {
        self
    }
}

const FLAG_CONDITIONS: &str = "a ae b be c e g ge l le o p s z";

impl InlineDialect for X86_64 {
    fn general(&self) -> Units {
        0xffff
    }

    fn constraint(&self, letter: char) -> Option<Constraint> {
        let only = |register| Constraint::Registers(unit(register));
        Some(match letter {
            'a' => only(RAX),
            'b' => only(RBX),
            'c' => only(RCX),
            'd' => only(RDX),
            'S' => only(RSI),
            'D' => only(RDI),
            'q' | 'l' => Constraint::Registers(self.general()),
            'Q' => Constraint::Registers(0xf),
            'R' => Constraint::Registers(0xff),
            'x' | 'v' => Constraint::Registers(0xffff << 16),
            'I' => Constraint::Number(|it| (0..32).contains(&it)),
            'J' => Constraint::Number(|it| (0..64).contains(&it)),
            'K' => Constraint::Number(|it| i8::try_from(it).is_ok()),
            'L' => Constraint::Number(|it| [0xff, 0xffff, 0xffff_ffff].contains(&it)),
            'M' => Constraint::Number(|it| (0..4).contains(&it)),
            'N' => Constraint::Number(|it| u8::try_from(it).is_ok()),
            'O' => Constraint::Number(|it| (0..128).contains(&it)),
            'e' => Constraint::Number(|it| i32::try_from(it).is_ok()),
            'Z' => Constraint::Number(|it| u32::try_from(it).is_ok()),
            _ => return None,
        })
    }

    fn register_named(&self, name: &str) -> Option<Register> {
        let spells = |&it: &Register| [1, 2, 4, 8].iter().any(|&size| text::register(it, Width::S, size)[1..] == *name);
        let high = ["ah", "ch", "dh", "bh"].iter().position(|&it| it == name).map(|number| Register(number as u8));
        let vector = name.strip_prefix(['x', 'y', 'z']).and_then(|it| it.strip_prefix("mm")?.parse::<u8>().ok());
        let is_unused = ["flags", "fpsr", "dirflag", "fpcr"].contains(&name)
            || ["st", "mm", "k"]
                .iter()
                .filter_map(|it| name.strip_prefix(it))
                .any(|it| it.len() < 4 && !it.contains(char::is_alphabetic));
        match vector {
            Some(number @ 0..16) => Some(xmm(number)),
            Some(16..32) => Some(Register::NONE),
            _ if is_unused => Some(Register::NONE),
            _ => (0..16).map(Register).filter(|&it| it != RSP).find(spells).or(high),
        }
    }

    fn link(&self) -> Option<Register> {
        None
    }

    fn takes_offset(&self, _: &str, offset: i64) -> bool {
        offset.unsigned_abs() < 1 << 30
    }

    fn reaches_frame(&self) -> bool {
        true
    }

    fn operand(&self, placed: &Placed, modifier: Option<char>, bytes: u8) -> Option<String> {
        let sized = modifier.map_or(Some(bytes), |letter| "bwkq".find(letter).map(|log| 1 << log));
        Some(match (placed, modifier) {
            (_, Some('z')) => ["b", "w", "l", "q"].get(bytes.checked_ilog2()? as usize)?.to_string(),
            (&Placed::Register(it), None | Some('x')) if !is_general(it) => whole(it),
            (&Placed::Register(it), Some('t')) if !is_general(it) => whole(it).replace('x', "y"),
            (&Placed::Register(it), Some('h')) => format!("%{}", ["ah", "ch", "dh", "bh"].get(it.index())?),
            (&Placed::Register(it), Some('a')) => format!("({})", whole(it)),
            (&Placed::Register(it), Some('A')) => format!("*{}", whole(it)),
            (&Placed::Register(it), Some('V')) => FILE.names[it.index()].into(),
            (&Placed::Register(it), Some('P')) => text::register(it, Width::S, bytes),
            (&Placed::Register(it), _) => text::register(it, Width::S, sized?),
            (Placed::Number(value), Some('P' | 'p' | 'a')) => value.to_string(),
            (Placed::Number(value), _) => sized.map(|_| format!("${value}"))?,
            (Placed::Symbol(name), Some('P' | 'p')) => name.clone(),
            (Placed::Symbol(name), Some('a')) => format!("{name}(%rip)"),
            (Placed::Symbol(name), _) => sized.map(|_| format!("${name}"))?,
            (&Placed::Memory(base, offset), Some('H')) => format!("{}({})", offset + 8, whole(base)),
            (&Placed::Memory(base, offset), _) if sized.is_some() || modifier == Some('P') => {
                format!("{offset}({})", whole(base))
            }
            (Placed::Memory(..), _) => return None,
        })
    }

    fn read_flag(&self, condition: &str, register: Register) -> Option<String> {
        let [byte, long] = [1, 4].map(|size| text::register(register, Width::S, size));
        let is_known = FLAG_CONDITIONS.split(' ').any(|it| it == condition.strip_prefix('n').unwrap_or(condition));
        is_known.then(|| format!("\n\tset{condition} {byte}\n\tmovzbl {byte}, {long}"))
    }

    fn has_choices(&self) -> bool {
        true
    }
}
