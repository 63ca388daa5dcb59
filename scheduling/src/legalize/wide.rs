//! Splits every integer of one width into a low and a high half, ports included.
//!
//! Carries are comparisons, and a shift by a variable is done with masks, so branch-free source stays branch-free.

use rustc_hash::FxHashMap;
use weir_graph::{
    Builder, Case, Flags, Function, GammaId, GammaOutput, Node, NodeId, Op, RegionId, Shape, Slot, ThetaId,
    ThetaOutput, ThetaVariable, Ty,
};

use super::routines::Routine;

/// The low half, then the high one.
type Halves = [NodeId; 2];

struct Splitter {
    wide: Ty,
    half: Ty,
    pointer: Ty,
    halves: FxHashMap<NodeId, Halves>,
    /// What stands for each narrower value that was made from wide ones.
    replacements: FxHashMap<NodeId, NodeId>,
}

/// Leaves the state edges to be threaded again.
pub(super) fn split(function: &mut Function, bits: u8, pointer: Ty) {
    let (halves, replacements) = (FxHashMap::default(), FxHashMap::default());
    let mut splitter = Splitter { wide: Ty::Int(bits), half: Ty::Int(bits / 2), pointer, halves, replacements };
    splitter.split_region(function, Function::BODY);
    function.map_all_uses(|mut value| {
        while let Some(&replacement) = splitter.replacements.get(&value) {
            value = replacement;
        }
        value
    });
}

impl Splitter {
    fn of(&self, function: &mut Function, value: NodeId) -> Halves {
        match function[value].op {
            Op::Const(bits) => {
                [bits.get(), bits.get() >> self.half.bits()].map(|bits| function.constant(self.half, bits))
            }
            Op::Undef => [function.undef(self.half); 2],
            _ => self.halves[&value],
        }
    }

    fn split_region(&mut self, function: &mut Function, region: RegionId) {
        let mut nodes = Vec::new();
        let mut old = std::mem::take(&mut function[region]).into_iter().peekable();
        while let Some(id) = old.next() {
            let is_wide_result =
                |next: &NodeId| matches!(function[*next].op, Op::Result(_)) && function[*next].ty == self.wide;
            let result = old.next_if(is_wide_result);
            let is_wide = |value: NodeId| function[value].ty == self.wide;
            let involves_wide = result.is_some() || is_wide(id) || function[id].operands.iter().copied().any(is_wide);
            let builder = &mut Builder { at: function[id].at, function, nodes: &mut nodes };
            match builder.function[id].op {
                Op::Gamma(gamma) => self.split_gamma(builder, id, gamma),
                Op::Theta(theta) => {
                    self.split_theta(builder.function, theta);
                    nodes.push(id);
                }
                _ if !involves_wide => nodes.push(id),
                _ => self.split_node(builder, id, result),
            }
        }
        function[region] = nodes;
    }

    fn new_ports(&mut self, function: &mut Function, port: NodeId) -> Halves {
        let halves = [0, 1].map(|_| function.add_port(self.half, function[port].at));
        self.halves.insert(port, halves);
        halves
    }

    fn split_gamma(&mut self, builder: &mut Builder, node: NodeId, gamma: GammaId) {
        let selector = builder.function[node].operands[0];
        if builder.function[selector].ty == self.wide {
            builder.function[node].operands[0] = self.arm_number(builder, selector, gamma);
        }
        builder.nodes.push(node);
        let function = &mut *builder.function;
        function[gamma].arms.clone().into_iter().for_each(|arm| self.split_region(function, arm));
        for output in std::mem::take(&mut function[gamma].outputs) {
            if function[output.port].ty != self.wide {
                function[gamma].outputs.push(output);
                continue;
            }
            for (half, port) in self.new_ports(function, output.port).into_iter().enumerate() {
                let results =
                    output.results.iter().map(|&(arm, value)| (arm, self.of(function, value)[half])).collect();
                let default = self.of(function, output.default)[half];
                function[gamma].outputs.push(GammaOutput { port, default, results });
            }
        }
    }

