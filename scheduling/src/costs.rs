//! What a processor charges: the cost file, and the price of a node by it.

use std::collections::BTreeMap;
use std::ops::{Add, Mul};

use serde::Deserialize;
use weir_graph::rewrite::Prices;
use weir_graph::{DataModel, Function, LaneOp, NodeId, Op, Ty};

use crate::machine::Model;
use crate::{FloatOperation, Form, Legality, Routine, TomlError, TomlFile};

/// The version of the format that this release writes, and the latest that it reads.
const VERSION: u32 = 1;

/// What the compiler is to save.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// Nothing: the code is to follow the source. Stages that only improve it are skipped.
    Nothing,
    /// `-O1` to `-O3`
    Cycles,
    /// `-Os` and `-Oz`
    Bytes,
}

/// A cost file. The built-in ones explain each key.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Costs {
    model: Option<Model>,
    pub(crate) core: Core,
    pub(crate) branch: Branch,
    pub(crate) select: SelectForms,
    #[serde(default)]
    constants: Constants,
    operations: Operations,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Core {
    pub(crate) out_of_order: bool,
    pub(crate) issue_width: Figure,
    word_bits: Width,
    pub(crate) registers: u8,
    pub(crate) immediate_bits: Width,
    /// Whether it is priced word by word, as AVR and MSP430 are.
    #[serde(default)]
    pub(crate) narrow: bool,
    displacement_bits: Option<u8>,
    #[serde(default)]
    paired_accesses: bool,
    #[serde(default)]
    free_index: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Branch {
    pub(crate) taken: Figure,
    pub(crate) untaken: Figure,
    pub(crate) mispredict: Figure,
    pub(crate) bytes: Figure,
    pub(crate) jump_bytes: Figure,
    /// The cycles of a plain jump. They count on a narrow core.
    #[serde(default)]
    pub(crate) jump: Figure,
    /// The cycles in which a test of one bit passes over one instruction, with no jump.
    pub(crate) skip: Option<Figure>,
}

/// The branch-free forms that the machine has.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SelectForms {
    /// Those that `decide` may use. Without this, all that the other keys allow.
    forms: Option<Vec<NamedForm>>,
    /// For the reasons of decisions.
    pub(crate) made_of: Option<String>,
    pub(crate) integer: Option<Cost>,
    pub(crate) float: Option<Cost>,
    pub(crate) flag: Option<Cost>,
    pub(crate) mask: Option<Cost>,
    pub(crate) sign_mask: Option<Cost>,
    pub(crate) bit_copy: Option<Cost>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
struct NamedForm(Form);

impl TryFrom<String> for NamedForm {
    type Error = &'static str;
    fn try_from(name: String) -> Result<NamedForm, &'static str> {
        let form = [Form::Branch, Form::Select, Form::Arithmetic, Form::Skip].into_iter().find(|it| it.name() == name);
        form.map(NamedForm).ok_or("a form is \"branch\", \"select\", \"arithmetic\" or \"skip\"")
    }
}

/// What a constant adds to an instruction, unless it is one of those that are free.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Constants {
    free: Vec<i64>,
    other: Cost,
    /// The largest constant that one instruction adds to a pair of words.
    pair_limit: u16,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Operations {
    copy: ByWidth,
    add: ByWidth,
    negate: Option<ByWidth>,
    logic: ByWidth,
    shift: ByWidth,
    compare: ByWidth,
    extend: ByWidth,
    multiply: ByWidth,
    divide: ByWidth,
    count_bits: ByWidth,
    load: ByWidth,
    store: Option<ByWidth>,
    float_add: ByWidth,
    float_multiply: ByWidth,
    float_divide: ByWidth,
    float_convert: ByWidth,
}

/// A number of cycles or bytes: finite, and not negative.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f32")]
pub(crate) struct Figure(pub(crate) f32);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u8")]
pub(crate) struct Width(pub(crate) u8);

/// Costs by the widest operand, in bits, that they hold for.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "BTreeMap<String, Cost>")]
struct ByWidth(Vec<(u32, Cost)>);

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cost {
    pub(crate) latency: Figure,
    /// The cycles for which it keeps its unit busy.
    pub(crate) throughput: Figure,
    pub(crate) bytes: Figure,
}

