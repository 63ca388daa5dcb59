//! The library routines that compiled code may call, under the names that libgcc and compiler-rt give them.

use std::fmt;

use weir_graph::evaluate::evaluate;
use weir_graph::{FloatFormat, Op, Ty};

/// The widths of the integers that routines take and give.
const WIDTHS: [u8; 4] = [16, 32, 64, 128];
const FORMATS: [FloatFormat; 4] =
    [FloatFormat::Binary32, FloatFormat::Binary64, FloatFormat::Extended80, FloatFormat::Binary128];

/// A library routine. It displays as its symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    Copy,
    /// A copy whose operands may overlap.
    Move,
    Fill,
    Quotient {
        signed: bool,
        bits: u8,
    },
    Remainder {
        signed: bool,
        bits: u8,
    },
    ToFloat {
        signed: bool,
        bits: u8,
        format: FloatFormat,
    },
    FromFloat {
        signed: bool,
        bits: u8,
        format: FloatFormat,
    },
    Float(FloatOperation, FloatFormat),
    Reformat {
        from: FloatFormat,
        to: FloatFormat,
    },
    /// This and the rest are asked for by instruction selection alone, and so have no number.
    Product {
        bits: u8,
    },
    /// Of two operands that are half as wide as it is.
    WideProduct {
        signed: bool,
        bits: u8,
    },
    /// Of an operand that is as wide as it is, and one that is half as wide.
    MixedProduct {
        signed: bool,
        bits: u8,
    },
    CopyFromFlash,
    Abort,
}

/// A comparison gives an integer that compares with zero as its left operand does with its right, but never so that
/// the relation holds of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOperation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Root,
    Equal,
    Less,
    LessOrEqual,
    Unordered,
}

/// Each with the graph's operation, and the stem and the ending of its routine's name.
const FLOAT_OPERATIONS: [(FloatOperation, Op, &str, u8); 9] = [
    (FloatOperation::Add, Op::FAdd, "add", 3),
    (FloatOperation::Subtract, Op::FSub, "sub", 3),
    (FloatOperation::Multiply, Op::FMul, "mul", 3),
    (FloatOperation::Divide, Op::FDiv, "div", 3),
    (FloatOperation::Root, Op::FSqrt, "sqrt", 2),
    (FloatOperation::Equal, Op::FEq, "eq", 2),
    (FloatOperation::Less, Op::FLt, "lt", 2),
    (FloatOperation::LessOrEqual, Op::FLe, "le", 2),
    (FloatOperation::Unordered, Op::Unordered, "unord", 2),
];

impl FloatOperation {
    pub(super) fn of(op: Op) -> Option<FloatOperation> {
        FLOAT_OPERATIONS.iter().find(|row| row.1 == op).map(|row| row.0)
    }
}

impl Routine {
    fn all() -> impl Iterator<Item = Routine> {
        let on_integers =
            WIDTHS.into_iter().flat_map(|bits| [(false, bits), (true, bits)]).flat_map(|(signed, bits)| {
                let conversions = move |format| {
                    [Routine::ToFloat { signed, bits, format }, Routine::FromFloat { signed, bits, format }]
                };
                [Routine::Quotient { signed, bits }, Routine::Remainder { signed, bits }]
                    .into_iter()
                    .chain(FORMATS.into_iter().flat_map(conversions))
            });
        let on_floats = FORMATS.into_iter().flat_map(|from| {
            let operations = FLOAT_OPERATIONS.map(|row| Routine::Float(row.0, from));
            operations.into_iter().chain(FORMATS.map(|to| Routine::Reformat { from, to }))
        });
        [Routine::Copy, Routine::Move, Routine::Fill].into_iter().chain(on_integers).chain(on_floats)
    }

    /// The operation that gives one word of its result.
    pub(super) fn op(self, word: u8, may_trap: bool) -> Op {
        let number = Routine::all().position(|known| known == self).expect("the routine has a number");
        Op::Routine { number: number as u8, word, may_trap }
    }

    /// The remainder for a quotient, and the other way round.
    pub fn twin(self) -> Option<Routine> {
        match self {
            Routine::Quotient { signed, bits } => Some(Routine::Remainder { signed, bits }),
            Routine::Remainder { signed, bits } => Some(Routine::Quotient { signed, bits }),
            _ => None,
        }
    }

    /// The routine that an `Op::Routine` names.
    pub fn numbered(number: u8) -> Routine {
        Routine::all().nth(number.into()).expect("legalize gave the number")
    }

