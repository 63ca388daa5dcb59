//! Atomic operations, thread-local addresses, the stack's guard, and the dialect of inline assembly.
//!
//! Armv8.0 changes memory atomically only by a loop round an exclusive load and store. x16 is free in any sequence.

use object::elf;
use weir_graph::{AtomicOperation, GlobalId, MemoryOrder};

use super::Aarch64;
use super::instructions::{CONDITIONS, Opcode, is_sum, mask_fields};
use super::registers::{LINK, SCRATCH, V0, is_general};
use crate::machine::{Register, Symbol, Units};
use crate::sequence::{
    Atomic, Constraint, Demands, InlineDialect, Placed, Primitive, Runtime, Speller, Spelling, ThreadAccess,
};

const FREE: u32 = SCRATCH.0 as u32;
const WIDE: u32 = 1 << 31;
const LOAD_WORD: u32 = 0xf940_0000;

/// An instruction on three registers.
fn three(opcode: Opcode, [to, left, right]: [u32; 3], out: &mut Spelling) {
    let row = opcode.row();
    out.word(row.bits | WIDE | right << 16 | left << 5 | to, format!("{} x{to}, x{left}, x{right}", row.mnemonic));
}

fn relocated(kind: u32, symbol: Symbol, word: u32, line: String, out: &mut Spelling) {
    out.relocate(0, kind, symbol, 0);
    out.word(word, line);
}

fn read_thread_pointer(to: u32, out: &mut Spelling) {
    out.word(0xd53b_d040 | to, format!("mrs x{to}, tpidr_el0"));
}

/// Loads an entry of the global offset table. `operators` are the assembler's for its page and its offset.
fn load_entry(to: u32, symbol: Symbol, kinds: [u32; 2], operator: &str, out: &mut Spelling) {
    let name = out.names.symbol(symbol);
    relocated(kinds[0], symbol, Opcode::Adrp.row().bits | to, format!("adrp x{to}, :{operator}:{name}"), out);
    relocated(kinds[1], symbol, LOAD_WORD | to << 5 | to, format!("ldr x{to}, [x{to}, :{operator}_lo12:{name}]"), out);
}

fn spell_thread_address(global: GlobalId, access: ThreadAccess, to: u32, out: &mut Spelling) {
    let symbol = Symbol::Global(global);
    let (name, add) = (out.names.symbol(symbol), Opcode::AddLow.row().bits | to << 5 | to);
    match access {
        ThreadAccess::Fixed => {
            read_thread_pointer(to, out);
            let high = format!("add x{to}, x{to}, #:tprel_hi12:{name}, lsl #12");
            relocated(elf::R_AARCH64_TLSLE_ADD_TPREL_HI12, symbol, add | 1 << 22, high, out);
            let low = format!("add x{to}, x{to}, #:tprel_lo12_nc:{name}");
            return relocated(elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC, symbol, add, low, out);
        }
        ThreadAccess::InTable => {
            let kinds = [elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC];
            load_entry(to, symbol, kinds, "gottprel", out);
        }
        ThreadAccess::Dynamic => {
            let page = Opcode::Adrp.row().bits;
            relocated(elf::R_AARCH64_TLSDESC_ADR_PAGE21, symbol, page, format!("adrp x0, :tlsdesc:{name}"), out);
            let load = format!("ldr x1, [x0, :tlsdesc_lo12:{name}]");
            relocated(elf::R_AARCH64_TLSDESC_LD64_LO12, symbol, LOAD_WORD | 1, load, out);
            relocated(elf::R_AARCH64_TLSDESC_ADD_LO12, symbol, add, format!("add x0, x0, :tlsdesc_lo12:{name}"), out);
            let call = format!(".tlsdesccall {name}\n\tblr x1");
            relocated(elf::R_AARCH64_TLSDESC_CALL, symbol, Opcode::CallIndirect.row().bits | 1 << 5, call, out);
        }
    }
    read_thread_pointer(FREE, out);
    three(Opcode::Add, [to, FREE, to], out);
}

fn load_guard(to: u32, out: &mut Spelling) {
    let kinds = [elf::R_AARCH64_ADR_GOT_PAGE, elf::R_AARCH64_LD64_GOT_LO12_NC];
    load_entry(to, Symbol::Runtime(Runtime::GuardValue), kinds, "got", out);
    out.word(LOAD_WORD | to << 5 | to, format!("ldr x{to}, [x{to}]"));
}