impl TryFrom<f32> for Figure {
    type Error = &'static str;
    fn try_from(value: f32) -> Result<Figure, &'static str> {
        (0.0..=1e6).contains(&value).then_some(Figure(value)).ok_or("a cost lies between 0 and 1,000,000")
    }
}

impl TryFrom<u8> for Width {
    type Error = &'static str;
    fn try_from(bits: u8) -> Result<Width, &'static str> {
        [8, 16, 32, 64].contains(&bits).then_some(Width(bits)).ok_or("a width is 8, 16, 32 or 64")
    }
}

impl TryFrom<BTreeMap<String, Cost>> for ByWidth {
    type Error = String;
    fn try_from(table: BTreeMap<String, Cost>) -> Result<ByWidth, String> {
        let width = |key: &str| {
            key.parse().ok().filter(|bits| (1..=128).contains(bits)).ok_or(format!("`{key}` is no width in bits"))
        };
        let mut rows = table.iter().map(|(key, &cost)| Ok((width(key)?, cost))).collect::<Result<Vec<_>, String>>()?;
        rows.sort_by_key(|row| row.0);
        if rows.is_empty() { Err("an operation needs a cost for at least one width".into()) } else { Ok(ByWidth(rows)) }
    }
}

impl ByWidth {
    /// A value wider than any row costs as much as its parts.
    fn at(&self, bits: u32) -> Cost {
        let (widest, cost) = self.0[self.0.len() - 1];
        self.0.iter().find(|row| row.0 >= bits).map_or(cost * bits.div_ceil(widest) as f32, |row| row.1)
    }
}

impl Add for Cost {
    type Output = Cost;
    fn add(self, other: Cost) -> Cost {
        let sum = |a: Figure, b: Figure| Figure(a.0 + b.0);
        Cost {
            latency: sum(self.latency, other.latency),
            throughput: sum(self.throughput, other.throughput),
            bytes: sum(self.bytes, other.bytes),
        }
    }
}

impl Mul<f32> for Cost {
    type Output = Cost;
    fn mul(self, times: f32) -> Cost {
        let scaled = |figure: Figure| Figure(figure.0 * times);
        Cost { latency: scaled(self.latency), throughput: scaled(self.throughput), bytes: scaled(self.bytes) }
    }
}

impl Costs {
    pub fn parse(file: TomlFile) -> Result<Costs, TomlError> {
        let mut costs: Costs = file.read(VERSION)?;
        if let Some((key, rule)) = costs.model.as_ref().and_then(Model::fault) {
            return Err(file.fault(key, rule));
        }
        let select = &costs.select;
        let is_unpriced = |form: &NamedForm| match form.0 {
            Form::Select => select.integer.or(select.float).or(select.mask).is_none(),
            Form::Arithmetic => select.flag.or(select.mask).is_none(),
            Form::Branch | Form::Skip => false,
        };
        if let Some(NamedForm(form)) = select.forms.iter().flatten().find(|form| is_unpriced(form)) {
            let keys = if *form == Form::Select { "`integer`, `float` or `mask`" } else { "`flag` or `mask`" };
            return Err(file.fault("select.forms", &format!("the form \"{}\" needs a price for {keys}", form.name())));
        }
        if !costs.allows(Form::Select) {
            (costs.select.integer, costs.select.float) = (None, None);
        }
        Ok(costs)
    }

    /// Present if the file describes a processor of its own.
    pub fn data_model(&self) -> Option<DataModel> {
        self.model.as_ref().map(Model::data_model)
    }

    /// What such a processor is taken to have. No ABI splits its calls, so wide values stay whole and are priced by
    /// their parts.
    pub fn legality(&self, model: &DataModel) -> Legality {
        let (pointer_bits, is_narrow) = (model.pointer_bits, self.core.narrow);
        Legality { pointer_bits, has_population_count: true, is_narrow, ..Legality::wide(128) }
    }

    pub(crate) fn allows(&self, form: Form) -> bool {
        match &self.select.forms {
            Some(forms) => form == Form::Branch || forms.iter().any(|it| it.0 == form),
            None => form != Form::Skip || self.core.narrow,
        }
    }

    pub(crate) fn store(&self, bits: u32) -> Cost {
        self.operations.store.as_ref().unwrap_or(&self.operations.load).at(bits)
    }

