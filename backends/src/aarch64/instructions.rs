//! The table of instructions, from which both the bytes and the text are made.
//!
//! A row lists the fields in the order in which the assembler writes them. An alias such as `cmp` is a row of its own.

use crate::machine::{Instruction, Kind};

/// One operand in the text, and its place in the instruction. A number is the lowest bit of a register's number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Field {
    /// A general register of the instruction's size, and the same where 31 is the stack pointer.
    R(u8),
    Sp(u8),
    W(u8),
    X(u8),
    /// A floating register of the instruction's size.
    F(u8),
    S(u8),
    D(u8),
    V(u8),
    /// A vector with lanes of the instruction's size; its lower half; one with lanes of twice that size; its first lane;
    /// and one that is a table of bytes.
    T(u8),
    Low(u8),
    Wide(u8),
    Lane(u8),
    Table(u8),
    /// The size of the lanes, which the text does not show apart: any, one of up to 4, a floating one, and that of `dup`.
    Size,
    SmallSize,
    Precision,
    Element,
    /// The size of the lanes, and the immediate as the count of their shift.
    LanesLeft,
    LanesRight,
    /// The immediate as the bytes that `ext` skips.
    Bytes,
    /// The register of a load or store, of any bank and size.
    Data(u8),
    /// The last register is shifted by the immediate, in the way that the condition numbers.
    Shift,
    /// A last register that is extended in the way that the condition numbers, and shifted left by the immediate.
    Extended,
    /// 12 bits, perhaps shifted by 12.
    Sum,
    /// A repeating pattern of bits.
    Mask,
    /// 16 bits, in the quarter that the condition numbers.
    Quarter,
    /// The immediate as the count of a shift.
    Left,
    Right,
    /// So many bits as the condition says: from the bit that the immediate numbers, or to it.
    Extract,
    Insert,
    /// The count of `extr`.
    Rotation,
    /// The condition, and its opposite in the bits.
    If,
    Unless,
    /// Of a conditional comparison: the constant above the immediate's low 4 bits, and those as the flags.
    Compared,
    Flags,
    /// The immediate as the 8 bits of a floating constant.
    Real,
    RealZero,
    /// The memory of a load or store, and of one of two registers.
    Access,
    Pair,
    /// The immediate as the operation of a prefetch.
    Hint,
    /// The symbol of the memory: its page, its offset in that, and as a callee.
    Page,
    PageOffset,
    Callee,
}

/// In the condition of an access: the extension of its index, or when its base moves by its offset.
pub(super) mod mode {
    pub const UXTW: u8 = 2;
    pub const LSL: u8 = 3;
    pub const SXTW: u8 = 6;
    pub const EXTENSION: u8 = 7;
    pub const BEFORE: u8 = 0x10;
    pub const AFTER: u8 = 0x20;
}

pub(super) struct Row {
    /// A `?` stands for the size of a narrow access.
    pub mnemonic: &'static str,
    pub bits: u32,
    pub fields: &'static [Field],
}

macro_rules! table {
    ($($name:ident $mnemonic:literal $bits:literal [$($field:ident$(($at:literal))?)*];)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Opcode { $($name),* }

        pub(super) const OPCODES: &[Opcode] = &[$(Opcode::$name),*];

        const ROWS: &[Row] = &[$(Row { mnemonic: $mnemonic, bits: $bits, fields: &[$(Field::$field$(($at))?),*] }),*];
    };
}