fn spell_atomic(Atomic { operation, order, bytes, .. }: Atomic, registers: &[u32], out: &mut Spelling) {
    let (log, bank, result) = (bytes.ilog2(), if bytes == 8 { 'x' } else { 'w' }, registers[0]);
    let access = |bits: u32, mnemonic: &str, data: u32, address: u32, out: &mut Spelling| {
        let status = if mnemonic.starts_with("st") && mnemonic.ends_with("xr") { "w16, " } else { "" };
        let line = format!("{mnemonic}{} {status}{bank}{data}, [x{address}]", ["b", "h", "", ""][log as usize]);
        out.word(bits | log << 30 | address << 5 | data, line);
    };
    let (address, inputs) = match (operation, &registers[1..]) {
        (AtomicOperation::Fence, _) if order == MemoryOrder::Relaxed => return,
        (AtomicOperation::Fence, _) if order == MemoryOrder::Acquire => return out.word(0xd503_39bf, "dmb ishld"),
        (AtomicOperation::Fence, _) => return out.word(0xd503_3bbf, "dmb ish"),
        (AtomicOperation::Load, &[address]) if order.acquires() => {
            return access(0x08df_fc00, "ldar", result, address, out);
        }
        (AtomicOperation::Load, &[address]) => return access(0x3940_0000, "ldr", result, address, out),
        (AtomicOperation::Store, &[address, value]) if order.releases() => {
            return access(0x089f_fc00, "stlr", value, address, out);
        }
        (AtomicOperation::Store, &[address, value]) => return access(0x3900_0000, "str", value, address, out),
        (AtomicOperation::Exchange | AtomicOperation::CompareExchange, _) => (registers[1], &registers[2..]),
        (AtomicOperation::Add | AtomicOperation::And | AtomicOperation::Or | AtomicOperation::Xor, _) => {
            (registers[2], &registers[3..])
        }
        (AtomicOperation::Load | AtomicOperation::Store, _) => panic!("{operation:?} has the wrong operands"),
    };
    let again = out.label("81");
    let load = if order.acquires() { "ldaxr" } else { "ldxr" };
    access(0x085f_7c00 | u32::from(order.acquires()) << 15, load, result, address, out);
    let changed = |opcode: Opcode, out: &mut Spelling| {
        three(opcode, [registers[1], result, inputs[0]], out);
        registers[1]
    };
    let new = match operation {
        AtomicOperation::Exchange => inputs[0],
        AtomicOperation::CompareExchange => {
            let (expected, extension) = (inputs[0], ["uxtb", "uxth", "uxtw", "uxtx"][log as usize]);
            let compare = Opcode::CmpExtended.row().bits | if bytes == 8 { WIDE } else { 0 };
            out.word(
                compare | expected << 16 | log << 13 | result << 5,
                format!("cmp {bank}{result}, {bank}{expected}, {extension}"),
            );
            out.word(Opcode::BranchIf.row().bits | 3 << 5 | 1, "b.ne 82f");
            inputs[1]
        }
        AtomicOperation::Add => changed(Opcode::Add, out),
        AtomicOperation::And => changed(Opcode::And, out),
        AtomicOperation::Or => changed(Opcode::Orr, out),
        AtomicOperation::Xor => changed(Opcode::Eor, out),
        AtomicOperation::Load | AtomicOperation::Store | AtomicOperation::Fence => {
            panic!("{operation:?} needs no loop")
        }
    };
    let store = if order.releases() { "stlxr" } else { "stxr" };
    access(0x0800_7c00 | FREE << 16 | u32::from(order.releases()) << 15, store, new, address, out);
    out.word(0x3500_0000 | ((out.distance_to(again) / 4) as u32 & 0x7_ffff) << 5 | FREE, "cbnz w16, 81b");
    out.label("82");
}

impl Speller for Aarch64 {
    fn demands(&self, primitive: Primitive) -> Demands {
        match primitive {
            // The function of a descriptor keeps every other register.
            Primitive::ThreadAddress(_, ThreadAccess::Dynamic) => {
                Demands { result: Register(0), temporaries: 0, clobbers: 1 << 1 }
            }
            Primitive::Atomic(it) => {
                Demands { temporaries: it.operation.arithmetic().is_some().into(), ..Demands::default() }
            }
            _ => Demands::default(),
        }
    }