    /// Makes a gamma choose by one more than the arm's number, or 0 for the default, and gives that selector.
    fn arm_number(&mut self, builder: &mut Builder, selector: NodeId, gamma: GammaId) -> NodeId {
        let mut cases = builder.function[gamma].cases.take().expect("a gamma on an integer has cases");
        let (value, mut number) = (self.of(builder.function, selector), builder.function.constant(self.half, 0));
        for case in &cases.ranges {
            let [low, high] = [case.low, case.high].map(|bound| builder.function.constant(self.wide, bound as u128));
            let [low, high] = [low, high].map(|bound| self.of(builder.function, bound));
            let (above, below) = (compare(builder, Op::SLe, low, value), compare(builder, Op::SLe, value, high));
            let within = builder.binary(Op::And, above, below);
            let mask = builder.resize(within, self.half, true);
            let term = builder.with_constant(Op::And, mask, u128::from(case.arm) + 1);
            number = builder.binary(Op::Or, number, term);
        }
        let arms = 0..builder.function[gamma].arms.len() as u32;
        cases.ranges = arms.map(|arm| Case { low: i128::from(arm) + 1, high: i128::from(arm) + 1, arm }).collect();
        builder.function[gamma].cases = Some(cases);
        number
    }

    fn split_theta(&mut self, function: &mut Function, theta: ThetaId) {
        let variables = std::mem::take(&mut function[theta].variables);
        let (wide, narrow): (Vec<_>, _) = variables.into_iter().partition(|it| function[it.port].ty == self.wide);
        function[theta].variables = narrow;
        wide.iter().for_each(|variable| _ = self.new_ports(function, variable.port));
        self.split_region(function, function[theta].body);
        for variable in wide {
            let [port, initial, next] =
                [variable.port, variable.initial, variable.next].map(|it| self.of(function, it));
            let halves =
                [0, 1].map(|half| ThetaVariable { port: port[half], initial: initial[half], next: next[half] });
            function[theta].variables.extend(halves);
        }
        for output in std::mem::take(&mut function[theta].outputs) {
            if function[output.port].ty == self.wide {
                let (port, value) = (self.new_ports(function, output.port), self.of(function, output.value));
                function[theta].outputs.extend([0, 1].map(|half| ThetaOutput { port: port[half], value: value[half] }));
            } else {
                function[theta].outputs.push(output);
            }
        }
    }

    /// `result` is the wide `Result` of an effect.
    fn split_node(&mut self, builder: &mut Builder, id: NodeId, result: Option<NodeId>) {
        let node = builder.function[id].clone();
        let wide_operands =
            node.operands.iter().filter(|&&it| builder.function[it].ty == self.wide).copied().collect::<Vec<_>>();
        let operands: Vec<Halves> = wide_operands.into_iter().map(|it| self.of(builder.function, it)).collect();
        if node.ty == self.wide || result.is_some() {
            let halves = self.wide_value(builder, &node, &operands);
            self.halves.insert(result.unwrap_or(id), halves);
            return;
        }
        let replacement = match node.op {
            Op::Store(_) => return self.store(builder, node.flags, node.operands[0], operands[0]),
            Op::Opaque => return,
            Op::Routine { .. } => builder.node(node.op, node.ty, operands.as_flattened()),
            Op::Trunc => builder.resize(operands[0][0], node.ty, false),
            Op::IsConstant => builder.function.constant(node.ty, 0),
            Op::SignedToFloat | Op::UnsignedToFloat => {
                builder.node(Routine::call(node.op, self.wide, node.ty, 0), node.ty, &operands[0])
            }
            Op::Bitcast => {
                let slot = self.new_slot(builder.function);
                self.store(builder, Flags::empty(), slot, operands[0]);
                builder.load(node.ty, Flags::empty(), slot)
            }
            op => compare(builder, op, operands[0], operands[1]),
        };
        self.replacements.insert(id, replacement);
    }

    fn new_slot(&self, function: &mut Function) -> NodeId {
        let shape = Shape::Bytes { size: self.wide.bytes(), align: self.wide.bytes() };
        let slot = function.slots.push(Slot { name: String::new(), shape });
        function.leaf(Op::Slot(slot), self.pointer)
    }

    fn store(&self, builder: &mut Builder, flags: Flags, address: NodeId, value: Halves) {
        for (half, offset) in value.into_iter().zip([0, self.half.bytes()]) {
            let address = builder.offset(address, offset);
            builder.store(flags, address, half);
        }
    }

    fn load(&self, builder: &mut Builder, flags: Flags, address: NodeId) -> Halves {
        [0, self.half.bytes()].map(|offset| {
            let address = builder.offset(address, offset);
            builder.load(self.half, flags, address)
        })
    }

