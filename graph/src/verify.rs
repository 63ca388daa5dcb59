//! Checks a function's graph. The invariants:
//!
//! - **Scope.** A region or node is listed once. A node uses only leaves, earlier nodes and ports of its own region or
//!   of an enclosing one, and the variables of enclosing thetas. An arm's results are as seen from the end of that arm,
//!   and a theta's next values, outputs and `repeat` as seen from the end of its body.
//! - **One state.** In the stored order, a node that reads or replaces the state names the latest one; so a state is
//!   replaced at most once on any path, and after all its readers. A division names that state or an earlier one. A
//!   gamma has a state output just if an arm replaces the state. A theta has a state variable and output if its body
//!   replaces the state or it may loop forever.
//! - **Shape.** A gamma without cases has two arms and a `Bool` selector. Cases are sorted, apart and name arms that
//!   exist; so do the results of an output. A `Result` stands right after its effect or after another `Result` of it.
//!   Nothing follows an `Unreachable`.
//! - **Types.** Operands have the number and types that their operation asks for, and a port has the type of all that
//!   it is given. A bound function has nothing portable left. Types that are still portable are not compared.

use fixedbitset::FixedBitSet;

use crate::text::Printer;
use crate::{Function, GammaId, LaneOp, Module, Node, NodeId, Op, RegionId, StateUse, ThetaId, Ty};

/// A broken invariant.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub node: NodeId,
    pub message: String,
}

type Checked<T = ()> = Result<T, Violation>;

/// Checks a function of `module`.
pub fn verify(module: &Module, function: &Function) -> Checked {
    let mut verifier = Verifier {
        module,
        function,
        bound: module.binding.is_some(),
        visible: FixedBitSet::with_capacity(function.nodes.len()),
        defined: FixedBitSet::with_capacity(function.nodes.len()),
        entered: FixedBitSet::with_capacity(function.regions.len()),
        scope: Vec::new(),
    };
    let end = verifier.region(Function::BODY, Function::ENTRY, Function::ENTRY)?;
    function.results.iter().try_for_each(|&result| verifier.value(result, result))?;
    require(function.exit == end, function.exit, "the function does not return its last state")
}

fn require(holds: bool, node: NodeId, message: &str) -> Checked {
    if holds { Ok(()) } else { Err(Violation { node, message: message.into() }) }
}

/// Whether two types are the same, as far as can be told before `bind`.
fn agree(left: Ty, right: Ty) -> bool {
    left == right || matches!((left, right), (Ty::Portable(_), Ty::Portable(_)))
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    bound: bool,
    visible: FixedBitSet,
    defined: FixedBitSet,
    entered: FixedBitSet,
    /// The visible nodes, in the order in which they became so.
    scope: Vec<NodeId>,
}