table! {
    // `finish` expands these, and a branch is one of the next three.
    Constant     "constant" 0 [];
    Address      "address"  0 [];
    SetStack     "set_sp"   0 [];
    BranchIf     "b."     0x5400_0000 [];
    BranchZero   "cb"     0x3400_0000 [];
    BranchBit    "tb"     0x3600_0000 [];

    Add          "add"    0x0b00_0000 [R(0) R(5) R(16) Shift];
    Sub          "sub"    0x4b00_0000 [R(0) R(5) R(16) Shift];
    And          "and"    0x0a00_0000 [R(0) R(5) R(16) Shift];
    Bic          "bic"    0x0a20_0000 [R(0) R(5) R(16) Shift];
    Orr          "orr"    0x2a00_0000 [R(0) R(5) R(16) Shift];
    Orn          "orn"    0x2a20_0000 [R(0) R(5) R(16) Shift];
    Eor          "eor"    0x4a00_0000 [R(0) R(5) R(16) Shift];
    Eon          "eon"    0x4a20_0000 [R(0) R(5) R(16) Shift];
    Adds         "adds"   0x2b00_0000 [R(0) R(5) R(16)];
    Subs         "subs"   0x6b00_0000 [R(0) R(5) R(16)];
    Adcs         "adcs"   0x3a00_0000 [R(0) R(5) R(16)];
    Sbcs         "sbcs"   0x7a00_0000 [R(0) R(5) R(16)];
    Cmn          "cmn"    0x2b00_001f [R(5) R(16)];
    Cmp          "cmp"    0x6b00_001f [R(5) R(16) Shift];
    Tst          "tst"    0x6a00_001f [R(5) R(16) Shift];
    Neg          "neg"    0x4b00_03e0 [R(0) R(16) Shift];
    Mvn          "mvn"    0x2a20_03e0 [R(0) R(16) Shift];
    Mov          "mov"    0x2a00_03e0 [R(0) R(16)];
    AddExtended  "add"    0x0b20_0000 [Sp(0) Sp(5) Extended];
    SubExtended  "sub"    0x4b20_0000 [Sp(0) Sp(5) Extended];
    CmpExtended  "cmp"    0x6b20_001f [Sp(5) Extended];
    AddImm       "add"    0x1100_0000 [Sp(0) Sp(5) Sum];
    SubImm       "sub"    0x5100_0000 [Sp(0) Sp(5) Sum];
    AddsImm      "adds"   0x3100_0000 [R(0) Sp(5) Sum];
    SubsImm      "subs"   0x7100_0000 [R(0) Sp(5) Sum];
    CmpImm       "cmp"    0x7100_001f [Sp(5) Sum];
    CmnImm       "cmn"    0x3100_001f [Sp(5) Sum];
    AndImm       "and"    0x1200_0000 [R(0) R(5) Mask];
    OrrImm       "orr"    0x3200_0000 [R(0) R(5) Mask];
    EorImm       "eor"    0x5200_0000 [R(0) R(5) Mask];
    TstImm       "tst"    0x7200_001f [R(5) Mask];
    Movz         "movz"   0x5280_0000 [R(0) Quarter];
    Movn         "movn"   0x1280_0000 [R(0) Quarter];
    Movk         "movk"   0x7280_0000 [R(0) Quarter];

    LslImm       "lsl"    0x5300_0000 [R(0) R(5) Left];
    LsrImm       "lsr"    0x5300_0000 [R(0) R(5) Right];
    AsrImm       "asr"    0x1300_0000 [R(0) R(5) Right];
    Ubfx         "ubfx"   0x5300_0000 [R(0) R(5) Extract];
    Sbfx         "sbfx"   0x1300_0000 [R(0) R(5) Extract];
    Ubfiz        "ubfiz"  0x5300_0000 [R(0) R(5) Insert];
    Sbfiz        "sbfiz"  0x1300_0000 [R(0) R(5) Insert];
    Sxtw         "sxtw"   0x9340_7c00 [X(0) W(5)];
    Extr         "extr"   0x1380_0000 [R(0) R(5) R(16) Rotation];
    Lsl          "lsl"    0x1ac0_2000 [R(0) R(5) R(16)];
    Lsr          "lsr"    0x1ac0_2400 [R(0) R(5) R(16)];
    Asr          "asr"    0x1ac0_2800 [R(0) R(5) R(16)];
    Ror          "ror"    0x1ac0_2c00 [R(0) R(5) R(16)];
    Rbit         "rbit"   0x5ac0_0000 [R(0) R(5)];
    Rev16        "rev16"  0x5ac0_0400 [W(0) W(5)];
    Rev32        "rev"    0x5ac0_0800 [W(0) W(5)];
    Rev64        "rev"    0xdac0_0c00 [X(0) X(5)];
    Clz          "clz"    0x5ac0_1000 [R(0) R(5)];

    Mul          "mul"    0x1b00_7c00 [R(0) R(5) R(16)];
    Madd         "madd"   0x1b00_0000 [R(0) R(5) R(16) R(10)];
    Msub         "msub"   0x1b00_8000 [R(0) R(5) R(16) R(10)];
    Smull        "smull"  0x9b20_7c00 [X(0) W(5) W(16)];
    Umull        "umull"  0x9ba0_7c00 [X(0) W(5) W(16)];
    Smaddl       "smaddl" 0x9b20_0000 [X(0) W(5) W(16) X(10)];
    Umaddl       "umaddl" 0x9ba0_0000 [X(0) W(5) W(16) X(10)];
    Smulh        "smulh"  0x9b40_7c00 [X(0) X(5) X(16)];
    Umulh        "umulh"  0x9bc0_7c00 [X(0) X(5) X(16)];
    Udiv         "udiv"   0x1ac0_0800 [R(0) R(5) R(16)];
    Sdiv         "sdiv"   0x1ac0_0c00 [R(0) R(5) R(16)];

    Csel         "csel"   0x1a80_0000 [R(0) R(5) R(16) If];
    Csinc        "csinc"  0x1a80_0400 [R(0) R(5) R(16) If];
    Csinv        "csinv"  0x5a80_0000 [R(0) R(5) R(16) If];
    Csneg        "csneg"  0x5a80_0400 [R(0) R(5) R(16) If];
    Cset         "cset"   0x1a9f_07e0 [R(0) Unless];
    Csetm        "csetm"  0x5a9f_03e0 [R(0) Unless];
    Ccmp         "ccmp"   0x7a40_0000 [R(5) R(16) Flags If];
    CcmpImm      "ccmp"   0x7a40_0800 [R(5) Compared Flags If];
    CcmnImm      "ccmn"   0x3a40_0800 [R(5) Compared Flags If];

    Fadd         "fadd"   0x1e20_2800 [F(0) F(5) F(16)];
    Fsub         "fsub"   0x1e20_3800 [F(0) F(5) F(16)];
    Fmul         "fmul"   0x1e20_0800 [F(0) F(5) F(16)];
    Fdiv         "fdiv"   0x1e20_1800 [F(0) F(5) F(16)];
    Fmov         "fmov"   0x1e20_4000 [F(0) F(5)];
    Fabs         "fabs"   0x1e20_c000 [F(0) F(5)];
    Fneg         "fneg"   0x1e21_4000 [F(0) F(5)];
    Fsqrt        "fsqrt"  0x1e21_c000 [F(0) F(5)];
    Fcmp         "fcmp"   0x1e20_2000 [F(5) F(16)];
    FcmpZero     "fcmp"   0x1e20_2008 [F(5) RealZero];
    Fcsel        "fcsel"  0x1e20_0c00 [F(0) F(5) F(16) If];
    FmovImm      "fmov"   0x1e20_1000 [F(0) Real];
    FmovIn       "fmov"   0x1e27_0000 [F(0) R(5)];
    FmovOut      "fmov"   0x1e26_0000 [R(0) F(5)];
    Widen        "fcvt"   0x1e22_c000 [D(0) S(5)];
    Narrow       "fcvt"   0x1e62_4000 [S(0) D(5)];
    ScvtfS       "scvtf"  0x1e22_0000 [S(0) R(5)];
    ScvtfD       "scvtf"  0x1e62_0000 [D(0) R(5)];
    UcvtfS       "ucvtf"  0x1e23_0000 [S(0) R(5)];
    UcvtfD       "ucvtf"  0x1e63_0000 [D(0) R(5)];
    FcvtzsS      "fcvtzs" 0x1e38_0000 [R(0) S(5)];
    FcvtzsD      "fcvtzs" 0x1e78_0000 [R(0) D(5)];
    FcvtzuS      "fcvtzu" 0x1e39_0000 [R(0) S(5)];
    FcvtzuD      "fcvtzu" 0x1e79_0000 [R(0) D(5)];
    OrrVector    "orr"    0x4ea0_1c00 [V(0) V(5) V(16)];
    BslVector    "bsl"    0x6e60_1c00 [V(0) V(5) V(16)];
    DupVector    "dup"    0x4e01_0c00 [V(0) W(5)];
    AndVector    "and"     0x4e20_1c00 [V(0) V(5) V(16)];
    EorVector    "eor"     0x6e20_1c00 [V(0) V(5) V(16)];
    BicVector    "bic"     0x4e60_1c00 [V(0) V(5) V(16)];
    AddVector    "add"     0x4e20_8400 [T(0) T(5) T(16) Size];
    SubVector    "sub"     0x6e20_8400 [T(0) T(5) T(16) Size];
    Cmeq         "cmeq"    0x6e20_8c00 [T(0) T(5) T(16) Size];
    Cmgt         "cmgt"    0x4e20_3400 [T(0) T(5) T(16) Size];
    Cmhi         "cmhi"    0x6e20_3400 [T(0) T(5) T(16) Size];
    Sqadd        "sqadd"   0x4e20_0c00 [T(0) T(5) T(16) Size];
    Uqadd        "uqadd"   0x6e20_0c00 [T(0) T(5) T(16) Size];
    Sqsub        "sqsub"   0x4e20_2c00 [T(0) T(5) T(16) Size];
    Uqsub        "uqsub"   0x6e20_2c00 [T(0) T(5) T(16) Size];
    Ushl         "ushl"    0x6e20_4400 [T(0) T(5) T(16) Size];
    Sshl         "sshl"    0x4e20_4400 [T(0) T(5) T(16) Size];
    Zip1         "zip1"    0x4e00_3800 [T(0) T(5) T(16) Size];
    Zip2         "zip2"    0x4e00_7800 [T(0) T(5) T(16) Size];
    Uzp1         "uzp1"    0x4e00_1800 [T(0) T(5) T(16) Size];
    Uzp2         "uzp2"    0x4e00_5800 [T(0) T(5) T(16) Size];
    MulVector    "mul"     0x4e20_9c00 [T(0) T(5) T(16) SmallSize];
    Smin         "smin"    0x4e20_6c00 [T(0) T(5) T(16) SmallSize];
    Umin         "umin"    0x6e20_6c00 [T(0) T(5) T(16) SmallSize];
    Smax         "smax"    0x4e20_6400 [T(0) T(5) T(16) SmallSize];
    Umax         "umax"    0x6e20_6400 [T(0) T(5) T(16) SmallSize];
    Sabd         "sabd"    0x4e20_7400 [T(0) T(5) T(16) SmallSize];
    Uabd         "uabd"    0x6e20_7400 [T(0) T(5) T(16) SmallSize];
    Urhadd       "urhadd"  0x6e20_1400 [T(0) T(5) T(16) SmallSize];
    Abs          "abs"     0x4e20_b800 [T(0) T(5) Size];
    NegVector    "neg"     0x6e20_b800 [T(0) T(5) Size];
    SmullVector  "smull"   0x0e20_c000 [Wide(0) Low(5) Low(16) SmallSize];
    UmullVector  "umull"   0x2e20_c000 [Wide(0) Low(5) Low(16) SmallSize];
    Smull2       "smull2"  0x4e20_c000 [Wide(0) T(5) T(16) SmallSize];
    Umull2       "umull2"  0x6e20_c000 [Wide(0) T(5) T(16) SmallSize];
    Saddlp       "saddlp"  0x4e20_2800 [Wide(0) T(5) SmallSize];
    Uaddlp       "uaddlp"  0x6e20_2800 [Wide(0) T(5) SmallSize];
    Xtn          "xtn"     0x0e21_2800 [Low(0) Wide(5) SmallSize];
    Sqxtn        "sqxtn"   0x0e21_4800 [Low(0) Wide(5) SmallSize];
    Sqxtun       "sqxtun"  0x2e21_2800 [Low(0) Wide(5) SmallSize];
    Sqxtn2       "sqxtn2"  0x4e21_4800 [T(0) Wide(5) SmallSize];
    Sqxtun2      "sqxtun2" 0x6e21_2800 [T(0) Wide(5) SmallSize];
    Shl          "shl"     0x4f00_5400 [T(0) T(5) LanesLeft];
    Ushr         "ushr"    0x6f00_0400 [T(0) T(5) LanesRight];
    Sshr         "sshr"    0x4f00_0400 [T(0) T(5) LanesRight];
    FaddVector   "fadd"    0x4e20_d400 [T(0) T(5) T(16) Precision];
    FsubVector   "fsub"    0x4ea0_d400 [T(0) T(5) T(16) Precision];
    FmulVector   "fmul"    0x6e20_dc00 [T(0) T(5) T(16) Precision];
    FdivVector   "fdiv"    0x6e20_fc00 [T(0) T(5) T(16) Precision];
    Fcmeq        "fcmeq"   0x4e20_e400 [T(0) T(5) T(16) Precision];
    Fcmgt        "fcmgt"   0x6ea0_e400 [T(0) T(5) T(16) Precision];
    Fcmge        "fcmge"   0x6e20_e400 [T(0) T(5) T(16) Precision];
    FsqrtVector  "fsqrt"   0x6ea1_f800 [T(0) T(5) Precision];
    Scvtf        "scvtf"   0x4e21_d800 [T(0) T(5) Precision];
    Fcvtzs       "fcvtzs"  0x4ea1_b800 [T(0) T(5) Precision];
    Frintm       "frintm"  0x4e21_9800 [T(0) T(5) Precision];
    Frintp       "frintp"  0x4ea1_8800 [T(0) T(5) Precision];
    Frintz       "frintz"  0x4ea1_9800 [T(0) T(5) Precision];
    Frinta       "frinta"  0x6e21_8800 [T(0) T(5) Precision];
    Ext          "ext"     0x6e00_0000 [V(0) V(5) V(16) Bytes];
    Fcvtl        "fcvtl"   0x0e61_7800 [Wide(0) Low(5)];
    Sxtl         "sxtl"    0x0f20_a400 [Wide(0) Low(5)];
    Fcvtn        "fcvtn"   0x0e61_6800 [Low(0) Wide(5)];
    Tbl          "tbl"     0x4e00_0000 [V(0) Table(5) V(16)];
    DupWord      "dup"     0x4e00_0c00 [T(0) W(5) Element];
    DupLong      "dup"     0x4e00_0c00 [T(0) X(5) Element];
    DupLane      "dup"     0x4e00_0400 [T(0) Lane(5) Element];

    Load         "ldr?"   0x3840_0000 [Data(0) Access];
    LoadSigned32 "ldrs?"  0x38c0_0000 [W(0) Access];
    LoadSigned64 "ldrs?"  0x3880_0000 [X(0) Access];
    Store        "str?"   0x3800_0000 [Data(0) Access];
    LoadFloat    "ldr"    0x3c40_0000 [Data(0) Access];
    StoreFloat   "str"    0x3c00_0000 [Data(0) Access];
    LoadPair     "ldp"    0x2840_0000 [Data(0) Data(10) Pair];
    StorePair    "stp"    0x2800_0000 [Data(0) Data(10) Pair];
    LoadFloats   "ldp"    0x2c40_0000 [Data(0) Data(10) Pair];
    StoreFloats  "stp"    0x2c00_0000 [Data(0) Data(10) Pair];
    Prefetch     "prfm"   0x3880_0000 [Hint Access];
    Adrp         "adrp"   0x9000_0000 [X(0) Page];
    AddLow       "add"    0x9100_0000 [X(0) X(5) PageOffset];

    Call         "bl"     0x9400_0000 [Callee];
    TailCall     "b"      0x1400_0000 [Callee];
    CallIndirect "blr"    0xd63f_0000 [X(5)];
    JumpIndirect "br"     0xd61f_0000 [X(5)];
    Return       "ret"    0xd65f_03c0 [];
    Trap         "brk #1000" 0xd420_7d00 [];
}