    fn wide_value(&self, builder: &mut Builder, node: &Node, operands: &[Halves]) -> Halves {
        let (half, zero, first) = (self.half, builder.function.constant(self.half, 0), node.operands[0]);
        match (node.op, operands) {
            (Op::Load(_), _) => self.load(builder, node.flags, first),
            (Op::Opaque, &[value]) => value.map(|value| {
                let effect = builder.node(Op::Opaque, Ty::State, &[value]);
                builder.node(Op::Result(0), half, &[effect])
            }),
            (Op::Routine { number, word, may_trap }, _) => {
                let words = if operands.is_empty() { &node.operands } else { operands.as_flattened() };
                [2 * word, 2 * word + 1].map(|word| builder.node(Op::Routine { number, word, may_trap }, half, words))
            }
            (Op::Bitcast, &[value]) => value,
            (Op::Bitcast, _) => {
                let slot = self.new_slot(builder.function);
                builder.store(Flags::empty(), slot, first);
                self.load(builder, Flags::empty(), slot)
            }
            (Op::ZExt, _) => [builder.resize(first, half, false), zero],
            (Op::SExt, _) => {
                let low = builder.resize(first, half, true);
                [low, builder.shift(Op::AShr, low, half.bits() - 1)]
            }
            (Op::FloatToSigned | Op::FloatToUnsigned, _) => [0, 1].map(|word| {
                builder.node(Routine::call(node.op, builder.function[first].ty, self.wide, word), half, &[first])
            }),
            (Op::SDiv | Op::UDiv | Op::SRem | Op::URem, _) => [0, 1].map(|word| {
                builder.node(Routine::call(node.op, self.wide, self.wide, word), half, operands.as_flattened())
            }),
            (Op::And | Op::Or | Op::Xor, &[a, b]) => [0, 1].map(|index| builder.binary(node.op, a[index], b[index])),
            (Op::Not, &[a]) => a.map(|value| builder.node(Op::Not, half, &[value])),
            (Op::ByteSwap, &[[low, high]]) => [high, low].map(|value| builder.node(Op::ByteSwap, half, &[value])),
            (Op::Add | Op::Sub, &[a, b]) => add_or_subtract(builder, node.op, a, b),
            (Op::Neg, &[a]) => add_or_subtract(builder, Op::Sub, [zero; 2], a),
            (Op::Mul, &[a, b]) => multiply(builder, a, b),
            (Op::UMulHigh | Op::SMulHigh, &[a, b]) => multiply_high(builder, node.op == Op::SMulHigh, a, b),
            (Op::Shl | Op::LShr | Op::AShr, &[a, [count, _]]) => shift(builder, node.op, a, count),
            (Op::RotateLeft, &[a, [count, _]]) => {
                let back = builder.node(Op::Neg, half, &[count]);
                let (left, right) = (shift(builder, Op::Shl, a, count), shift(builder, Op::LShr, a, back));
                [0, 1].map(|index| builder.binary(Op::Or, left[index], right[index]))
            }
            (Op::PopCount, &[a]) => {
                let [low, high] = a.map(|value| builder.node(Op::PopCount, half, &[value]));
                [builder.binary(Op::Add, low, high), zero]
            }
            (Op::LeadingZeros, &[[far, near]]) | (Op::TrailingZeros, &[[near, far]]) => {
                let is_empty = builder.binary(Op::Eq, near, zero);
                let skips = builder.resize(is_empty, half, true);
                let counted = blend(builder, skips, far, near);
                let count = builder.node(node.op, half, &[counted]);
                let skipped = builder.with_constant(Op::And, skips, half.bits().into());
                [builder.binary(Op::Add, count, skipped), zero]
            }
            (op, _) => panic!("{op:?} cannot be split in halves"),
        }
    }
}

fn compare(builder: &mut Builder, op: Op, a: Halves, b: Halves) -> NodeId {
    let (on_high, on_low) = match op {
        Op::Eq | Op::Ne => {
            let [low, high] = [0, 1].map(|half| builder.binary(Op::Xor, a[half], b[half]));
            let difference = builder.binary(Op::Or, low, high);
            return builder.with_constant(op, difference, 0);
        }
        Op::SLt => (Op::SLt, Op::ULt),
        Op::SLe => (Op::SLt, Op::ULe),
        Op::ULt | Op::ULe => (Op::ULt, op),
        _ => panic!("{op:?} cannot be split in halves"),
    };
    let (is_less, is_level) = (builder.binary(on_high, a[1], b[1]), builder.binary(Op::Eq, a[1], b[1]));
    let by_low = builder.binary(on_low, a[0], b[0]);
    let by_low = builder.binary(Op::And, is_level, by_low);
    builder.binary(Op::Or, is_less, by_low)
}

