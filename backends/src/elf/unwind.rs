//! Writes `.eh_frame`, or on a bare machine `.debug_frame`.

use gimli::write::{self as dwarf, CallFrameInstruction};
use object::elf;

use super::{Spot, Writer};
use crate::Code;
use crate::debug::Relocatable;
use crate::frame::Unwind;
use crate::sections::{Contents, Section};
use crate::target::System;

impl Writer<'_> {
    pub(super) fn write_unwind_table(&mut self, system: &System, functions: &[Code]) {
        if functions.is_empty() {
            return;
        }
        let basis = (system.return_address, system.initial_rules);
        let table = self.frame_table(basis, gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4, functions);
        let mut written = dwarf::EhFrame(Relocatable::new());
        table.write_eh_frame(&mut written).expect("the unwind rules can be encoded");
        let Relocatable { bytes, relocations } = written.0;
        let section = Section { name: ".eh_frame".into(), contents: Contents::Constant };
        let (section, start) = self.append(section, bytes.slice(), self.pointer_bytes);
        for (relocation, code) in relocations.iter().zip(functions) {
            let function = self.within_function(code.global, 0);
            self.relocate((section, start + relocation.offset as u64), system.distance_relocation, function, 0);
            if self.backend.target.architecture().has_shrinking_code() {
                self.relocate_distances(code, (section, start + relocation.offset as u64), 1);
            }
        }
    }

    pub(super) fn write_debug_frames(&mut self, basis: (u16, &[Unwind]), functions: &[Code]) {
        let (table, mut written) =
            (self.frame_table(basis, gimli::DW_EH_PE_absptr, functions), dwarf::DebugFrame(Relocatable::new()));
        table.write_debug_frame(&mut written).expect("the unwind rules can be encoded");
        let Relocatable { bytes, relocations } = written.0;
        let section = self.file.add_section(Vec::new(), b".debug_frame".into(), object::SectionKind::Debug);
        self.file.append_section_data(section, bytes.slice(), self.pointer_bytes);
        // Each entry names the one common entry, and then its function. An address has four bytes on these machines.
        for (pair, code) in relocations.chunks(2).zip(functions) {
            let [common, address] = [0, 1].map(|index| (section, pair[index].offset as u64));
            for (spot, target) in
                [(common, self.within_section((section, 0))), (address, self.within_function(code.global, 0))]
            {
                self.relocate(spot, self.pointer_relocation(false), target, 0);
            }
            if self.backend.target.architecture().has_shrinking_code() {
                self.relocate_distances(code, address, 0);
            }
        }
    }

    fn frame_table(
        &self,
        (return_address, initial_rules): (u16, &[Unwind]),
        addressing: gimli::DwEhPe,
        functions: &[Code],
    ) -> dwarf::FrameTable {
        let address_size = self.pointer_bytes as u8;
        let encoding = gimli::Encoding { address_size, format: gimli::Format::Dwarf32, version: 1 };
        let return_address = gimli::Register(return_address);
        let mut common = dwarf::CommonInformationEntry::new(encoding, 1, -(address_size as i8), return_address);
        common.fde_address_encoding = addressing;
        initial_rules.iter().for_each(|&rule| common.add_instruction(frame_instruction(rule)));
        let mut table = dwarf::FrameTable::default();
        let common = table.add_cie(common);
        for code in functions {
            let address = dwarf::Address::Symbol { symbol: code.global.index(), addend: 0 };
            let mut entry = dwarf::FrameDescriptionEntry::new(address, code.size() as u32);
            code.unwind.iter().for_each(|&(offset, rule)| entry.add_instruction(offset, frame_instruction(rule)));
            table.add_fde(common, entry);
        }
        table
    }

    /// Has the linker work out a function's size, and the steps between its rules. `entry` is where the table has its address.
    fn relocate_distances(&mut self, code: &Code, (section, entry): Spot, augmentation: usize) {
        let relocate = |this: &mut Self, at: usize, [set, subtract]: [u32; 2], [from, to]: [u32; 2]| {
            for (kind, offset) in [(set, to), (subtract, from)] {
                let place = this.within_function(code.global, offset.into());
                this.relocate((section, at as u64), kind, place, 0);
            }
        };
        // The size follows the address, and then come so many bytes of augmentation.
        let (size, mut at, mut last) = (entry as usize + 4, entry as usize + 8 + augmentation, 0);
        self.file.section_mut(section).data_mut()[size..size + 4].fill(0);
        relocate(self, size, [elf::R_RISCV_ADD32, elf::R_RISCV_SUB32], [0, code.size() as u32]);
        for &(offset, _) in &code.unwind {
            if offset > last {
                let (skipped, bytes, kinds) = match offset - last {
                    ..0x40 => (0, 1, [elf::R_RISCV_SET6, elf::R_RISCV_SUB6]),
                    0x40..0x100 => (1, 1, [elf::R_RISCV_SET8, elf::R_RISCV_SUB8]),
                    0x100..0x1_0000 => (1, 2, [elf::R_RISCV_SET16, elf::R_RISCV_SUB16]),
                    _ => (1, 4, [elf::R_RISCV_SET32, elf::R_RISCV_SUB32]),
                };
                relocate(self, at + skipped, kinds, [last, offset]);
                (at, last) = (at + skipped + bytes, offset);
            }
            at += rule_bytes(&self.file.section(section).data()[at..]);
        }
    }
}

/// The size of the first of some encoded rules: a byte, and up to two numbers whose last bytes are below 128.
fn rule_bytes(rules: &[u8]) -> usize {
    let numbers = match gimli::DwCfa(if rules[0] < 0x40 { rules[0] } else { rules[0] & 0xc0 }) {
        gimli::DW_CFA_restore | gimli::DW_CFA_remember_state | gimli::DW_CFA_restore_state => 0,
        gimli::DW_CFA_offset | gimli::DW_CFA_def_cfa_offset => 1,
        gimli::DW_CFA_def_cfa => 2,
        other => panic!("no rule of a RISC-V frame is written as {other}"),
    };
    (0..numbers).fold(1, |at, _| at + 1 + rules[at..].iter().take_while(|&&byte| byte >= 0x80).count())
}

fn frame_instruction(rule: Unwind) -> CallFrameInstruction {
    match rule {
        Unwind::Address(register, offset) => CallFrameInstruction::Cfa(gimli::Register(register), offset),
        Unwind::Offset(offset) => CallFrameInstruction::CfaOffset(offset),
        Unwind::Saved(register, offset) => CallFrameInstruction::Offset(gimli::Register(register), offset),
        Unwind::Restored(register) => CallFrameInstruction::Restore(gimli::Register(register)),
        Unwind::Remember => CallFrameInstruction::RememberState,
        Unwind::Recall => CallFrameInstruction::RestoreState,
    }
}
