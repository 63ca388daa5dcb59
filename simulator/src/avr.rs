//! The classic AVR processor. Its family comes from the ELF flags, and an instruction that the family lacks is a fault.
//! I/O registers are plain memory.

use crate::{Core, Fault, Program, Setup, UNWRITTEN};

/// Addresses in the data space, which begins with the 32 registers.
const X: usize = 26;
const Y: usize = 28;
const Z: usize = 30;
const IO: usize = 0x20;
const RAMPZ: usize = 0x5b;
const EIND: usize = 0x5c;
const SPL: usize = 0x5d;
const SPH: usize = 0x5e;
const SREG: usize = 0x5f;

const CARRY: u8 = 1;
const ZERO: u8 = 2;
const NEGATIVE: u8 = 4;
const OVERFLOW: u8 = 8;
const SIGN: u8 = 0x10;
const HALF_CARRY: u8 = 0x20;
const TRANSFER: u8 = 0x40;
const INTERRUPTS: u8 = 0x80;

const ILLEGAL: Fault = "an instruction that the part does not have";

pub(crate) struct Avr {
    /// As in `avr5`.
    family: u32,
    flash: Vec<u8>,
    /// In words, like the next.
    program_end: u32,
    counter: u32,
    data: Vec<u8>,
    /// The half of the stack pointer that has been written, while the other has not.
    written_half: Option<usize>,
}

impl Avr {
    pub(crate) fn new(program: &Program, setup: &Setup) -> Result<Avr, String> {
        let family = program.flags & 0x7f;
        if ![2, 25, 3, 31, 35, 4, 5, 51, 6].contains(&family) {
            return Err("it is not for a classic AVR".to_owned());
        }
        let most = if matches!(family, 2 | 25 | 4) { 1 << 13 } else { 1 << 18 };
        let mut flash = vec![0xff; setup.flash_bytes.unwrap_or(most).next_power_of_two() as usize];
        program.load(&mut flash)?;
        let top = program.stack_top()?;
        let has_external_ram = program.variables.iter().any(|span| span.end > top);
        let mut data = vec![0; if has_external_ram { 0x10000 } else { (top as usize).max(SREG + 1) }];
        let ram_start = program.symbol("__data_start").map_or(usize::MAX, |start| start as usize & 0xffff);
        data[..IO].fill(UNWRITTEN);
        data.iter_mut().skip(ram_start.max(SREG + 1)).for_each(|byte| *byte = UNWRITTEN);
        let mut core =
            Avr { family, flash, program_end: program.flash_end() / 2, counter: 0, data, written_half: None };
        core.set_pair(SPL, (top - 1) as u16);
        Ok(core)
    }

    fn require(&self, families: &[u32]) -> Result<(), Fault> {
        if families.contains(&self.family) { Ok(()) } else { Err(ILLEGAL) }
    }

    fn require_multiply(&self) -> Result<(), Fault> {
        self.require(&[4, 5, 51, 6])
    }

    /// `movw`, and `lpm` to any register.
    fn require_enhanced(&self) -> Result<(), Fault> {
        self.require(&[25, 35, 4, 5, 51, 6])
    }

    /// The bytes of a return address.
    fn counter_bytes(&self) -> u8 {
        if self.family == 6 { 3 } else { 2 }
    }

    fn flash_byte(&self, address: u32) -> u8 {
        self.flash[address as usize & (self.flash.len() - 1)]
    }

    fn fetch(&mut self) -> u16 {
        let word = u16::from_le_bytes([self.flash_byte(2 * self.counter), self.flash_byte(2 * self.counter + 1)]);
        self.counter += 1;
        word
    }

    fn pair(&self, low: usize) -> u16 {
        u16::from_le_bytes([self.data[low], self.data[low + 1]])
    }

    fn set_pair(&mut self, low: usize, value: u16) {
        [self.data[low], self.data[low + 1]] = value.to_le_bytes();
    }