impl Verifier<'_> {
    fn define(&mut self, node: NodeId) -> Checked {
        require(!self.defined.put(node.index()), node, "it is listed twice")?;
        require(!(self.bound && matches!(self.function[node].ty, Ty::Portable(_))), node, "its type is not bound")?;
        self.visible.insert(node.index());
        self.scope.push(node);
        Ok(())
    }

    fn define_port(&mut self, port: NodeId) -> Checked {
        require(self.function[port].op == Op::Port, port, "it is listed as a port but is none")?;
        self.define(port)
    }

    fn leave_scope(&mut self, mark: usize) {
        self.scope.drain(mark..).for_each(|node| self.visible.remove(node.index()));
    }

    fn value(&self, user: NodeId, value: NodeId) -> Checked {
        let node = &self.function[value];
        let known = match node.op {
            Op::Global(global) => global < self.module.globals.next_idx(),
            Op::Slot(slot) => slot < self.function.slots.next_idx(),
            Op::Parameter(index) => self.function.parameters.get(index as usize) == Some(&value),
            Op::Term(_) => !self.bound,
            op => op.is_leaf() || self.visible.contains(value.index()),
        };
        if known && node.ty != Ty::Unit {
            return Ok(());
        }
        Err(Violation {
            node: user,
            message: format!("it uses %{} ({:?}), which is not in scope", value.index(), node.op),
        })
    }

    fn passed(&self, port: NodeId, value: NodeId) -> Checked {
        self.value(port, value)?;
        require(agree(self.function[port].ty, self.function[value].ty), port, "it is given a value of another type")
    }

    /// Checks a region and leaves its nodes in scope. Gives the state at its end.
    fn region(&mut self, region: RegionId, owner: NodeId, mut state: NodeId) -> Checked<NodeId> {
        let function = self.function;
        require(!self.entered.put(region.index()), owner, "its region has another owner too")?;
        let mut previous: Option<NodeId> = None;
        for &id in &function[region] {
            let node = &function[id];
            require(!node.op.is_leaf() && node.op != Op::Port, id, "a leaf or port is listed in a region")?;
            require(previous.is_none_or(|it| function[it].op != Op::Unreachable), id, "it follows an unreachable")?;
            node.inputs().try_for_each(|input| self.value(id, input))?;
            require(!(self.bound && node.op.is_portable()), id, "a portable operation is left after bind")?;
            if !self.well_typed(node) {
                let printer = Printer { module: self.module };
                let types: Vec<String> = node.operands.iter().map(|&it| printer.ty(function[it].ty)).collect();
                let (op, ty) = (printer.op(node.op), printer.ty(node.ty));
                return Err(Violation { node: id, message: format!("`{op}` of ({}) gives no {ty}", types.join(", ")) });
            }
            match node.state_use() {
                StateUse::None => require(node.state.is_none(), id, "it has a state that it does not use")?,
                StateUse::LowerBound => {
                    require(node.state.is_some_and(|it| function[it].ty == Ty::State), id, "it lacks a state")?;
                }
                StateUse::Reads | StateUse::Replaces => {
                    require(node.state == Some(state), id, "it does not use the latest state")?;
                }
            }
            match node.op {
                Op::Gamma(gamma) => state = self.gamma(id, gamma, state)?,
                Op::Theta(theta) => state = self.theta(id, theta, state)?,
                Op::Result(_) => {
                    let effect_of =
                        |it: NodeId| if let Op::Result(_) = function[it].op { function[it].operands[0] } else { it };
                    require(previous.map(effect_of) == Some(node.operands[0]), id, "it is apart from its effect")?;
                }
                _ if node.state_use() == StateUse::Replaces => state = id,
                _ => {}
            }
            self.define(id)?;
            previous = Some(id);
        }
        Ok(state)
    }

    fn gamma(&mut self, id: NodeId, gamma: GammaId, before: NodeId) -> Checked<NodeId> {
        let function = self.function;
        let gamma = &function[gamma];
        let count = gamma.arms.len() as u32;
        let selector = function[function[id].operands[0]].ty;
        match &gamma.cases {
            None => require(count == 2 && selector == Ty::Bool, id, "a gamma without cases needs two arms and a Bool")?,
            Some(cases) => {
                require(matches!(selector, Ty::Int(_) | Ty::Portable(_)), id, "its selector is no integer")?;
                let in_range =
                    cases.default < count && cases.ranges.iter().all(|it| it.low <= it.high && it.arm < count);
                require(
                    in_range && cases.ranges.is_sorted_by(|a, b| a.high < b.low),
                    id,
                    "its cases are out of order",
                )?;
            }
        }
        let mut by_arm = vec![Vec::new(); gamma.arms.len()];
        for output in &gamma.outputs {
            self.passed(output.port, output.default)?;
            let sorted = output.results.is_sorted_by(|a, b| a.0 < b.0);
            require(sorted && output.results.iter().all(|it| it.0 < count), output.port, "its arms are out of order")?;
            output.results.iter().for_each(|&(arm, value)| by_arm[arm as usize].push((output.port, value)));
        }
        let mut states = gamma.outputs.iter().filter(|output| function[output.port].ty == Ty::State);
        let joined = states.next();
        require(
            states.next().is_none() && joined.is_none_or(|it| it.default == before),
            id,
            "its state port is wrong",
        )?;
        let mut replaced = false;
        for (arm, &region) in (0..).zip(&gamma.arms) {
            let mark = self.scope.len();
            let end = self.region(region, id, before)?;
            replaced |= end != before;
            require(joined.map_or(before, |it| it.result(arm)) == end, id, "an arm's last state is lost")?;
            by_arm[arm as usize].iter().try_for_each(|&(port, value)| self.passed(port, value))?;
            self.leave_scope(mark);
        }
        require(replaced == joined.is_some(), id, "it has a state port but no effects")?;
        gamma.outputs.iter().try_for_each(|output| self.define_port(output.port))?;
        Ok(joined.map_or(before, |output| output.port))
    }

    fn theta(&mut self, id: NodeId, theta: ThetaId, before: NodeId) -> Checked<NodeId> {
        let function = self.function;
        let theta = &function[theta];
        theta.variables.iter().try_for_each(|variable| self.passed(variable.port, variable.initial))?;
        let mark = self.scope.len();
        theta.variables.iter().try_for_each(|variable| self.define_port(variable.port))?;
        let carried: Vec<_> = theta.variables.iter().filter(|it| function[it.port].ty == Ty::State).collect();
        let given: Vec<_> = theta.outputs.iter().filter(|it| function[it.port].ty == Ty::State).collect();
        let end = self.region(theta.body, id, carried.first().map_or(before, |variable| variable.port))?;
        let after = match (carried.as_slice(), given.as_slice()) {
            ([], []) if end == before && !theta.may_loop_forever => before,
            ([state], [output]) if (state.initial, state.next, output.value) == (before, end, end) => output.port,
            _ => return Err(Violation { node: id, message: "its state ports are wrong".into() }),
        };
        theta.variables.iter().try_for_each(|variable| self.passed(variable.port, variable.next))?;
        theta.outputs.iter().try_for_each(|output| self.passed(output.port, output.value))?;
        self.value(id, theta.repeat)?;
        require(function[theta.repeat].ty == Ty::Bool, id, "its repeat is no Bool")?;
        self.leave_scope(mark);
        theta.outputs.iter().try_for_each(|output| self.define_port(output.port))?;
        Ok(after)
    }

    fn well_typed(&self, node: &Node) -> bool {
        use Op::*;
        use Ty::{Bool, Portable};
        let types: smallvec::SmallVec<[Ty; 4]> = node.operands.iter().map(|&it| self.function[it].ty).collect();
        let int = |ty: Ty| matches!(ty, Ty::Int(_) | Portable(_));
        let pointer = |ty: Ty| matches!(ty, Ty::Ptr(_) | Portable(_));
        let float = |ty: Ty| matches!(ty, Ty::Float(_) | Portable(_));
        let scalar = |ty: Ty| int(ty) || pointer(ty) || float(ty);
        let ty = node.ty;
        if (node.state_use() == StateUse::Replaces) != (ty == Ty::State) {
            return false;
        }
        let all_as_result = |count: usize| types.len() == count && types.iter().all(|&it| agree(it, ty));
        let compares = |kind: &dyn Fn(Ty) -> bool| matches!(types[..], [a, b] if ty == Bool && agree(a, b) && kind(a));
        let takes = |kinds: &[&dyn Fn(Ty) -> bool]| {
            types.len() == kinds.len() && types.iter().zip(kinds).all(|(&ty, kind)| kind(ty))
        };
        match node.op {
            Const(_) | Term(_) | Undef | Global(_) | Slot(_) | Parameter(_) | Entry | Port => false,
            Gamma(_) => ty == Ty::Unit && types.len() == 1,
            Theta(_) => ty == Ty::Unit && types.is_empty(),
            Result(_) => (scalar(ty) || ty.is_vector()) && types[..] == [Ty::State],
            Add | Sub | Mul | Div | Rem | Shl | Shr | SDiv | UDiv | SRem | URem | AShr | LShr | RotateLeft
            | SMulHigh | UMulHigh => int(ty) && all_as_result(2),
            And | Or | Xor => (int(ty) || ty == Bool) && all_as_result(2),
            Not => (int(ty) || ty == Bool) && all_as_result(1),
            Neg | LeadingZeros | TrailingZeros | PopCount | ByteSwap => int(ty) && all_as_result(1),
            FAdd | FSub | FMul | FDiv => float(ty) && all_as_result(2),
            FNeg | FAbs | FSqrt => float(ty) && all_as_result(1),
            PtrAdd => takes(&[&pointer, &int]) && agree(types[0], ty) && types[1].bits() == ty.bits(),
            Eq | Ne | Lt | Le | SLt | SLe | ULt | ULe => compares(&|ty| int(ty) || pointer(ty)),
            FEq | FLt | FLe | Unordered => compares(&float),
            Bitcast => scalar(ty) && takes(&[&scalar]) && types[0].bits() == ty.bits(),
            ObjectSize => types.len() == 1 && pointer(types[0]) && int(ty),
            IsConstant | SignBit => types.len() == 1 && (ty == Bool || int(ty)),
            Convert => takes(&[&|ty| scalar(ty) || ty == Bool]) && (scalar(ty) || ty == Bool),
            Trunc => int(ty) && takes(&[&int]) && types[0].bits() > ty.bits(),
            ZExt | SExt => int(ty) && takes(&[&|ty| int(ty) || ty == Bool]) && types[0].bits() < ty.bits(),
            FloatToFloat => float(ty) && takes(&[&float]),
            SignedToFloat | UnsignedToFloat => float(ty) && takes(&[&int]),
            FloatToSigned | FloatToUnsigned => int(ty) && takes(&[&float]),
            Select => types[..] == [Bool, ty, ty],
            Routine { .. } => types.iter().all(|&it| scalar(it)),
            Materialize => all_as_result(1),
            Load(_) | LoadField(..) => takes(&[&pointer]) && (scalar(ty) || ty.is_vector() || ty == Ty::State),
            Store(_) | StoreField(..) => takes(&[&pointer, &|ty| scalar(ty) || ty.is_vector()]),
            MaskedLoad(_) => takes(&[&pointer, &Ty::is_vector]),
            MaskedStore(_) => takes(&[&pointer, &Ty::is_vector, &Ty::is_vector]),
            Lanes(LaneOp::Splat, bits) => ty.is_vector() && takes(&[&|ty| scalar(ty) && ty.bits() == bits.into()]),
            Lanes(LaneOp::First, bits) => scalar(ty) && ty.bits() == bits.into() && takes(&[&Ty::is_vector]),
            Lanes(op, _) => {
                ty.is_vector() && types.len() == op.operand_count() && types.iter().all(|it| it.is_vector())
            }
            Copy => takes(&[&pointer, &pointer, &int]) || takes(&[&pointer, &pointer, &int, &int]),
            Fill => takes(&[&pointer, &int, &int]) || takes(&[&pointer, &int, &int, &int]),
            Call(_) | MachineCall(_) => {
                types.first().is_some_and(|&it| pointer(it)) && types.iter().all(|&it| scalar(it))
            }
            SlotStart(slot) | SlotEnd(slot) => types.is_empty() && slot < self.function.slots.next_idx(),
            StackSave | FrameAddress | ReturnAddress | Barrier | Trap | Unreachable => types.is_empty(),
            Alloca(_) => takes(&[&int]),
            StackRestore | VaStart | Prefetch { .. } => takes(&[&pointer]),
            VaArg(_) => takes(&[&pointer]) || takes(&[&pointer, &pointer]),
            Atomic(operation, _) => {
                let is_value = |ty: Ty| int(ty) || (pointer(ty) && operation.arithmetic().is_none());
                types.len() == operation.operand_count()
                    && types.first().is_none_or(|&it| pointer(it))
                    && types.iter().skip(1).all(|&it| is_value(it) && agree(it, types[1]))
            }
            Opaque => takes(&[&scalar]),
            Assembly(id) => types.len() == self.module.types[id].given().count() && types.iter().all(|&it| scalar(it)),
        }
    }
}