fn add_or_subtract(builder: &mut Builder, op: Op, a: Halves, b: Halves) -> Halves {
    let [low, high] = [0, 1].map(|half| builder.binary(op, a[half], b[half]));
    let carries = builder.binary(Op::ULt, if op == Op::Add { low } else { a[0] }, b[0]);
    let carry = builder.resize(carries, builder.function[low].ty, false);
    [low, builder.binary(op, high, carry)]
}

/// The whole product of two halves.
fn widening(builder: &mut Builder, a: NodeId, b: NodeId) -> Halves {
    [Op::Mul, Op::UMulHigh].map(|op| builder.binary(op, a, b))
}

fn multiply(builder: &mut Builder, a: Halves, b: Halves) -> Halves {
    let is_extended = |[low, high]: Halves| {
        let (node, top) = (&builder.function[high], u128::from(builder.function[low].ty.bits()) - 1);
        node.op == Op::AShr && node.operands[0] == low && builder.function.constant_bits(node.operands[1]) == Some(top)
    };
    if is_extended(a) && is_extended(b) {
        return [Op::Mul, Op::SMulHigh].map(|op| builder.binary(op, a[0], b[0]));
    }
    let [low, high] = widening(builder, a[0], b[0]);
    let crossed = [builder.binary(Op::Mul, a[0], b[1]), builder.binary(Op::Mul, a[1], b[0])];
    [low, crossed.into_iter().fold(high, |sum, term| builder.binary(Op::Add, sum, term))]
}

fn multiply_high(builder: &mut Builder, signed: bool, a: Halves, b: Halves) -> Halves {
    let half = builder.function[a[0]].ty;
    let zero = builder.function.constant(half, 0);
    let [lowest, first, second, highest] = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(i, j)| widening(builder, a[i], b[j]));
    let first = add_or_subtract(builder, Op::Add, first, [lowest[1], zero]);
    let second = add_or_subtract(builder, Op::Add, second, [first[0], zero]);
    let mut product =
        [first[1], second[1]].into_iter().fold(highest, |sum, it| add_or_subtract(builder, Op::Add, sum, [it, zero]));
    for (factor, other) in [(a, b), (b, a)].into_iter().filter(|_| signed) {
        let is_negative = builder.shift(Op::AShr, factor[1], half.bits() - 1);
        let excess = other.map(|value| builder.binary(Op::And, value, is_negative));
        product = add_or_subtract(builder, Op::Sub, product, excess);
    }
    product
}

/// `if_set` where the mask is all ones, and `if_clear` where it is zero.
fn blend(builder: &mut Builder, mask: NodeId, if_set: NodeId, if_clear: NodeId) -> NodeId {
    let difference = builder.binary(Op::Xor, if_set, if_clear);
    let change = builder.binary(Op::And, difference, mask);
    builder.binary(Op::Xor, if_clear, change)
}

/// The count is taken modulo the wide width.
fn shift(builder: &mut Builder, op: Op, [low, high]: Halves, count: NodeId) -> Halves {
    let half = builder.function[low].ty;
    let bits = half.bits();
    // Bits move out of `source` into `sink`.
    let (source, sink, forward, back) =
        if op == Op::Shl { (low, high, Op::Shl, Op::LShr) } else { (high, low, Op::LShr, Op::Shl) };
    let fill =
        if op == Op::AShr { builder.shift(Op::AShr, high, bits - 1) } else { builder.function.constant(half, 0) };
    let (source, sink) = match builder.function.constant_bits(count).map(|count| count as u32 % (2 * bits)) {
        Some(0) => (source, sink),
        Some(count) if count >= bits => (fill, builder.shift(op, source, count - bits)),
        Some(count) => {
            let (kept, crossing) = (builder.shift(forward, sink, count), builder.shift(back, source, bits - count));
            (builder.shift(op, source, count), builder.binary(Op::Or, kept, crossing))
        }
        None => {
            let within = builder.with_constant(Op::And, count, (bits - 1).into());
            let rest = builder.with_constant(Op::Xor, within, (bits - 1).into());
            let crossing = builder.shift(back, source, 1);
            let (kept, crossing) = (builder.binary(forward, sink, within), builder.binary(back, crossing, rest));
            let (source, sink) = (builder.binary(op, source, within), builder.binary(Op::Or, kept, crossing));
            let is_far = builder.shift(Op::Shl, count, bits - 1 - bits.ilog2());
            let is_far = builder.shift(Op::AShr, is_far, bits - 1);
            (blend(builder, is_far, fill, source), blend(builder, is_far, source, sink))
        }
    };
    if op == Op::Shl { [source, sink] } else { [sink, source] }
}