    fn load(&self, address: usize) -> Result<u8, Fault> {
        self.data.get(address).copied().ok_or("a read past the end of RAM")
    }

    fn store(&mut self, address: usize, value: u8) -> Result<(), Fault> {
        match address {
            ..IO => return Err("a write through a null pointer"),
            SPL | SPH if self.data.len() > 0x100 => {
                self.written_half = self.written_half.is_none_or(|half| half == address).then_some(address);
            }
            _ => {}
        }
        *self.data.get_mut(address).ok_or("a write past the end of RAM")? = value;
        Ok(())
    }

    fn push(&mut self, value: u8) -> Result<(), Fault> {
        let pointer = self.pair(SPL);
        self.set_pair(SPL, pointer.wrapping_sub(1));
        self.written_half = None;
        self.store(pointer.into(), value)
    }

    fn pop(&mut self) -> Result<u8, Fault> {
        self.set_pair(SPL, self.pair(SPL).wrapping_add(1));
        self.load(self.pair(SPL).into())
    }

    fn jump(&mut self, to: u32) -> Result<(), Fault> {
        self.counter = to & (self.flash.len() as u32 / 2 - 1);
        match self.counter {
            0 => Err("a jump to the reset vector"),
            to if to >= self.program_end => Err("a jump out of the program"),
            _ => Ok(()),
        }
    }

    /// Gives the cycles of the pushes.
    fn call(&mut self, to: u32) -> Result<u8, Fault> {
        for index in 0..self.counter_bytes() {
            self.push((self.counter >> (8 * index)) as u8)?;
        }
        self.jump(to).map(|()| self.counter_bytes())
    }

    fn skip_if(&mut self, condition: bool) -> u8 {
        if !condition {
            return 1;
        }
        let code = self.fetch();
        let has_two_words = code & 0xfc0f == 0x9000 || code & 0xfe0c == 0x940c;
        self.counter += u32::from(has_two_words);
        2 + u8::from(has_two_words)
    }

    fn flag(&self, bit: u8) -> bool {
        self.data[SREG] & bit != 0
    }

    fn set_flag(&mut self, bit: u8, value: bool) {
        self.data[SREG] = self.data[SREG] & !bit | if value { bit } else { 0 };
    }

    fn with_flags(&mut self, result: u8, overflow: bool) -> u8 {
        self.set_flag(ZERO, result == 0);
        self.set_flag(NEGATIVE, result >= 0x80);
        self.set_flag(OVERFLOW, overflow);
        self.set_flag(SIGN, (result >= 0x80) != overflow);
        result
    }

    fn add(&mut self, left: u8, right: u8, carry: bool) -> u8 {
        let sum = left.wrapping_add(right).wrapping_add(carry.into());
        let carries = left & right | (left | right) & !sum;
        self.set_flag(CARRY, carries >= 0x80);
        self.set_flag(HALF_CARRY, carries & 8 != 0);
        self.with_flags(sum, (left ^ sum) & (right ^ sum) >= 0x80)
    }

    /// One that continues a chain takes the carry, and can only clear the zero flag.
    fn subtract(&mut self, left: u8, right: u8, is_chained: bool) -> u8 {
        let difference = left.wrapping_sub(right).wrapping_sub((is_chained && self.flag(CARRY)).into());
        let (borrows, was_zero) = (!left & right | (!left | right) & difference, !is_chained || self.flag(ZERO));
        self.set_flag(CARRY, borrows >= 0x80);
        self.set_flag(HALF_CARRY, borrows & 8 != 0);
        self.with_flags(difference, (left ^ right) & (left ^ difference) >= 0x80);
        self.set_flag(ZERO, was_zero && difference == 0);
        difference
    }

    fn shift_right(&mut self, value: u8, top: bool) -> u8 {
        self.set_flag(CARRY, value & 1 == 1);
        self.with_flags(value >> 1 | u8::from(top) << 7, top != (value & 1 == 1))
    }

