//! The 16-bit MSP430 processor, with the timings of the x1xx and x2xx families. Peripheral registers are plain memory.

use crate::{Core, Fault, Program, UNWRITTEN};

const PC: usize = 0;
const SP: usize = 1;
const SR: usize = 2;
const CONSTANTS: usize = 3;

const CARRY: u16 = 1;
const ZERO: u16 = 2;
const NEGATIVE: u16 = 4;
const CPU_OFF: u16 = 0x10;
const OVERFLOW: u16 = 0x100;

const PERIPHERALS_END: usize = 0x200;
const ILLEGAL: Fault = "an illegal instruction";

/// In the order of the timing tables. A generated constant is timed as a register.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Register,
    Indexed,
    Indirect,
    Increment,
    Immediate,
}

#[derive(Clone, Copy)]
struct Operand {
    mode: Mode,
    register: usize,
    address: u16,
    value: u16,
}

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Absent,
    Flash,
    Writable,
}

pub(crate) struct Msp430 {
    registers: [u16; 16],
    memory: Vec<u8>,
    cells: Vec<Cell>,
    /// The width of the current instruction.
    mask: u16,
}

impl Msp430 {
    pub(crate) fn new(program: &Program) -> Result<Msp430, String> {
        let (mut memory, mut cells) = (vec![UNWRITTEN; 0x10000], vec![Cell::Writable; 0x10000]);
        memory[..PERIPHERALS_END].fill(0);
        program.load(&mut memory)?;
        // A program that was linked for no part has no peripherals, so that a null pointer is caught.
        if program.symbol("__WDTCTL").is_none() {
            cells[..PERIPHERALS_END].fill(Cell::Absent);
        }
        for span in &program.constants {
            cells.iter_mut().take(span.end as usize).skip(span.start as usize).for_each(|cell| *cell = Cell::Flash);
        }
        let mut core = Msp430 { registers: [0; 16], memory, cells, mask: 0xffff };
        let reset = program.symbol("__reset_vector").unwrap_or(0xfffe);
        (core.registers[PC], core.registers[SP]) = (core.word(reset as u16), program.stack_top()? as u16);
        Ok(core)
    }

    fn word(&self, address: u16) -> u16 {
        u16::from_le_bytes([self.memory[usize::from(address)], self.memory[usize::from(address.wrapping_add(1))]])
    }

    fn fetch(&mut self) -> u16 {
        let word = self.word(self.registers[PC]);
        self.registers[PC] = self.registers[PC].wrapping_add(2);
        word
    }

    fn is_byte(&self) -> bool {
        self.mask == 0xff
    }

    fn sign(&self) -> u16 {
        self.mask ^ self.mask >> 1
    }

    fn cell(&self, address: u16) -> Result<Cell, Fault> {
        match self.cells[usize::from(address)] {
            Cell::Absent => Err("an access through a null pointer, or to a peripheral without -mmcu"),
            _ if !self.is_byte() && address & 1 == 1 => Err("a word access at an odd address"),
            cell => Ok(cell),
        }
    }

    fn load(&self, address: u16) -> Result<u16, Fault> {
        self.cell(address).map(|_| self.word(address) & self.mask)
    }

    fn store(&mut self, address: u16, value: u16) -> Result<(), Fault> {
        if self.cell(address)? == Cell::Flash {
            return Err("a write to flash");
        }
        self.memory[usize::from(address)] = value as u8;
        if !self.is_byte() {
            self.memory[usize::from(address) + 1] = (value >> 8) as u8;
        }
        Ok(())
    }

    fn push(&mut self, value: u16) -> Result<(), Fault> {
        self.registers[SP] = self.registers[SP].wrapping_sub(2);
        self.store(self.registers[SP], value)
    }

    fn pop(&mut self) -> Result<u16, Fault> {
        self.operand(SP as u16, 3).map(|operand| operand.value)
    }

    /// Takes the low four bits of `register` and the low two of `mode`.
    fn operand(&mut self, register: u16, mode: u16) -> Result<Operand, Fault> {
        let (register, bits) = (usize::from(register & 15), usize::from(mode & 3));
        let mode = [Mode::Register, Mode::Indexed, Mode::Indirect, Mode::Increment][bits];
        let (mode, register, value) = match (register, mode) {
            (CONSTANTS, _) => (Mode::Register, CONSTANTS, [0, 1, 2, 0xffff][bits]),
            (SR, Mode::Indirect | Mode::Increment) => (Mode::Register, CONSTANTS, 1 << bits),
            (_, Mode::Register) => (mode, register, self.registers[register]),
            (PC, Mode::Increment) => (Mode::Immediate, PC, self.fetch()),
            _ => {
                let base = if register == SR { 0 } else { self.registers[register] };
                let address = if mode == Mode::Indexed { base.wrapping_add(self.fetch()) } else { base };
                if mode == Mode::Increment {
                    self.registers[register] = base.wrapping_add(if self.is_byte() && register != SP { 1 } else { 2 });
                }
                return Ok(Operand { mode, register, address, value: self.load(address)? });
            }
        };
        Ok(Operand { mode, register, address: 0, value: value & self.mask })
    }

    fn assign(&mut self, to: Operand, value: u16) -> Result<(), Fault> {
        match to.mode {
            Mode::Register if to.register == SP => self.registers[SP] = value & self.mask & !1,
            Mode::Register => self.registers[to.register] = value & self.mask,
            Mode::Immediate => return Err(ILLEGAL),
            Mode::Indexed | Mode::Indirect | Mode::Increment => self.store(to.address, value)?,
        }
        Ok(())
    }

