//! The table of instructions, from which both the bytes and the text are made.
//!
//! An instruction's first operand is its `reg` field, and its memory, or else its last operand, is its `r/m` field.
//! In a mnemonic, `?` stands for the size suffix, `~` for `s` or `d` by size, `^` for `x` or `y` by size
//! with AVX, and `#` for the condition.

use crate::machine::{Instruction, Kind};

/// How the operands are encoded. A number is the opcode extension in the `reg` field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Bare,
    /// The register is the destination.
    RegRm,
    /// The `r/m` field is the destination. Without memory, it is the first operand and `reg` is the last.
    RmReg,
    Rm(u8),
    /// With an immediate of the operand size, at most 32 bits.
    RmImm(u8),
    RmImm8(u8),
    /// The first operand, shifted by `cl`.
    RmCl(u8),
    RegRmImm,
    /// With a VEX prefix, [`RegRm`](Form::RegRm) has a third operand between its two, and this has none.
    Unary,
    RegRmImm8,
    UnaryImm8,
    RmRegImm8,
    /// The destination, the `r/m` field, and a count.
    RegRmCount,
    /// The destination, a mask, and the two that it picks from, where it is clear and where it is set.
    Blend,
    /// A store: the value, and a mask.
    Masked,
    /// The register is added to the opcode.
    Reg,
    /// The same, with an immediate of the full operand size.
    RegImm,
    /// A 32-bit distance to the symbol of its memory.
    Relative,
}

/// What the instruction's size does to its encoding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sizing {
    /// 1, 2, 4 or 8 bytes; the opcode for 1 is one less.
    Any,
    /// 4 or 8 bytes.
    Wide,
    /// A `float` or a `double`, by the prefixes F3 and F2.
    Scalar,
    /// The same, by no prefix and 66.
    Packed,
    None,
}

/// How a register operand is named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Width {
    /// By the instruction's size.
    S,
    B,
    W,
    L,
    Q,
    /// An SSE register.
    X,
    /// The same, or its AVX register if the size is 32.
    V,
    /// The operand is always memory, or there is none.
    M,
}

/// What an instruction does with the flags.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FlagUse {
    Keeps,
    /// It leaves nothing of them that later code may rely on.
    Sets,
    /// Nothing else: the flags stay as they are.
    Reads,
    /// It reads them and then sets them.
    Both,
}

pub(super) struct Row {
    pub mnemonic: &'static str,
    /// A mandatory prefix, if any, and the opcode.
    pub bytes: &'static [u8],
    pub form: Form,
    pub sizing: Sizing,
    pub reg: Width,
    pub rm: Width,
    pub flags: FlagUse,
}

