//! The table of instructions, from which both the bytes and the text are made. They are listed uncompressed:
//! [`compress`](super::compress) shortens their bytes, as the assembler does with their text.

use crate::machine::{Instruction, Kind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    /// `finish` expands it.
    Pseudo,
    Bare,
    /// A destination and two sources; one source; one source and an immediate.
    Three,
    Two,
    Immediate,
    /// One source, rounded toward zero.
    Truncating,
    Load,
    Store,
    /// The upper 20 bits: the immediate, or those of the symbol of its memory.
    Upper,
    /// `auipc` and `jalr`, to the symbol of its memory.
    Far,
    /// To its last operand.
    Indirect,
}

/// In the condition of a finished instruction.
pub(super) mod mode {
    pub const MAY_COMPRESS: u8 = 1;
    /// Its symbol is taken by its address, and not by its distance from the `auipc` before it.
    pub const ABSOLUTE: u8 = 2;
}

pub(super) struct Row {
    /// A `?` stands for `s` or `d`, by the instruction's size.
    pub mnemonic: &'static str,
    pub bits: u32,
    pub form: Form,
}

macro_rules! table {
    ($($name:ident $mnemonic:literal $bits:literal $form:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Opcode { $($name),* }

        pub(super) const OPCODES: &[Opcode] = &[$(Opcode::$name),*];

        const ROWS: &[Row] = &[$(Row { mnemonic: $mnemonic, bits: $bits, form: Form::$form }),*];
    };
}

table! {
    Constant     "li"        0 Pseudo;
    Address      "la"        0 Pseudo;
    SetStack     "set_sp"    0 Pseudo;
    Branch       "b"         0x0000_0063 Pseudo;

    Add          "add"       0x0000_0033 Three;
    Sub          "sub"       0x4000_0033 Three;
    Sll          "sll"       0x0000_1033 Three;
    Slt          "slt"       0x0000_2033 Three;
    Sltu         "sltu"      0x0000_3033 Three;
    Xor          "xor"       0x0000_4033 Three;
    Srl          "srl"       0x0000_5033 Three;
    Sra          "sra"       0x4000_5033 Three;
    Or           "or"        0x0000_6033 Three;
    And          "and"       0x0000_7033 Three;
    Mul          "mul"       0x0200_0033 Three;
    Mulh         "mulh"      0x0200_1033 Three;
    Mulhu        "mulhu"     0x0200_3033 Three;
    Div          "div"       0x0200_4033 Three;
    Divu         "divu"      0x0200_5033 Three;
    Rem          "rem"       0x0200_6033 Three;
    Remu         "remu"      0x0200_7033 Three;
    CzeroEqz     "czero.eqz" 0x0e00_5033 Three;
    CzeroNez     "czero.nez" 0x0e00_7033 Three;
    Addi         "addi"      0x0000_0013 Immediate;
    Slti         "slti"      0x0000_2013 Immediate;
    Sltiu        "sltiu"     0x0000_3013 Immediate;
    Xori         "xori"      0x0000_4013 Immediate;
    Ori          "ori"       0x0000_6013 Immediate;
    Andi         "andi"      0x0000_7013 Immediate;
    Slli         "slli"      0x0000_1013 Immediate;
    Srli         "srli"      0x0000_5013 Immediate;
    Srai         "srai"      0x4000_5013 Immediate;
    Lui          "lui"       0x0000_0037 Upper;
    Auipc        "auipc"     0x0000_0017 Upper;

    // On RV64 these work on 32 bits, and extend the result by its sign.
    Addw         "addw"      0x0000_003b Three;
    Subw         "subw"      0x4000_003b Three;
    Sllw         "sllw"      0x0000_103b Three;
    Srlw         "srlw"      0x0000_503b Three;
    Sraw         "sraw"      0x4000_503b Three;
    Mulw         "mulw"      0x0200_003b Three;
    Divw         "divw"      0x0200_403b Three;
    Divuw        "divuw"     0x0200_503b Three;
    Remw         "remw"      0x0200_603b Three;
    Remuw        "remuw"     0x0200_703b Three;
    Addiw        "addiw"     0x0000_001b Immediate;
    Slliw        "slliw"     0x0000_101b Immediate;
    Srliw        "srliw"     0x0000_501b Immediate;
    Sraiw        "sraiw"     0x4000_501b Immediate;

    Lb           "lb"        0x0000_0003 Load;
    Lh           "lh"        0x0000_1003 Load;
    Lw           "lw"        0x0000_2003 Load;
    Ld           "ld"        0x0000_3003 Load;
    Lbu          "lbu"       0x0000_4003 Load;
    Lhu          "lhu"       0x0000_5003 Load;
    Lwu          "lwu"       0x0000_6003 Load;
    Flw          "flw"       0x0000_2007 Load;
    Fld          "fld"       0x0000_3007 Load;
    Sb           "sb"        0x0000_0023 Store;
    Sh           "sh"        0x0000_1023 Store;
    Sw           "sw"        0x0000_2023 Store;
    Sd           "sd"        0x0000_3023 Store;
    Fsw          "fsw"       0x0000_2027 Store;
    Fsd          "fsd"       0x0000_3027 Store;

    Fadd         "fadd.?"    0x0000_7053 Three;
    Fsub         "fsub.?"    0x0800_7053 Three;
    Fmul         "fmul.?"    0x1000_7053 Three;
    Fdiv         "fdiv.?"    0x1800_7053 Three;
    Fsgnj        "fsgnj.?"   0x2000_0053 Three;
    Fsgnjn       "fsgnjn.?"  0x2000_1053 Three;
    Fsgnjx       "fsgnjx.?"  0x2000_2053 Three;
    Fle          "fle.?"     0xa000_0053 Three;
    Flt          "flt.?"     0xa000_1053 Three;
    Feq          "feq.?"     0xa000_2053 Three;
    Fsqrt        "fsqrt.?"   0x5800_7053 Two;
    FcvtSD       "fcvt.s.d"  0x4010_7053 Two;
    FcvtDS       "fcvt.d.s"  0x4200_0053 Two;
    FcvtSW       "fcvt.s.w"  0xd000_7053 Two;
    FcvtSWu      "fcvt.s.wu" 0xd010_7053 Two;
    FcvtDW       "fcvt.d.w"  0xd200_0053 Two;
    FcvtDWu      "fcvt.d.wu" 0xd210_0053 Two;
    FromLong     "fcvt.?.l"  0xd020_7053 Two;
    FromUlong    "fcvt.?.lu" 0xd030_7053 Two;
    ToWord       "fcvt.w.?"  0xc000_1053 Truncating;
    ToUword      "fcvt.wu.?" 0xc010_1053 Truncating;
    ToLong       "fcvt.l.?"  0xc020_1053 Truncating;
    ToUlong      "fcvt.lu.?" 0xc030_1053 Truncating;
    FmvXW        "fmv.x.w"   0xe000_0053 Two;
    FmvXD        "fmv.x.d"   0xe200_0053 Two;
    FmvWX        "fmv.w.x"   0xf000_0053 Two;
    FmvDX        "fmv.d.x"   0xf200_0053 Two;

    Call         "call"      0x0000_80e7 Far;
    TailCall     "tail"      0x0003_0067 Far;
    CallIndirect "jalr"      0x0000_00e7 Indirect;
    JumpIndirect "jr"        0x0000_0067 Indirect;
    Return       "ret"       0x0000_8067 Bare;
    Trap         "ebreak"    0x0010_0073 Bare;
}

/// The conditions of a branch, by their numbers in it. The lowest bit inverts one.
pub(super) mod condition {
    pub const EQUAL: u8 = 0;
    pub const UNEQUAL: u8 = 1;
    pub const LESS: u8 = 4;
    pub const BELOW: u8 = 6;
    pub const NAMES: [&str; 8] = ["eq", "ne", "", "", "lt", "ge", "ltu", "geu"];
}

impl Opcode {
    pub(super) fn of(instruction: &Instruction) -> Opcode {
        OPCODES[usize::from(instruction.opcode)]
    }

    pub(super) fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// With no operands yet.
    pub(super) fn plain(self) -> Instruction {
        Instruction { opcode: self as u16, ..Instruction::new(Kind::Plain) }
    }

    /// On floating values of so many bytes.
    pub(super) fn sized(self, size: u8) -> Instruction {
        Instruction { size, ..self.plain() }
    }

    /// Its twin for 32 bits on RV64, or else itself.
    pub(super) fn on_word(self) -> Opcode {
        use Opcode::*;
        let whole = [Add, Sub, Sll, Srl, Sra, Mul, Div, Divu, Rem, Remu, Addi, Slli, Srli, Srai];
        whole.iter().position(|&it| it == self).map_or(self, |index| OPCODES[Addw as usize + index])
    }

    pub(super) fn load(bytes: u64, signed: bool) -> Opcode {
        use Opcode::*;
        [[Lbu, Lb], [Lhu, Lh], [Lwu, Lw], [Ld, Ld]][bytes.ilog2() as usize][usize::from(signed)]
    }

    pub(super) fn store(bytes: u64) -> Opcode {
        [Opcode::Sb, Opcode::Sh, Opcode::Sw, Opcode::Sd][bytes.ilog2() as usize]
    }
}

pub(super) fn is_immediate(value: i64) -> bool {
    (-2048..2048).contains(&value)
}