    /// The cost of the operation that a routine stands for.
    pub(crate) fn routine(&self, routine: Routine) -> Cost {
        let table = &self.operations;
        match routine {
            Routine::Quotient { bits, .. } | Routine::Remainder { bits, .. } => table.divide.at(bits.into()),
            Routine::Float(FloatOperation::Multiply, format) => table.float_multiply.at(format.bits()),
            Routine::Float(FloatOperation::Divide | FloatOperation::Root, format) => {
                table.float_divide.at(format.bits())
            }
            Routine::Float(_, format) => table.float_add.at(format.bits()),
            _ => table.float_convert.at(32),
        }
    }

    /// What the rewrites may spend.
    pub fn prices(&self, goal: Goal) -> Prices {
        let for_speed = goal == Goal::Cycles;
        // Even on an 8-bit machine, an `int` and a pointer are handled whole.
        let word_bits = self.core.word_bits.0.max(16);
        let cycles = |operation: &ByWidth| operation.at(word_bits.into()).latency.0;
        let priced_for_speed = |size: u32| if for_speed { size } else { 0 };
        Prices {
            word_bits,
            inline_growth: priced_for_speed(16),
            rotated_test: priced_for_speed(16),
            for_size: goal == Goal::Bytes,
            is_in_order: !self.core.out_of_order,
            registers: self.core.registers,
            register_bits: self.core.word_bits.0,
            displacement: self.displacement(),
            unrolled_size: priced_for_speed(if self.core.out_of_order { 64 } else { 112 }),
            unswitched_size: priced_for_speed(if self.core.narrow { 12 } else { 32 }),
            vectors: None,
            indexes_freely: self.core.free_index,
            pairs_accesses: self.core.paired_accesses,
            has_barrel_shifter: !self.core.narrow,
            multiply_to_divide: for_speed && 2.0 * cycles(&self.operations.multiply) < cycles(&self.operations.divide),
        }
    }

    /// The offsets from a pointer that an access takes for nothing are below this.
    pub(crate) fn displacement(&self) -> u64 {
        1 << self.core.displacement_bits.unwrap_or(self.core.immediate_bits.0).min(32)
    }

    pub(crate) fn word_bits(&self) -> u32 {
        self.core.word_bits.0.into()
    }

    /// The cost of putting a value of so many bits in a register.
    pub(crate) fn copy(&self, bits: u32) -> Cost {
        self.operations.copy.at(bits)
    }

    /// The cost of an operation that may run when the source would not have run it, or `None` for any other.
    pub(crate) fn operation(&self, op: Op, bits: u32) -> Option<Cost> {
        use Op::*;
        let table = &self.operations;
        let row = match op {
            Trunc | Bitcast | Materialize | IsConstant | ObjectSize => return Some(Cost::default()),
            Select => return self.select.integer.or_else(|| Some(self.select.mask? + self.logic(bits) * 3.0)),
            Add | Sub | Neg | PtrAdd => &table.add,
            And | Or | Xor | Not | FNeg | FAbs => &table.logic,
            Shl | LShr | AShr | RotateLeft | ByteSwap => &table.shift,
            Eq | Ne | SLt | SLe | ULt | ULe => &table.compare,
            ZExt | SExt => &table.extend,
            Mul | SMulHigh | UMulHigh => &table.multiply,
            SDiv | UDiv | SRem | URem | Routine { .. } => &table.divide,
            LeadingZeros | TrailingZeros | PopCount => &table.count_bits,
            // A vector is taken to cost what a word does.
            Lanes(LaneOp::FDiv | LaneOp::FSqrt, bits) => return Some(table.float_divide.at(bits.into())),
            Lanes(..) => return Some(table.float_add.at(32)),
            Load(_) => &table.load,
            FAdd | FSub | FEq | FLt | FLe | Unordered => &table.float_add,
            FMul => &table.float_multiply,
            FDiv | FSqrt => &table.float_divide,
            FloatToFloat | SignedToFloat | UnsignedToFloat | FloatToSigned | FloatToUnsigned => &table.float_convert,
            Const(_)
            | Term(_)
            | Undef
            | Global(_)
            | Slot(_)
            | Parameter(_)
            | Entry
            | Gamma(_)
            | Theta(_)
            | Port
            | Result(_)
            | Div
            | Rem
            | Shr
            | Lt
            | Le
            | Convert
            | SignBit
            | Store(_)
            | MaskedLoad(_)
            | MaskedStore(_)
            | LoadField(..)
            | StoreField(..)
            | Copy
            | Fill
            | Call(_)
            | MachineCall(_)
            | SlotStart(_)
            | SlotEnd(_)
            | Alloca(_)
            | StackSave
            | FrameAddress
            | ReturnAddress
            | StackRestore
            | VaStart
            | VaArg(_)
            | Prefetch { .. }
            | Atomic(..)
            | Barrier
            | Opaque
            | Assembly(_)
            | Trap
            | Unreachable => return None,
        };
        Some(row.at(bits))
    }