    fn multiply(&mut self, left: i16, right: i16, is_fractional: bool) -> Result<u8, Fault> {
        self.require_multiply()?;
        let product = left.wrapping_mul(right) as u16;
        let result = product << u8::from(is_fractional);
        self.set_flag(CARRY, product >= 0x8000);
        self.set_flag(ZERO, result == 0);
        self.set_pair(0, result);
        Ok(2)
    }

    /// `nop`, `movw` and the signed multiplications.
    fn pairs_and_products(&mut self, code: u16) -> Result<u8, Fault> {
        let (left, right) = (usize::from(code >> 4 & 15), usize::from(code & 15));
        let signed = |value: u8| i16::from(value as i8);
        let (first, second) = (self.data[16 + left % 8], self.data[16 + right % 8]);
        match (code >> 8, left >= 8, right >= 8) {
            (0, ..) => (code == 0).then_some(1).ok_or(ILLEGAL),
            (1, ..) => self.require_enhanced().map(|()| self.set_pair(2 * left, self.pair(2 * right))).map(|()| 1),
            (2, ..) => self.multiply(signed(self.data[16 + left]), signed(self.data[16 + right]), false),
            (_, false, false) => self.multiply(signed(first), second.into(), false),
            (_, false, true) => self.multiply(first.into(), second.into(), true),
            (_, true, false) => self.multiply(signed(first), signed(second), true),
            (_, true, true) => self.multiply(signed(first), second.into(), true),
        }
    }

    fn two_registers(&mut self, code: u16, to: usize) -> u8 {
        let (left, right) = (self.data[to], self.data[usize::from(code & 15 | code >> 5 & 16)]);
        let result = match code >> 10 {
            1 | 2 => self.subtract(left, right, true),
            3 => self.add(left, right, false),
            4 => return self.skip_if(left == right),
            5 | 6 => self.subtract(left, right, false),
            7 => self.add(left, right, self.flag(CARRY)),
            8 => self.with_flags(left & right, false),
            9 => self.with_flags(left ^ right, false),
            10 => self.with_flags(left | right, false),
            _ => right,
        };
        let only_compares = matches!(code >> 10, 1 | 5);
        self.data[to] = if only_compares { left } else { result };
        1
    }

    fn with_constant(&mut self, code: u16) -> u8 {
        let (to, constant) = (usize::from(16 + (code >> 4 & 15)), (code & 15 | code >> 4 & 0xf0) as u8);
        let value = self.data[to];
        let result = match code >> 12 {
            3 | 5 => self.subtract(value, constant, false),
            4 => self.subtract(value, constant, true),
            6 => self.with_flags(value | constant, false),
            7 => self.with_flags(value & constant, false),
            _ => constant,
        };
        let only_compares = code >> 12 == 3;
        self.data[to] = if only_compares { value } else { result };
        1
    }

    fn transfer(&mut self, code: u16, register: usize, address: u16) -> Result<u8, Fault> {
        match code & 0x200 {
            0 => self.data[register] = self.load(address.into())?,
            _ => self.store(address.into(), self.data[register])?,
        }
        Ok(2)
    }

    fn load_flash(&mut self, to: usize, is_extended: bool, increments: bool) -> Result<u8, Fault> {
        let page = if is_extended { self.require(&[31, 51, 6]).map(|()| self.data[RAMPZ])? } else { 0 };
        let address = u32::from(page) << 16 | u32::from(self.pair(Z));
        if increments {
            self.set_pair(Z, (address + 1) as u16);
        }
        if increments && is_extended {
            self.data[RAMPZ] = ((address + 1) >> 16) as u8;
        }
        self.data[to] = self.flash_byte(address);
        Ok(3)
    }

