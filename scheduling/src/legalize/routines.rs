//! The library routines that compiled code may call, under the names that libgcc and compiler-rt give them.

use std::fmt;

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
        [Routine::Copy, Routine::Move, Routine::Fill].into_iter().chain(on_integers)
    }

    /// The routine that an `Op::Routine` names.
    pub fn numbered(number: u8) -> Routine {
        Routine::all().nth(number.into()).expect("legalize gave the number")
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
        let number = Routine::all().position(|known| known == routine).expect("a split integer has 16 bits at least");
        Op::Routine { number: number as u8, word, may_trap: from == to }
    }
}

impl fmt::Display for Routine {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let integer = |bits: u8| ["hi", "si", "di", "ti"][bits.ilog2() as usize - 4];
        let float = |format: FloatFormat| ["sf", "df", "xf", "tf"][format as usize];
        let unless = |signed: bool, mark: &'static str| if signed { "" } else { mark };
        match *self {
            Routine::Copy => write!(out, "memcpy"),
            Routine::Move => write!(out, "memmove"),
            Routine::Fill => write!(out, "memset"),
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