impl Opcode {
    pub(super) fn of(instruction: &Instruction) -> Opcode {
        OPCODES[usize::from(instruction.opcode)]
    }

    pub(super) fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// With no operands yet. The size is in bytes.
    pub(super) fn sized(self, size: u8) -> Instruction {
        Instruction { opcode: self as u16, size, ..Instruction::new(Kind::Plain) }
    }

    /// Whether it sets the flags from its operands alone, and does nothing else.
    pub(super) fn is_test(self) -> bool {
        use Opcode::*;
        matches!(self, Cmp | Cmn | Tst | CmpExtended | CmpImm | CmnImm | TstImm | Fcmp | FcmpZero)
    }

    pub(super) fn sets_flags(self) -> bool {
        use Opcode::*;
        self.is_test() || matches!(self, Ccmp | CcmpImm | CcmnImm | Adds | Subs | Adcs | Sbcs | AddsImm | SubsImm)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub(super) enum Condition { Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le }

pub(super) const CONDITIONS: [&str; 14] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

impl Condition {
    #[must_use]
    pub(super) fn inverted(self) -> Condition {
        use Condition::*;
        [Ne, Eq, Lo, Hs, Pl, Mi, Vc, Vs, Ls, Hi, Lt, Ge, Le, Gt][self as usize]
    }

    /// For an integer comparison whose operands have changed places.
    #[must_use]
    pub(super) fn mirrored(self) -> Condition {
        use Condition::*;
        [Eq, Ne, Ls, Hi, Mi, Pl, Vs, Vc, Lo, Hs, Le, Gt, Lt, Ge][self as usize]
    }

    /// Flags N, Z, C and V, from the highest bit down, under which it holds.
    pub(super) fn flags(self) -> i64 {
        [4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4][self as usize]
    }
}

/// Whether one instruction adds so much.
pub(super) fn is_sum(value: u64) -> bool {
    value & !0xfff == 0 || value & !0xff_f000 == 0
}

/// The fields N, immr and imms for a logical constant: a rotated run of ones, repeated in elements of 2 to 64 bits.
pub(super) fn mask_fields(value: u64, size: u8) -> Option<u32> {
    let value = if size == 8 { value } else { (value & 0xffff_ffff) * 0x1_0000_0001 };
    let element = (1..=6).map(|log| 1u32 << log).find(|&bits| value.rotate_right(bits) == value)?;
    let (ones, starts) = (value.count_ones() * element / 64, value & !value.rotate_left(1));
    let rotation = (element - starts.trailing_zeros() % element) % element;
    (starts.count_ones() == 64 / element)
        .then(|| (element / 64) << 12 | rotation << 6 | (!(2 * element - 1) & 0x3f | (ones - 1)))
}

/// The number that the 8 bits of `fmov` stand for.
pub(super) fn real(bits: u8) -> f64 {
    let (sign, exponent) = (if bits < 0x80 { 1.0 } else { -1.0 }, i32::from(bits >> 4 & 7 ^ 4) - 3);
    sign * f64::from(16 + (bits & 15)) / 16.0 * 2f64.powi(exponent)
}