    /// The loads and stores without a displacement.
    fn access(&mut self, code: u16, register: usize) -> Result<u8, Fault> {
        const CLASH: Fault = "an access that changes its pointer and moves part of it, whose result is undefined";
        let (form, is_store) = (code & 15, code & 0x200 != 0);
        let pointer = match form {
            0 => {
                let address = self.fetch();
                return self.transfer(code, register, address);
            }
            5 | 7 if !is_store && register >= Z => return Err(CLASH),
            4..=7 if !is_store => {
                return self.require_enhanced().and_then(|()| self.load_flash(register, form >= 6, form & 1 == 1));
            }
            15 if is_store => return self.push(self.data[register]).map(|()| 2),
            15 => return self.pop().map(|value| self.data[register] = value).map(|()| 2),
            1 | 2 => Z,
            9 | 10 => Y,
            12..=14 => X,
            _ => return Err(ILLEGAL),
        };
        let old = self.pair(pointer);
        let (address, new) = match form & 3 {
            0 => (old, old),
            _ if register & !1 == pointer => return Err(CLASH),
            1 => (old, old.wrapping_add(1)),
            _ => (old.wrapping_sub(1), old.wrapping_sub(1)),
        };
        self.set_pair(pointer, new);
        self.transfer(code, register, address)
    }

    fn one_register(&mut self, code: u16, register: usize) -> Result<u8, Fault> {
        let value = self.data[register];
        self.data[register] = match code & 15 {
            0 => {
                self.set_flag(CARRY, true);
                self.with_flags(!value, false)
            }
            1 => self.subtract(0, value, false),
            2 => value.rotate_left(4),
            3 => self.with_flags(value.wrapping_add(1), value == 0x7f),
            5 => self.shift_right(value, value >= 0x80),
            6 => self.shift_right(value, false),
            7 => self.shift_right(value, self.flag(CARRY)),
            10 => self.with_flags(value.wrapping_sub(1), value == 0x80),
            8 | 9 => return self.without_operands(code),
            12.. => {
                self.require(&[3, 31, 35, 5, 51, 6])?;
                let to = u32::from(code >> 3 & 0x3e | code & 1) << 16 | u32::from(self.fetch());
                return if code & 2 == 0 { self.jump(to).map(|()| 3) } else { Ok(2 + self.call(to)?) };
            }
            _ => return Err(ILLEGAL),
        };
        Ok(1)
    }

    fn without_operands(&mut self, code: u16) -> Result<u8, Fault> {
        match code {
            _ if code & 0xff0f == 0x9408 => self.set_flag(1 << (code >> 4 & 7), code & 0x80 == 0),
            // `ret` and `reti`
            0x9508 | 0x9518 => {
                self.set_flag(INTERRUPTS, self.flag(INTERRUPTS) || code == 0x9518);
                let to = (0..self.counter_bytes()).try_fold(0, |to, _| self.pop().map(|it| to << 8 | u32::from(it)))?;
                return self.jump(to).map(|()| 2 + self.counter_bytes());
            }
            // `ijmp`, `eijmp`, `icall` and `eicall`
            0x9409 | 0x9419 | 0x9509 | 0x9519 => {
                let page = if code & 0x10 == 0 { 0 } else { self.require(&[6]).map(|()| self.data[EIND])? };
                let to = u32::from(page) << 16 | u32::from(self.pair(Z));
                return if code & 0x100 == 0 { self.jump(to).map(|()| 2) } else { Ok(1 + self.call(to)?) };
            }
            0x95c8 | 0x95d8 => return self.load_flash(0, code == 0x95d8, false),
            // `sleep`, from which nothing wakes
            0x9588 => self.counter -= 1,
            // `break` and `wdr`
            0x9598 | 0x95a8 => {}
            0x95e8 => return Err("'spm', which the simulator lacks,"),
            _ => return Err(ILLEGAL),
        }
        Ok(1)
    }

    /// `adiw` and `sbiw`.
    fn add_to_pair(&mut self, code: u16) -> u8 {
        let (low, constant) = (usize::from(24 + (code >> 3 & 6)), code & 15 | code >> 2 & 0x30);
        let value = self.pair(low);
        let ((result, carry), (_, overflow)) = match code & 0x100 {
            0 => (value.overflowing_add(constant), (value as i16).overflowing_add_unsigned(constant)),
            _ => (value.overflowing_sub(constant), (value as i16).overflowing_sub_unsigned(constant)),
        };
        self.with_flags((result >> 8) as u8, overflow);
        self.set_flag(ZERO, result == 0);
        self.set_flag(CARRY, carry);
        self.set_pair(low, result);
        2
    }