    fn spell(&self, primitive: Primitive, registers: &[Register], out: &mut Spelling) {
        let registers: Vec<u32> = registers.iter().map(|it| it.0.into()).collect();
        let (result, address) = (registers[0], registers[registers.len() - 1]);
        match primitive {
            Primitive::Atomic(atomic) => spell_atomic(atomic, &registers, out),
            Primitive::ThreadAddress(global, access) => spell_thread_address(global, access, result, out),
            Primitive::SetGuard => {
                load_guard(result, out);
                out.word(0xf900_0000 | address << 5 | result, format!("str x{result}, [x{address}]"));
                out.word(Opcode::Movz.row().bits | result, format!("movz w{result}, #0"));
            }
            Primitive::CheckGuard => {
                load_guard(FREE, out);
                out.word(LOAD_WORD | address << 5 | result, format!("ldr x{result}, [x{address}]"));
                three(Opcode::Eor, [result, result, FREE], out);
                out.word(Opcode::Movz.row().bits | FREE, "movz w16, #0");
                out.word(0xb400_0000 | 2 << 5 | result, format!("cbz x{result}, 82f"));
                let failure = Runtime::GuardFailure;
                let call = format!("bl {}", failure.name());
                relocated(elf::R_AARCH64_CALL26, Symbol::Runtime(failure), Opcode::Call.row().bits, call, out);
                out.label("82");
            }
        }
    }

    fn inline_dialect(&self) -> &dyn InlineDialect {
        self
    }
}

/// Whether one `mov` makes it in a register of so many bytes.
fn is_moved(value: i64, size: u8) -> bool {
    let mask = u64::MAX >> (64 - 8 * size);
    let is_quarter = |bits: u64| (0..64).step_by(16).any(|shift| bits & mask & !(0xffff << shift) == 0);
    is_quarter(value as u64) || is_quarter(!value as u64) || mask_fields(value as u64, size).is_some()
}

impl InlineDialect for Aarch64 {
    fn general(&self) -> Units {
        0x7fff_ffff
    }

    fn constraint(&self, letter: char) -> Option<Constraint> {
        Some(match letter {
            'w' => Constraint::Registers(0xffff_ffff << 32),
            'x' => Constraint::Registers(0xffff << 32),
            'y' => Constraint::Registers(0xff << 32),
            'I' => Constraint::Number(|it| is_sum(it as u64)),
            'J' => Constraint::Number(|it| is_sum(it.wrapping_neg() as u64)),
            'K' => Constraint::Number(|it| mask_fields(it as u64, 4).is_some()),
            'L' => Constraint::Number(|it| mask_fields(it as u64, 8).is_some()),
            'M' => Constraint::Number(|it| is_moved(it, 4)),
            'N' => Constraint::Number(|it| is_moved(it, 8)),
            'Z' => Constraint::Number(|it| it == 0),
            'S' => Constraint::Symbol,
            'Q' => Constraint::Memory,
            _ => return None,
        })
    }

    fn register_named(&self, name: &str) -> Option<Register> {
        let name = [("lr", "x30"), ("fp", "x29"), ("ip0", "x16"), ("ip1", "x17")]
            .iter()
            .find(|it| it.0 == name)
            .map_or(name, |it| it.1);
        match (name.split_at_checked(1)?.0, name[1..].parse::<u8>().ok()?) {
            ("x" | "w" | "r", 16) => Some(Register::NONE),
            ("x" | "w" | "r", number @ 0..31) => Some(Register(number)),
            ("v" | "q" | "d" | "s" | "h" | "b", number @ 0..32) => Some(Register(V0.0 + number)),
            _ => None,
        }
    }

    fn link(&self) -> Option<Register> {
        Some(LINK)
    }

    fn takes_offset(&self, _: &str, offset: i64) -> bool {
        offset == 0
    }

    fn operand(&self, placed: &Placed, modifier: Option<char>, _: u8) -> Option<String> {
        Some(match (placed, modifier) {
            (&Placed::Register(it), None | Some('w' | 'x')) if is_general(it) => {
                format!("{}{}", modifier.unwrap_or('x'), it.0)
            }
            (&Placed::Register(it), None | Some('b' | 'h' | 's' | 'd' | 'q')) if !is_general(it) => {
                format!("{}{}", modifier.unwrap_or('v'), it.0 - V0.0)
            }
            (Placed::Register(it), Some('a')) | (Placed::Memory(it, _), None | Some('a')) => format!("[x{}]", it.0),
            (Placed::Number(0), Some(bank @ ('w' | 'x'))) => format!("{bank}zr"),
            (Placed::Number(value), None | Some('w' | 'x')) => value.to_string(),
            (Placed::Symbol(name), None) => name.clone(),
            _ => return None,
        })
    }

    fn read_flag(&self, condition: &str, register: Register) -> Option<String> {
        (CONDITIONS.contains(&condition) || ["cs", "cc"].contains(&condition))
            .then(|| format!("\n\tcset w{}, {condition}", register.0))
    }
}