    /// The operation of a routine that has a number, with the types of its result and its operands. A comparison's
    /// result is given as its operands' type.
    fn meaning(self) -> (Op, Ty, Ty) {
        let by_sign = |signed, ops: [Op; 2]| ops[usize::from(signed)];
        match self {
            Routine::Quotient { signed, bits } => (by_sign(signed, [Op::UDiv, Op::SDiv]), Ty::Int(bits), Ty::Int(bits)),
            Routine::Remainder { signed, bits } => {
                (by_sign(signed, [Op::URem, Op::SRem]), Ty::Int(bits), Ty::Int(bits))
            }
            Routine::ToFloat { signed, bits, format } => {
                (by_sign(signed, [Op::UnsignedToFloat, Op::SignedToFloat]), Ty::Float(format), Ty::Int(bits))
            }
            Routine::FromFloat { signed, bits, format } => {
                (by_sign(signed, [Op::FloatToUnsigned, Op::FloatToSigned]), Ty::Int(bits), Ty::Float(format))
            }
            Routine::Reformat { from, to } => (Op::FloatToFloat, Ty::Float(to), Ty::Float(from)),
            Routine::Float(operation, format) => {
                (FLOAT_OPERATIONS[operation as usize].1, Ty::Float(format), Ty::Float(format))
            }
            _ => panic!("{self} is not called from the graph"),
        }
    }

    /// The bits of each operand of such a routine, and of its result.
    pub fn widths(self) -> [u32; 2] {
        let (op, result, operand) = self.meaning();
        [operand.bits(), if op.is_comparison() { 8 } else { result.bits() }]
    }

    /// The whole result of a routine that has a number, or `None` if it traps. A wide operand comes as several words,
    /// the lowest first.
    pub fn evaluate(self, words: &[(Ty, u128)]) -> Option<u128> {
        let (op, result, operand) = self.meaning();
        let count = if matches!(op, Op::FSqrt) || result != operand { 1 } else { 2 };
        let join =
            |words: &[(Ty, u128)]| words.iter().rfold(0u128, |whole, word| whole.unbounded_shl(word.0.bits()) | word.1);
        let operands: Vec<u128> = words.chunks(words.len() / count).map(join).collect();
        let holds = |op| evaluate(op, Ty::Bool, operand, &operands) == Some(1);
        match op {
            Op::Unordered => Some(holds(op).into()),
            Op::FEq | Op::FLt | Op::FLe if holds(Op::FLt) => Some(u128::MAX),
            Op::FEq | Op::FLt | Op::FLe => Some((!holds(Op::FEq)).into()),
            _ => evaluate(op, result, operand, &operands),
        }
    }

    /// One word of what the routine for a division or conversion gives.
    pub(super) fn call(op: Op, from: Ty, to: Ty, word: u8) -> Op {
        let signed = matches!(op, Op::SDiv | Op::SRem | Op::SignedToFloat | Op::FloatToSigned);
        let routine = match (op, from, to) {
            (Op::SDiv | Op::UDiv, Ty::Int(bits), _) => Routine::Quotient { signed, bits },
            (Op::SRem | Op::URem, Ty::Int(bits), _) => Routine::Remainder { signed, bits },
            (_, Ty::Int(bits), Ty::Float(format)) => Routine::ToFloat { signed, bits, format },
            (_, Ty::Float(format), Ty::Int(bits)) => Routine::FromFloat { signed, bits, format },
            _ => panic!("no routine does {op:?}"),
        };
        routine.op(word, from == to)
    }
}

impl fmt::Display for Routine {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let integer = |bits: u8| ["qi", "hi", "si", "di", "ti"][bits.ilog2() as usize - 3];
        let float = |format: FloatFormat| ["sf", "df", "xf", "tf"][format as usize];
        let unless = |signed: bool, mark: &'static str| if signed { "" } else { mark };
        match *self {
            Routine::Copy => write!(out, "memcpy"),
            Routine::Move => write!(out, "memmove"),
            Routine::Fill => write!(out, "memset"),
            Routine::CopyFromFlash => write!(out, "memcpy_P"),
            Routine::Abort => write!(out, "abort"),
            Routine::Product { bits } => write!(out, "__mul{}3", integer(bits)),
            Routine::WideProduct { signed, bits } => {
                write!(out, "__{}mul{}{}3", unless(signed, "u"), integer(bits / 2), integer(bits))
            }
            Routine::MixedProduct { signed, bits } => {
                write!(out, "__mul{}{}{}3", if signed { "s" } else { "u" }, integer(bits / 2), integer(bits))
            }
            Routine::Float(FloatOperation::Root, format) => write!(out, "sqrt{}", ["f", "", "l", "l"][format as usize]),
            Routine::Float(operation, format) => {
                let (_, _, stem, ending) = FLOAT_OPERATIONS[operation as usize];
                write!(out, "__{stem}{}{ending}", float(format))
            }
            Routine::Reformat { from, to } => {
                write!(
                    out,
                    "__{}{}{}2",
                    if from.bits() < to.bits() { "extend" } else { "trunc" },
                    float(from),
                    float(to)
                )
            }
            Routine::Quotient { signed, bits } => write!(out, "__{}div{}3", unless(signed, "u"), integer(bits)),
            Routine::Remainder { signed, bits } => write!(out, "__{}mod{}3", unless(signed, "u"), integer(bits)),
            Routine::ToFloat { signed, bits, format } => {
                write!(out, "__float{}{}{}", unless(signed, "un"), integer(bits), float(format))
            }
            Routine::FromFloat { signed, bits, format } => {
                write!(out, "__fix{}{}{}", unless(signed, "uns"), float(format), integer(bits))
            }
        }
    }
}