    /// `cbi`, `sbic`, `sbi` and `sbis`.
    fn port_bit(&mut self, code: u16) -> u8 {
        let (port, bit, is_set) = (IO + usize::from(code >> 3 & 31), 1 << (code & 7), code & 0x200 != 0);
        if code & 0x100 != 0 {
            return self.skip_if((self.data[port] & bit != 0) == is_set);
        }
        self.data[port] = self.data[port] & !bit | if is_set { bit } else { 0 };
        2
    }

    /// `bld`, `bst`, `sbrc` and `sbrs`.
    fn register_bit(&mut self, code: u16, register: usize) -> Result<u8, Fault> {
        let (value, bit) = (self.data[register], 1 << (code & 7));
        match code >> 9 & 3 {
            _ if code & 8 != 0 => return Err(ILLEGAL),
            0 => self.data[register] = value & !bit | if self.flag(TRANSFER) { bit } else { 0 },
            1 => self.set_flag(TRANSFER, value & bit != 0),
            form => return Ok(self.skip_if((value & bit != 0) == (form == 3))),
        }
        Ok(1)
    }
}

impl Core for Avr {
    fn step(&mut self) -> Result<u8, Fault> {
        let code = self.fetch();
        let (register, port) = (usize::from(code >> 4 & 31), IO + usize::from(code & 15 | code >> 5 & 0x30));
        let relative = |distance: i16| self.counter.wrapping_add_signed(distance.into());
        match code >> 8 {
            0x00..0x04 => self.pairs_and_products(code),
            0x04..0x30 => Ok(self.two_registers(code, register)),
            0x30..0x80 | 0xe0..0xf0 => Ok(self.with_constant(code)),
            0x80..0x90 | 0xa0..0xb0 => {
                let (base, offset) =
                    (if code & 8 == 0 { Z } else { Y }, code & 7 | code >> 7 & 0x18 | code >> 8 & 0x20);
                self.transfer(code, register, self.pair(base).wrapping_add(offset))
            }
            0x90..0x94 => self.access(code, register),
            0x94..0x96 => self.one_register(code, register),
            0x96..0x98 => Ok(self.add_to_pair(code)),
            0x98..0x9c => Ok(self.port_bit(code)),
            0x9c..0xa0 => self.multiply(
                self.data[register].into(),
                self.data[usize::from(code & 15 | code >> 5 & 16)].into(),
                false,
            ),
            0xb0..0xb8 => self.load(port).map(|value| self.data[register] = value).map(|()| 1),
            0xb8..0xc0 => self.store(port, self.data[register]).map(|()| 1),
            0xc0..0xd0 => self.jump(relative((code << 4) as i16 >> 4)).map(|()| 2),
            0xd0..0xe0 => Ok(1 + self.call(relative((code << 4) as i16 >> 4))?),
            0xf0..0xf8 if self.flag(1 << (code & 7)) == (code & 0x400 == 0) => {
                self.jump(relative((code << 6) as i16 >> 9)).map(|()| 2)
            }
            0xf0..0xf8 => Ok(1),
            _ => self.register_bit(code, register),
        }
    }

    fn program_counter(&self) -> u32 {
        2 * self.counter
    }

    fn stack(&self) -> Option<u32> {
        self.written_half.is_none().then(|| u32::from(self.pair(SPL)) + 1)
    }

    fn return_address(&self) -> u32 {
        let bytes = self.data.iter().skip(usize::from(self.pair(SPL)) + 1).take(self.counter_bytes().into());
        2 * bytes.fold(0, |address, &byte| address << 8 | u32::from(byte))
    }

    fn argument(&self) -> u8 {
        self.data[24]
    }
}