macro_rules! table {
    ($($name:ident $mnemonic:literal [$($byte:literal)*] $form:ident$(($digit:literal))? $sizing:ident $reg:ident $rm:ident $flags:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Opcode { $($name),* }

        pub(super) const OPCODES: &[Opcode] = &[$(Opcode::$name),*];

        const ROWS: &[Row] = &[$(Row {
            mnemonic: $mnemonic,
            bytes: &[$($byte),*],
            form: Form::$form$(($digit))?,
            sizing: Sizing::$sizing,
            reg: Width::$reg,
            rm: Width::$rm,
            flags: FlagUse::$flags,
        }),*];
    };
}

table! {
    Mov          "mov?"        [0x8b]                RegRm     Any    S S Keeps;
    MovTo        "mov?"        [0x89]                RmReg     Any    S S Keeps;
    MovImm       "mov?"        [0xc7]                RmImm(0)  Any    M S Keeps;
    MovImm32     "movl"        [0xb8]                RegImm    None   L M Keeps;
    MovImm64     "movabsq"     [0x48 0xb8]           RegImm    None   Q M Keeps;
    MovzxByte    "movzbl"      [0x0f 0xb6]           RegRm     None   L B Keeps;
    MovzxWord    "movzwl"      [0x0f 0xb7]           RegRm     None   L W Keeps;
    MovsxByte    "movsb?"      [0x0f 0xbe]           RegRm     Wide   S B Keeps;
    MovsxWord    "movsw?"      [0x0f 0xbf]           RegRm     Wide   S W Keeps;
    MovsxLong    "movslq"      [0x48 0x63]           RegRm     None   Q L Keeps;
    Lea          "lea?"        [0x8d]                RegRm     Wide   S M Keeps;
    Push         "pushq"       [0x50]                Reg       None   Q M Keeps;
    Pop          "popq"        [0x58]                Reg       None   Q M Keeps;
    Cmov         "cmov#?"      [0x0f 0x40]           RegRm     Wide   S S Reads;
    Set          "set#"        [0x0f 0x90]           Rm(0)     None   M B Reads;

    Add          "add?"        [0x03]                RegRm     Any    S S Sets;
    AddTo        "add?"        [0x01]                RmReg     Any    S S Sets;
    AddImm       "add?"        [0x81]                RmImm(0)  Any    M S Sets;
    Or           "or?"         [0x0b]                RegRm     Any    S S Sets;
    OrTo         "or?"         [0x09]                RmReg     Any    S S Sets;
    OrImm        "or?"         [0x81]                RmImm(1)  Any    M S Sets;
    And          "and?"        [0x23]                RegRm     Any    S S Sets;
    AndTo        "and?"        [0x21]                RmReg     Any    S S Sets;
    AndImm       "and?"        [0x81]                RmImm(4)  Any    M S Sets;
    Sub          "sub?"        [0x2b]                RegRm     Any    S S Sets;
    SubTo        "sub?"        [0x29]                RmReg     Any    S S Sets;
    SubImm       "sub?"        [0x81]                RmImm(5)  Any    M S Sets;
    Xor          "xor?"        [0x33]                RegRm     Any    S S Sets;
    XorTo        "xor?"        [0x31]                RmReg     Any    S S Sets;
    XorImm       "xor?"        [0x81]                RmImm(6)  Any    M S Sets;
    Cmp          "cmp?"        [0x3b]                RegRm     Any    S S Sets;
    CmpTo        "cmp?"        [0x39]                RmReg     Any    S S Sets;
    CmpImm       "cmp?"        [0x81]                RmImm(7)  Any    M S Sets;
    Adc          "adc?"        [0x13]                RegRm     Any    S S Both;
    AdcTo        "adc?"        [0x11]                RmReg     Any    S S Both;
    AdcImm       "adc?"        [0x81]                RmImm(2)  Any    M S Both;
    Sbb          "sbb?"        [0x1b]                RegRm     Any    S S Both;
    SbbTo        "sbb?"        [0x19]                RmReg     Any    S S Both;
    SbbImm       "sbb?"        [0x81]                RmImm(3)  Any    M S Both;
    Test         "test?"       [0x85]                RmReg     Any    S S Sets;
    TestImm      "test?"       [0xf7]                RmImm(0)  Any    M S Sets;
    Bt           "bt?"         [0x0f 0xa3]           RmReg     Wide   S S Sets;
    BtImm        "bt?"         [0x0f 0xba]           RmImm8(4) Wide   M S Sets;
    Inc          "inc?"        [0xff]                Rm(0)     Any    M S Sets;
    Dec          "dec?"        [0xff]                Rm(1)     Any    M S Sets;
    Not          "not?"        [0xf7]                Rm(2)     Any    M S Keeps;
    Neg          "neg?"        [0xf7]                Rm(3)     Any    M S Sets;
    MulWide      "mul?"        [0xf7]                Rm(4)     Any    M S Sets;
    ImulWide     "imul?"       [0xf7]                Rm(5)     Any    M S Sets;
    Div          "div?"        [0xf7]                Rm(6)     Any    M S Sets;
    Idiv         "idiv?"       [0xf7]                Rm(7)     Any    M S Sets;
    Imul         "imul?"       [0x0f 0xaf]           RegRm     Wide   S S Sets;
    ImulImm      "imul?"       [0x69]                RegRmImm  Wide   S S Sets;
    Cdq          "cltd"        [0x99]                Bare      None   M M Keeps;
    Cqo          "cqto"        [0x48 0x99]           Bare      None   M M Keeps;
    RolImm       "rol?"        [0xc1]                RmImm8(0) Any    M S Sets;
    ShlImm       "shl?"        [0xc1]                RmImm8(4) Any    M S Sets;
    ShrImm       "shr?"        [0xc1]                RmImm8(5) Any    M S Sets;
    SarImm       "sar?"        [0xc1]                RmImm8(7) Any    M S Sets;
    Rol          "rol?"        [0xd3]                RmCl(0)   Any    M S Sets;
    Shl          "shl?"        [0xd3]                RmCl(4)   Any    M S Sets;
    Shr          "shr?"        [0xd3]                RmCl(5)   Any    M S Sets;
    Sar          "sar?"        [0xd3]                RmCl(7)   Any    M S Sets;
    Tzcnt        "tzcnt?"      [0xf3 0x0f 0xbc]      RegRm     Wide   S S Sets;
    Lzcnt        "lzcnt?"      [0xf3 0x0f 0xbd]      RegRm     Wide   S S Sets;
    Popcnt       "popcnt?"     [0xf3 0x0f 0xb8]      RegRm     Wide   S S Sets;
    Andn         "andn?"       [0x0f 0x38 0xf2]      RegRm     Wide   S S Sets;
    Blsr         "blsr?"       [0x0f 0x38 0xf3]      Rm(1)     Wide   M S Sets;
    Bzhi         "bzhi?"       [0x0f 0x38 0xf5]      RegRmCount Wide  S S Sets;
    Shlx         "shlx?"       [0x66 0x0f 0x38 0xf7] RegRmCount Wide  S S Keeps;
    Shrx         "shrx?"       [0xf2 0x0f 0x38 0xf7] RegRmCount Wide  S S Keeps;
    Sarx         "sarx?"       [0xf3 0x0f 0x38 0xf7] RegRmCount Wide  S S Keeps;
    Rorx         "rorx?"       [0xf2 0x0f 0x3a 0xf0] UnaryImm8 Wide   S S Keeps;
    Bsr          "bsr?"        [0x0f 0xbd]           RegRm     Wide   S S Sets;
    Xchg         "xchg?"       [0x87]                RmReg     Any    S M Keeps;
    Xadd         "xadd?"       [0x0f 0xc1]           RmReg     Any    S M Sets;
    Cmpxchg      "cmpxchg?"    [0x0f 0xb1]           RmReg     Any    S M Sets;
    Bswap        "bswap?"      [0x0f 0xc8]           Reg       Wide   S M Keeps;

    Call         "call"        [0xe8]                Relative  None   M M Sets;
    CallIndirect "call *"      [0xff]                Rm(2)     None   M Q Sets;
    Jmp          "jmp"         [0xe9]                Relative  None   M M Sets;
    JmpIndirect  "jmp *"       [0xff]                Rm(4)     None   M Q Sets;
    Ret          "ret"         [0xc3]                Bare      None   M M Sets;
    Ud2          "ud2"         [0x0f 0x0b]           Bare      None   M M Keeps;
    PrefetchNta  "prefetchnta" [0x0f 0x18]           Rm(0)     None   M M Keeps;
    Prefetch0    "prefetcht0"  [0x0f 0x18]           Rm(1)     None   M M Keeps;
    Prefetch1    "prefetcht1"  [0x0f 0x18]           Rm(2)     None   M M Keeps;
    Prefetch2    "prefetcht2"  [0x0f 0x18]           Rm(3)     None   M M Keeps;

    Fld32        "flds"        [0xd9]                Rm(0)     None   M M Keeps;
    Fld64        "fldl"        [0xdd]                Rm(0)     None   M M Keeps;
    Fld80        "fldt"        [0xdb]                Rm(5)     None   M M Keeps;
    Fstp32       "fstps"       [0xd9]                Rm(3)     None   M M Keeps;
    Fstp64       "fstpl"       [0xdd]                Rm(3)     None   M M Keeps;
    Fstp80       "fstpt"       [0xdb]                Rm(7)     None   M M Keeps;
    Fild64       "fildll"      [0xdf]                Rm(5)     None   M M Keeps;
    Fistp64      "fistpll"     [0xdf]                Rm(7)     None   M M Keeps;
    Fadd32       "fadds"       [0xd8]                Rm(0)     None   M M Keeps;
    Fnstcw       "fnstcw"      [0xd9]                Rm(7)     None   M M Keeps;
    Fldcw        "fldcw"       [0xd9]                Rm(5)     None   M M Keeps;
    Faddp        "faddp %st, %st(1)"   [0xde 0xc1]   Bare      None   M M Keeps;
    Fmulp        "fmulp %st, %st(1)"   [0xde 0xc9]   Bare      None   M M Keeps;
    Fsubp        "fsubrp %st, %st(1)"  [0xde 0xe9]   Bare      None   M M Keeps;
    Fdivp        "fdivrp %st, %st(1)"  [0xde 0xf9]   Bare      None   M M Keeps;
    Fucomip      "fucomip %st(1), %st" [0xdf 0xe9]   Bare      None   M M Sets;
    Fpop         "fstp %st(0)" [0xdd 0xd8]           Bare      None   M M Keeps;
    Fchs         "fchs"        [0xd9 0xe0]           Bare      None   M M Keeps;
    Fabs         "fabs"        [0xd9 0xe1]           Bare      None   M M Keeps;
    Fsqrt        "fsqrt"       [0xd9 0xfa]           Bare      None   M M Keeps;

    // From here on they work on SSE registers. With AVX they have a VEX prefix, and a `v` before their names.
    Movs         "movs~"       [0x0f 0x10]           Unary     Scalar X X Keeps;
    MovsTo       "movs~"       [0x0f 0x11]           RmReg     Scalar X M Keeps;
    Movaps       "movaps"      [0x0f 0x28]           Unary     None   V V Keeps;
    Movups       "movups"      [0x0f 0x10]           Unary     None   V V Keeps;
    MovupsTo     "movups"      [0x0f 0x11]           RmReg     None   V M Keeps;
    MovdIn       "movd"        [0x66 0x0f 0x6e]      Unary     None   X L Keeps;
    MovqIn       "movq"        [0x66 0x48 0x0f 0x6e] Unary     None   X Q Keeps;
    MovdOut      "movd"        [0x66 0x0f 0x7e]      RmReg     None   X L Keeps;
    MovqOut      "movq"        [0x66 0x48 0x0f 0x7e] RmReg     None   X Q Keeps;
    Punpcklqdq   "punpcklqdq"  [0x66 0x0f 0x6c]      RegRm     None   V V Keeps;
    Punpckhqdq   "punpckhqdq"  [0x66 0x0f 0x6d]      RegRm     None   V V Keeps;
    Adds         "adds~"       [0x0f 0x58]           RegRm     Scalar X X Keeps;
    Subs         "subs~"       [0x0f 0x5c]           RegRm     Scalar X X Keeps;
    Muls         "muls~"       [0x0f 0x59]           RegRm     Scalar X X Keeps;
    Divs         "divs~"       [0x0f 0x5e]           RegRm     Scalar X X Keeps;
    Mins         "mins~"       [0x0f 0x5d]           RegRm     Scalar X X Keeps;
    Maxs         "maxs~"       [0x0f 0x5f]           RegRm     Scalar X X Keeps;
    Sqrts        "sqrts~"      [0x0f 0x51]           RegRm     Scalar X X Keeps;
    Cmpeqs       "cmpeqs~"     [0x0f 0xc2 0x00]      RegRm     Scalar X X Keeps;
    Cmplts       "cmplts~"     [0x0f 0xc2 0x01]      RegRm     Scalar X X Keeps;
    Cmples       "cmples~"     [0x0f 0xc2 0x02]      RegRm     Scalar X X Keeps;
    Ucomis       "ucomis~"     [0x0f 0x2e]           Unary     Packed X X Sets;
    Andps        "andps"       [0x0f 0x54]           RegRm     None   X X Keeps;
    Andnps       "andnps"      [0x0f 0x55]           RegRm     None   X X Keeps;
    Orps         "orps"        [0x0f 0x56]           RegRm     None   X X Keeps;
    Xorps        "xorps"       [0x0f 0x57]           RegRm     None   V V Keeps;
    Cvtss2sd     "cvtss2sd"    [0xf3 0x0f 0x5a]      RegRm     None   X X Keeps;
    Cvtsd2ss     "cvtsd2ss"    [0xf2 0x0f 0x5a]      RegRm     None   X X Keeps;
    Cvtsi2ss     "cvtsi2ss?"   [0xf3 0x0f 0x2a]      RegRm     Wide   X S Keeps;
    Cvtsi2sd     "cvtsi2sd?"   [0xf2 0x0f 0x2a]      RegRm     Wide   X S Keeps;
    Cvttss2si    "cvttss2si"   [0xf3 0x0f 0x2c]      Unary     Wide   S X Keeps;
    Cvttsd2si    "cvttsd2si"   [0xf2 0x0f 0x2c]      Unary     Wide   S X Keeps;

    Paddb        "paddb"       [0x66 0x0f 0xfc]      RegRm     None   V V Keeps;
    Paddw        "paddw"       [0x66 0x0f 0xfd]      RegRm     None   V V Keeps;
    Paddd        "paddd"       [0x66 0x0f 0xfe]      RegRm     None   V V Keeps;
    Paddq        "paddq"       [0x66 0x0f 0xd4]      RegRm     None   V V Keeps;
    Psubb        "psubb"       [0x66 0x0f 0xf8]      RegRm     None   V V Keeps;
    Psubw        "psubw"       [0x66 0x0f 0xf9]      RegRm     None   V V Keeps;
    Psubd        "psubd"       [0x66 0x0f 0xfa]      RegRm     None   V V Keeps;
    Psubq        "psubq"       [0x66 0x0f 0xfb]      RegRm     None   V V Keeps;
    Paddsb       "paddsb"      [0x66 0x0f 0xec]      RegRm     None   V V Keeps;
    Paddsw       "paddsw"      [0x66 0x0f 0xed]      RegRm     None   V V Keeps;
    Paddusb      "paddusb"     [0x66 0x0f 0xdc]      RegRm     None   V V Keeps;
    Paddusw      "paddusw"     [0x66 0x0f 0xdd]      RegRm     None   V V Keeps;
    Psubsb       "psubsb"      [0x66 0x0f 0xe8]      RegRm     None   V V Keeps;
    Psubsw       "psubsw"      [0x66 0x0f 0xe9]      RegRm     None   V V Keeps;
    Psubusb      "psubusb"     [0x66 0x0f 0xd8]      RegRm     None   V V Keeps;
    Psubusw      "psubusw"     [0x66 0x0f 0xd9]      RegRm     None   V V Keeps;
    Pmullw       "pmullw"      [0x66 0x0f 0xd5]      RegRm     None   V V Keeps;
    Pmulhw       "pmulhw"      [0x66 0x0f 0xe5]      RegRm     None   V V Keeps;
    Pmulhuw      "pmulhuw"     [0x66 0x0f 0xe4]      RegRm     None   V V Keeps;
    Pmuludq      "pmuludq"     [0x66 0x0f 0xf4]      RegRm     None   V V Keeps;
    Pmaddwd      "pmaddwd"     [0x66 0x0f 0xf5]      RegRm     None   V V Keeps;
    Psadbw       "psadbw"      [0x66 0x0f 0xf6]      RegRm     None   V V Keeps;
    Pavgb        "pavgb"       [0x66 0x0f 0xe0]      RegRm     None   V V Keeps;
    Pavgw        "pavgw"       [0x66 0x0f 0xe3]      RegRm     None   V V Keeps;
    Pminub       "pminub"      [0x66 0x0f 0xda]      RegRm     None   V V Keeps;
    Pmaxub       "pmaxub"      [0x66 0x0f 0xde]      RegRm     None   V V Keeps;
    Pminsw       "pminsw"      [0x66 0x0f 0xea]      RegRm     None   V V Keeps;
    Pmaxsw       "pmaxsw"      [0x66 0x0f 0xee]      RegRm     None   V V Keeps;
    Pand         "pand"        [0x66 0x0f 0xdb]      RegRm     None   V V Keeps;
    Pandn        "pandn"       [0x66 0x0f 0xdf]      RegRm     None   V V Keeps;
    Por          "por"         [0x66 0x0f 0xeb]      RegRm     None   V V Keeps;
    Pxor         "pxor"        [0x66 0x0f 0xef]      RegRm     None   V V Keeps;
    Pcmpeqb      "pcmpeqb"     [0x66 0x0f 0x74]      RegRm     None   V V Keeps;
    Pcmpeqw      "pcmpeqw"     [0x66 0x0f 0x75]      RegRm     None   V V Keeps;
    Pcmpeqd      "pcmpeqd"     [0x66 0x0f 0x76]      RegRm     None   V V Keeps;
    Pcmpgtb      "pcmpgtb"     [0x66 0x0f 0x64]      RegRm     None   V V Keeps;
    Pcmpgtw      "pcmpgtw"     [0x66 0x0f 0x65]      RegRm     None   V V Keeps;
    Pcmpgtd      "pcmpgtd"     [0x66 0x0f 0x66]      RegRm     None   V V Keeps;
    Punpcklbw    "punpcklbw"   [0x66 0x0f 0x60]      RegRm     None   V V Keeps;
    Punpcklwd    "punpcklwd"   [0x66 0x0f 0x61]      RegRm     None   V V Keeps;
    Punpckldq    "punpckldq"   [0x66 0x0f 0x62]      RegRm     None   V V Keeps;
    Punpckhbw    "punpckhbw"   [0x66 0x0f 0x68]      RegRm     None   V V Keeps;
    Punpckhwd    "punpckhwd"   [0x66 0x0f 0x69]      RegRm     None   V V Keeps;
    Punpckhdq    "punpckhdq"   [0x66 0x0f 0x6a]      RegRm     None   V V Keeps;
    Packsswb     "packsswb"    [0x66 0x0f 0x63]      RegRm     None   V V Keeps;
    Packuswb     "packuswb"    [0x66 0x0f 0x67]      RegRm     None   V V Keeps;
    Packssdw     "packssdw"    [0x66 0x0f 0x6b]      RegRm     None   V V Keeps;
    Psllw        "psllw"       [0x66 0x0f 0xf1]      RegRm     None   V X Keeps;
    PsllwImm     "psllw"       [0x66 0x0f 0x71]      RmImm8(6) None   M V Keeps;
    Pslld        "pslld"       [0x66 0x0f 0xf2]      RegRm     None   V X Keeps;
    PslldImm     "pslld"       [0x66 0x0f 0x72]      RmImm8(6) None   M V Keeps;
    Psllq        "psllq"       [0x66 0x0f 0xf3]      RegRm     None   V X Keeps;
    PsllqImm     "psllq"       [0x66 0x0f 0x73]      RmImm8(6) None   M V Keeps;
    Psrlw        "psrlw"       [0x66 0x0f 0xd1]      RegRm     None   V X Keeps;
    PsrlwImm     "psrlw"       [0x66 0x0f 0x71]      RmImm8(2) None   M V Keeps;
    Psrld        "psrld"       [0x66 0x0f 0xd2]      RegRm     None   V X Keeps;
    PsrldImm     "psrld"       [0x66 0x0f 0x72]      RmImm8(2) None   M V Keeps;
    Psrlq        "psrlq"       [0x66 0x0f 0xd3]      RegRm     None   V X Keeps;
    PsrlqImm     "psrlq"       [0x66 0x0f 0x73]      RmImm8(2) None   M V Keeps;
    Psraw        "psraw"       [0x66 0x0f 0xe1]      RegRm     None   V X Keeps;
    PsrawImm     "psraw"       [0x66 0x0f 0x71]      RmImm8(4) None   M V Keeps;
    Psrad        "psrad"       [0x66 0x0f 0xe2]      RegRm     None   V X Keeps;
    PsradImm     "psrad"       [0x66 0x0f 0x72]      RmImm8(4) None   M V Keeps;
    Pslldq       "pslldq"      [0x66 0x0f 0x73]      RmImm8(7) None   M V Keeps;
    Psrldq       "psrldq"      [0x66 0x0f 0x73]      RmImm8(3) None   M V Keeps;
    Pshufd       "pshufd"      [0x66 0x0f 0x70]      UnaryImm8 None   V V Keeps;
    Pshuflw      "pshuflw"     [0xf2 0x0f 0x70]      UnaryImm8 None   V V Keeps;
    Shufps       "shufps"      [0x0f 0xc6]           RegRmImm8 None   V V Keeps;
    Addps        "addps"       [0x0f 0x58]           RegRm     None   V V Keeps;
    Addpd        "addpd"       [0x66 0x0f 0x58]      RegRm     None   V V Keeps;
    Subps        "subps"       [0x0f 0x5c]           RegRm     None   V V Keeps;
    Subpd        "subpd"       [0x66 0x0f 0x5c]      RegRm     None   V V Keeps;
    Mulps        "mulps"       [0x0f 0x59]           RegRm     None   V V Keeps;
    Mulpd        "mulpd"       [0x66 0x0f 0x59]      RegRm     None   V V Keeps;
    Divps        "divps"       [0x0f 0x5e]           RegRm     None   V V Keeps;
    Divpd        "divpd"       [0x66 0x0f 0x5e]      RegRm     None   V V Keeps;
    Minps        "minps"       [0x0f 0x5d]           RegRm     None   V V Keeps;
    Minpd        "minpd"       [0x66 0x0f 0x5d]      RegRm     None   V V Keeps;
    Maxps        "maxps"       [0x0f 0x5f]           RegRm     None   V V Keeps;
    Maxpd        "maxpd"       [0x66 0x0f 0x5f]      RegRm     None   V V Keeps;
    Cmpeqps      "cmpeqps"     [0x0f 0xc2 0x00]      RegRm     None   V V Keeps;
    Cmpeqpd      "cmpeqpd"     [0x66 0x0f 0xc2 0x00] RegRm     None   V V Keeps;
    Cmpltps      "cmpltps"     [0x0f 0xc2 0x01]      RegRm     None   V V Keeps;
    Cmpltpd      "cmpltpd"     [0x66 0x0f 0xc2 0x01] RegRm     None   V V Keeps;
    Cmpleps      "cmpleps"     [0x0f 0xc2 0x02]      RegRm     None   V V Keeps;
    Cmplepd      "cmplepd"     [0x66 0x0f 0xc2 0x02] RegRm     None   V V Keeps;
    Sqrtps       "sqrtps"      [0x0f 0x51]           Unary     None   V V Keeps;
    Sqrtpd       "sqrtpd"      [0x66 0x0f 0x51]      Unary     None   V V Keeps;
    Cvtdq2ps     "cvtdq2ps"    [0x0f 0x5b]           Unary     None   V V Keeps;
    Cvttps2dq    "cvttps2dq"   [0xf3 0x0f 0x5b]      Unary     None   V V Keeps;
    Cvtps2pd     "cvtps2pd"    [0x0f 0x5a]           Unary     None   V X Keeps;
    Cvtdq2pd     "cvtdq2pd"    [0xf3 0x0f 0xe6]      Unary     None   V X Keeps;
    Cvtpd2ps     "cvtpd2ps^"   [0x66 0x0f 0x5a]      Unary     None   X V Keeps;
    Cvttpd2dq    "cvttpd2dq^"  [0x66 0x0f 0xe6]      Unary     None   X V Keeps;

    // From here on they need SSE4.2.
    Pshufb       "pshufb"      [0x66 0x0f 0x38 0x00] RegRm     None   V V Keeps;
    Roundps      "roundps"     [0x66 0x0f 0x3a 0x08] UnaryImm8 None   V V Keeps;
    Roundpd      "roundpd"     [0x66 0x0f 0x3a 0x09] UnaryImm8 None   V V Keeps;
    Palignr      "palignr"     [0x66 0x0f 0x3a 0x0f] RegRmImm8 None   V V Keeps;
    Pmulld       "pmulld"      [0x66 0x0f 0x38 0x40] RegRm     None   V V Keeps;
    Pmuldq       "pmuldq"      [0x66 0x0f 0x38 0x28] RegRm     None   V V Keeps;
    Pcmpeqq      "pcmpeqq"     [0x66 0x0f 0x38 0x29] RegRm     None   V V Keeps;
    Pcmpgtq      "pcmpgtq"     [0x66 0x0f 0x38 0x37] RegRm     None   V V Keeps;
    Packusdw     "packusdw"    [0x66 0x0f 0x38 0x2b] RegRm     None   V V Keeps;
    Pminsb       "pminsb"      [0x66 0x0f 0x38 0x38] RegRm     None   V V Keeps;
    Pminsd       "pminsd"      [0x66 0x0f 0x38 0x39] RegRm     None   V V Keeps;
    Pminuw       "pminuw"      [0x66 0x0f 0x38 0x3a] RegRm     None   V V Keeps;
    Pminud       "pminud"      [0x66 0x0f 0x38 0x3b] RegRm     None   V V Keeps;
    Pmaxsb       "pmaxsb"      [0x66 0x0f 0x38 0x3c] RegRm     None   V V Keeps;
    Pmaxsd       "pmaxsd"      [0x66 0x0f 0x38 0x3d] RegRm     None   V V Keeps;
    Pmaxuw       "pmaxuw"      [0x66 0x0f 0x38 0x3e] RegRm     None   V V Keeps;
    Pmaxud       "pmaxud"      [0x66 0x0f 0x38 0x3f] RegRm     None   V V Keeps;
    Pabsb        "pabsb"       [0x66 0x0f 0x38 0x1c] Unary     None   V V Keeps;
    Pabsw        "pabsw"       [0x66 0x0f 0x38 0x1d] Unary     None   V V Keeps;
    Pabsd        "pabsd"       [0x66 0x0f 0x38 0x1e] Unary     None   V V Keeps;
    Pmovsxbw     "pmovsxbw"    [0x66 0x0f 0x38 0x20] Unary     None   V X Keeps;
    Pmovsxbd     "pmovsxbd"    [0x66 0x0f 0x38 0x21] Unary     None   V X Keeps;
    Pmovsxbq     "pmovsxbq"    [0x66 0x0f 0x38 0x22] Unary     None   V X Keeps;
    Pmovsxwd     "pmovsxwd"    [0x66 0x0f 0x38 0x23] Unary     None   V X Keeps;
    Pmovsxwq     "pmovsxwq"    [0x66 0x0f 0x38 0x24] Unary     None   V X Keeps;
    Pmovsxdq     "pmovsxdq"    [0x66 0x0f 0x38 0x25] Unary     None   V X Keeps;
    Pmovzxbw     "pmovzxbw"    [0x66 0x0f 0x38 0x30] Unary     None   V X Keeps;
    Pmovzxbd     "pmovzxbd"    [0x66 0x0f 0x38 0x31] Unary     None   V X Keeps;
    Pmovzxbq     "pmovzxbq"    [0x66 0x0f 0x38 0x32] Unary     None   V X Keeps;
    Pmovzxwd     "pmovzxwd"    [0x66 0x0f 0x38 0x33] Unary     None   V X Keeps;
    Pmovzxwq     "pmovzxwq"    [0x66 0x0f 0x38 0x34] Unary     None   V X Keeps;
    Pmovzxdq     "pmovzxdq"    [0x66 0x0f 0x38 0x35] Unary     None   V X Keeps;

    // From here on they need AVX2.
    Pbroadcastb  "pbroadcastb" [0x66 0x0f 0x38 0x78] Unary     None   V X Keeps;
    Pbroadcastw  "pbroadcastw" [0x66 0x0f 0x38 0x79] Unary     None   V X Keeps;
    Pbroadcastd  "pbroadcastd" [0x66 0x0f 0x38 0x58] Unary     None   V X Keeps;
    Pbroadcastq  "pbroadcastq" [0x66 0x0f 0x38 0x59] Unary     None   V X Keeps;
    Broadcasti128 "broadcasti128" [0x66 0x0f 0x38 0x5a] Unary     None   V M Keeps;
    Psllvd       "psllvd"      [0x66 0x0f 0x38 0x47] RegRm     None   V V Keeps;
    Psllvq       "psllvq"      [0x66 0x48 0x0f 0x38 0x47] RegRm     None   V V Keeps;
    Psrlvd       "psrlvd"      [0x66 0x0f 0x38 0x45] RegRm     None   V V Keeps;
    Psrlvq       "psrlvq"      [0x66 0x48 0x0f 0x38 0x45] RegRm     None   V V Keeps;
    Psravd       "psravd"      [0x66 0x0f 0x38 0x46] RegRm     None   V V Keeps;
    Pmaskmovd    "pmaskmovd"   [0x66 0x0f 0x38 0x8c] RegRm     None   V M Keeps;
    PmaskmovdTo  "pmaskmovd"   [0x66 0x0f 0x38 0x8e] Masked    None   V M Keeps;
    Pmaskmovq    "pmaskmovq"   [0x66 0x48 0x0f 0x38 0x8c] RegRm     None   V M Keeps;
    PmaskmovqTo  "pmaskmovq"   [0x66 0x48 0x0f 0x38 0x8e] Masked    None   V M Keeps;
    Pblendvb     "pblendvb"    [0x66 0x0f 0x3a 0x4c] Blend     None   V V Keeps;
    Permq        "permq"       [0x66 0x48 0x0f 0x3a 0x00] UnaryImm8 None   V V Keeps;
    Perm2i128    "perm2i128"   [0x66 0x0f 0x3a 0x46] RegRmImm8 None   V V Keeps;
    Inserti128   "inserti128"  [0x66 0x0f 0x3a 0x38] RegRmImm8 None   V X Keeps;
    Extracti128  "extracti128" [0x66 0x0f 0x3a 0x39] RmRegImm8 None   V X Keeps;
    Zeroupper    "zeroupper"   [0x0f 0x77]           Bare      None   M M Keeps;
}

impl Opcode {
    pub fn of(instruction: &Instruction) -> Opcode {
        OPCODES[usize::from(instruction.opcode)]
    }

    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn is_sse(self) -> bool {
        self >= Opcode::Movs
    }

    /// An instruction with no operands yet.
    pub fn sized(self, size: u8) -> Instruction {
        Instruction { opcode: self as u16, size, ..Instruction::new(Kind::Plain) }
    }
}

/// The condition of an SSE instruction that is to have its AVX form.
pub(super) const AVX: u8 = 1;

pub(super) fn has_vex(instruction: &Instruction) -> bool {
    let opcode = Opcode::of(instruction);
    (Opcode::Andn..=Opcode::Rorx).contains(&opcode) || (opcode.is_sse() && instruction.condition == AVX)
}

pub(super) fn flag_use(instruction: &Instruction) -> FlagUse {
    match instruction.kind {
        Kind::Plain | Kind::Call | Kind::Dispatch | Kind::Leave => Opcode::of(instruction).row().flags,
        Kind::Sequence { .. } => FlagUse::Sets,
        Kind::Branch => FlagUse::Reads,
        Kind::Silent | Kind::Unwind | Kind::Move | Kind::Spill | Kind::Reload | Kind::Jump | Kind::Unreachable => {
            FlagUse::Keeps
        }
    }
}

/// A condition code, as the processor numbers them. The lowest bit inverts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Condition(pub u8);

impl Condition {
    pub const OVERFLOW: Condition = Condition(0);
    pub const BELOW: Condition = Condition(2);
    pub const ABOVE_OR_EQUAL: Condition = Condition(3);
    pub const EQUAL: Condition = Condition(4);
    pub const NOT_EQUAL: Condition = Condition(5);
    pub const BELOW_OR_EQUAL: Condition = Condition(6);
    pub const ABOVE: Condition = Condition(7);
    pub const SIGN: Condition = Condition(8);
    pub const PARITY: Condition = Condition(10);
    pub const LESS: Condition = Condition(12);
    pub const GREATER_OR_EQUAL: Condition = Condition(13);
    pub const LESS_OR_EQUAL: Condition = Condition(14);

    #[must_use]
    pub fn inverted(self) -> Condition {
        Condition(self.0 ^ 1)
    }

    /// The same relation, for a comparison whose operands have changed places.
    #[must_use]
    pub fn mirrored(self) -> Condition {
        match self.0 {
            2 | 3 | 6 | 7 => Condition(self.0 ^ 5),
            12..=15 => Condition(self.0 ^ 3),
            _ => self,
        }
    }

    pub fn name(self) -> &'static str {
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"][usize::from(self.0)]
    }
}