    pub(crate) fn logic(&self, bits: u32) -> Cost {
        self.operations.logic.at(bits)
    }

    /// The cost on a narrow machine of an operation with a constant, word by word. `Const` loads the constant.
    pub(crate) fn with_constant(&self, op: Op, ty: Ty, constant: u128) -> Cost {
        let word = Ty::Int(self.word_bits().min(ty.bits().max(8)) as u8);
        let is_short = matches!(op, Op::Add | Op::Sub | Op::PtrAdd)
            && ty.bits() == 2 * word.bits()
            && ty.signed(constant).unsigned_abs() <= self.constants.pair_limit.into();
        if is_short {
            return Cost { bytes: self.logic(word.bits()).bytes, ..self.logic(ty.bits()) };
        }
        let mut has_begun = false;
        let part = |index: u32| {
            let bits = constant >> (index * word.bits()) & word.mask();
            has_begun |= bits != 0;
            let is_idle = match op {
                Op::And => bits == word.mask(),
                Op::Or | Op::Xor => bits == 0,
                Op::Add | Op::Sub | Op::PtrAdd => !has_begun,
                _ => false,
            };
            // To clear bits is to keep the others, and to add is to subtract the negation.
            let opposite = if op == Op::And {
                !bits
            } else if op == Op::Add {
                bits.wrapping_neg()
            } else {
                bits
            };
            let is_free = [bits, opposite].iter().any(|&it| self.constants.free.contains(&(word.signed(it) as i64)));
            (self.logic(word.bits()) + self.constants.other * f32::from(!is_free)) * f32::from(!is_idle)
        };
        (0..ty.bits().div_ceil(word.bits())).map(part).fold(Cost::default(), Add::add)
    }

    pub(crate) fn node(&self, function: &Function, id: NodeId) -> Option<Cost> {
        self.node_at(function, id, u32::MAX)
    }

    /// The cost of a node of which no more than so many low bits are read.
    pub(crate) fn node_at(&self, function: &Function, id: NodeId, read_bits: u32) -> Option<Cost> {
        use Op::*;
        let node = &function[id];
        let compared = node.operands.first().filter(|_| node.op.is_comparison()).map(|&it| function[it].ty);
        let bits = compared.unwrap_or(node.ty).bits();
        if !self.core.narrow {
            return self.operation(node.op, bits);
        }
        let (narrow, word) = (bits.min(read_bits), self.word_bits());
        match (node.op, node.operands.get(1).and_then(|&it| function.constant_bits(it))) {
            (Add | Sub | PtrAdd | And | Or | Xor, Some(constant)) => {
                Some(self.with_constant(node.op, Ty::Int(narrow as u8), constant))
            }
            (Shl | LShr | AShr | RotateLeft, Some(count)) => {
                let places = (count as u32 % word).min(word - count as u32 % word + 1).max(1);
                Some(self.operations.shift.at(if node.op == Shl { narrow } else { bits }) * places as f32)
            }
            (Neg, _) => Some(self.operations.negate.as_ref().unwrap_or(&self.operations.add).at(narrow)),
            (ZExt, _) if function[node.operands[0]].ty == Ty::Bool => self.select.flag,
            (ZExt | SExt, _) if narrow <= function[node.operands[0]].ty.bits() => Some(Cost::default()),
            (Add | Sub | Mul | And | Or | Xor | Not, _) => self.operation(node.op, narrow),
            _ => self.operation(node.op, bits),
        }
    }
}