    fn with_flags(&mut self, value: u16, carry: bool, overflow: bool) -> u16 {
        let flag = |is_set: bool, bit: u16| if is_set { bit } else { 0 };
        self.registers[SR] = self.registers[SR] & !(CARRY | ZERO | NEGATIVE | OVERFLOW)
            | flag(carry, CARRY)
            | flag(value & self.mask == 0, ZERO)
            | flag(value & self.sign() != 0, NEGATIVE)
            | flag(overflow, OVERFLOW);
        value
    }

    fn add(&mut self, left: u16, right: u16, carry: u16) -> u16 {
        let wide = u32::from(left) + u32::from(right) + u32::from(carry);
        let sum = wide as u16;
        self.with_flags(sum, wide > self.mask.into(), (left ^ sum) & (right ^ sum) & self.sign() != 0)
    }

    fn add_decimal(&mut self, left: u16, right: u16, mut carry: u16) -> u16 {
        let mut sum = 0;
        for shift in (0..self.mask.count_ones()).step_by(4) {
            let digit = (left >> shift & 15) + (right >> shift & 15) + carry;
            carry = u16::from(digit > 9);
            sum |= ((digit - 10 * carry) & 15) << shift;
        }
        self.with_flags(sum, carry == 1, false)
    }

    fn two_operands(&mut self, code: u16) -> Result<u8, Fault> {
        if code & 0x8f == 0x83 {
            return Err(ILLEGAL);
        }
        let from = self.operand(code >> 8, code >> 4)?;
        let to = self.operand(code, code >> 7 & 1)?;
        let (source, old, carry) = (from.value, to.value, self.registers[SR] & CARRY);
        let inverse = source ^ self.mask;
        let result = match code >> 12 {
            4 => source,
            5 => self.add(old, source, 0),
            6 => self.add(old, source, carry),
            7 => self.add(old, inverse, carry),
            8 | 9 => self.add(old, inverse, 1),
            10 => self.add_decimal(old, source, carry),
            12 => old & inverse,
            13 => old | source,
            14 => self.with_flags(old ^ source, old != source, old & source & self.sign() != 0),
            _ => self.with_flags(old & source, old & source != 0, false),
        };
        let only_tests = matches!(code >> 12, 9 | 11);
        if !only_tests {
            self.assign(to, result)?;
        }
        let cycles = match (to.mode, to.register) {
            (Mode::Register, PC) => [2, 3, 2, 3, 3],
            (Mode::Register, _) => [1, 3, 2, 2, 2],
            _ => [4, 6, 5, 5, 5],
        };
        Ok(cycles[from.mode as usize])
    }

    fn one_operand(&mut self, code: u16) -> Result<u8, Fault> {
        const RETI: u16 = 0x1300;
        if code == RETI {
            self.registers[SR] = self.pop()?;
            self.registers[PC] = self.pop()?;
            return Ok(5);
        }
        let operation = code >> 7 & 7;
        if operation > 5 || operation & 1 == 1 && self.is_byte() {
            return Err(ILLEGAL);
        }
        let operand @ Operand { value, mode, .. } = self.operand(code, code >> 4)?;
        let carried = if self.registers[SR] & CARRY == 0 { 0 } else { self.sign() };
        let result = match operation {
            0 => self.with_flags(value >> 1 | carried, value & 1 == 1, false),
            1 => value.swap_bytes(),
            2 => self.with_flags(value >> 1 | value & self.sign(), value & 1 == 1, false),
            3 => self.with_flags(value as i8 as u16, value as u8 != 0, false),
            4 => return self.push(value).map(|()| [3, 5, 4, 5, 4][mode as usize]),
            _ => {
                let next = std::mem::replace(&mut self.registers[PC], value);
                return self.push(next).map(|()| [4, 5, 4, 5, 5][mode as usize]);
            }
        };
        self.assign(operand, result).map(|()| [1, 4, 3, 3, 3][mode as usize])
    }

    fn jump(&mut self, code: u16) -> u8 {
        let [carry, zero, negative, overflow] =
            [CARRY, ZERO, NEGATIVE, OVERFLOW].map(|it| self.registers[SR] & it != 0);
        let taken = [!zero, zero, !carry, carry, negative, negative == overflow, negative != overflow, true];
        if taken[usize::from(code >> 10 & 7)] {
            self.registers[PC] = self.registers[PC].wrapping_add_signed((code << 6) as i16 >> 6 << 1);
        }
        2
    }
}

impl Core for Msp430 {
    fn step(&mut self) -> Result<u8, Fault> {
        if self.registers[SR] & CPU_OFF != 0 {
            return Ok(1);
        }
        if self.registers[PC] & 1 == 1 || self.cells[usize::from(self.registers[PC])] == Cell::Absent {
            return Err("a jump out of the program");
        }
        let code = self.fetch();
        self.mask = if code & 0x40 == 0 { 0xffff } else { 0xff };
        match code {
            0x4000.. => self.two_operands(code),
            0x2000.. => Ok(self.jump(code)),
            0x1000..0x1400 => self.one_operand(code),
            _ => Err(ILLEGAL),
        }
    }

    fn program_counter(&self) -> u32 {
        self.registers[PC].into()
    }

    fn stack(&self) -> Option<u32> {
        Some(self.registers[SP].into())
    }

    fn return_address(&self) -> u32 {
        self.word(self.registers[SP]).into()
    }

    fn argument(&self) -> u8 {
        self.registers[12] as u8
    }
}
