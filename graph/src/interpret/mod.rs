//! Runs a bound graph directly. This is what the graph means: a rewrite is right if it changes nothing seen here.
//!
//! Each region's nodes run in their stored order. The module may be bound to any data model.

mod library;
mod memory;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::evaluate::evaluate;
use crate::{
    Diagnostic, Function, GlobalId, Initializer, Layout, Linkage, Module, Node, NodeId, Op, RegionId, SignatureId,
    SlotId, Ty, TypeId,
};
use memory::Memory;

/// How deep calls may nest.
const CALL_LIMIT: u32 = 100_000;
/// The bytes that each argument for `...` takes in its list.
const CELL: u64 = 16;

/// Why a program does not go on.
enum Stop {
    Exit(i32),
    Fault(String),
    /// A fault whose place is known.
    Located(Diagnostic),
}

type Run<T> = Result<T, Stop>;

fn fault<T>(message: impl Into<String>) -> Run<T> {
    Err(Stop::Fault(message.into()))
}

/// Runs `main` with these arguments, and gives its status. What the program prints goes to `output`.
pub fn run(
    module: &Module,
    layout: &Layout,
    arguments: &[String],
    output: &mut dyn std::io::Write,
) -> Result<i32, Diagnostic> {
    let bodies = module.functions.iter().map(|function| (function.global, function)).collect();
    let memory = Memory::new(layout.model.pointer_bits);
    let mut machine = Machine {
        module,
        layout,
        bodies,
        memory,
        addresses: IndexVec::new(),
        symbols: FxHashMap::default(),
        output,
        depth: 0,
    };
    match machine.start(arguments) {
        Ok(status) | Err(Stop::Exit(status)) => Ok(status),
        Err(Stop::Located(diagnostic)) => Err(diagnostic),
        Err(Stop::Fault(message)) => Err(Diagnostic { at: crate::Location::NONE, message }),
    }
}

struct Machine<'a> {
    module: &'a Module,
    layout: &'a Layout,
    bodies: FxHashMap<GlobalId, &'a Function>,
    memory: Memory,
    addresses: IndexVec<GlobalId, u64>,
    symbols: FxHashMap<u64, GlobalId>,
    output: &'a mut dyn std::io::Write,
    depth: u32,
}

/// One running call. An effect's value is what its `Result` gives.
struct Frame<'a> {
    function: &'a Function,
    values: IndexVec<NodeId, u128>,
    slots: IndexVec<SlotId, Option<u64>>,
    /// The objects that end with the call, `alloca`s last.
    owned: Vec<u64>,
    allocas: Vec<u64>,
    /// The list of the arguments for `...`.
    rest: u64,
}

impl<'a> Machine<'a> {
    fn start(&mut self, arguments: &[String]) -> Run<i32> {
        let (module, pointer) = (self.module, self.layout.pointer());
        for (id, global) in module.globals.iter_enumerated() {
            let (size, align) =
                global.data().filter(|_| global.linkage.is_defined_here()).map_or((0, 2), |data| data.shape.bytes());
            let address =
                if global.linkage == Linkage::ImportedWeak { 0 } else { self.memory.allocate(size, align)? };
            self.addresses.push(address);
            self.symbols.insert(address, id);
        }
        for (id, global) in module.globals.iter_enumerated() {
            let Some(Initializer::Image(image)) = global.data().map(|data| &data.contents) else { continue };
            self.memory.bytes(self.addresses[id], image.bytes.len() as u64)?.copy_from_slice(&image.bytes);
            for it in &image.addresses {
                self.memory.store(
                    self.addresses[id] + it.offset,
                    pointer,
                    self.addresses[it.target].wrapping_add_signed(it.addend).into(),
                )?;
            }
        }
        let list = self.memory.allocate((arguments.len() as u64 + 1) * pointer.bytes(), pointer.bytes())?;
        for (index, argument) in (0..).zip(arguments) {
            let text = self.memory.allocate(argument.len() as u64 + 1, 1)?;
            self.memory.bytes(text, argument.len() as u64)?.copy_from_slice(argument.as_bytes());
            self.memory.store(list + index * pointer.bytes(), pointer, text.into())?;
        }
        let Some(main) = module.functions.iter().find(|function| module[function.global].name == "main") else {
            return fault("there is no function 'main'");
        };
        let arguments = [arguments.len() as u128, list.into(), 0];
        self.run_listed(".init_array", &arguments)?;
        let status = self.enter(main, &arguments, 0, Vec::new())?;
        self.run_listed(".fini_array", &[])?;
        Ok(Ty::Int(self.layout.model.int_bits).signed(status) as i32)
    }

    /// Runs the constructors or the destructors, in the order in which a linker and a loader would.
    fn run_listed(&mut self, section: &str, arguments: &[u128]) -> Run<()> {
        let mut listed = Vec::new();
        for global in &self.module.globals {
            let priority = global.section.as_ref().and_then(|name| name.strip_prefix(section));
            if let Some((priority, Initializer::Image(image))) = priority.zip(global.data().map(|data| &data.contents))
            {
                let bodies = image.addresses.iter().filter_map(|it| self.bodies.get(&it.target));
                listed.extend(bodies.map(|&body| ((priority.is_empty(), priority), body)));
            }
        }
        listed.sort_by_key(|entry| entry.0);
        if arguments.is_empty() {
            listed.reverse();
        }
        listed.into_iter().try_for_each(|(_, body)| self.enter(body, arguments, 0, Vec::new()).map(drop))
    }

    fn enter(&mut self, function: &'a Function, arguments: &[u128], rest: u64, owned: Vec<u64>) -> Run<u128> {
        if self.depth == CALL_LIMIT {
            return fault(format!("calls nest more than {CALL_LIMIT} deep"));
        }
        self.depth += 1;
        let values = IndexVec::from_vec(vec![0; function.nodes.len()]);
        let mut frame = Frame {
            function,
            values,
            slots: function.slots.iter().map(|_| None).collect(),
            owned,
            allocas: Vec::new(),
            rest,
        };
        function
            .parameters
            .iter()
            .zip(arguments)
            .for_each(|(&it, &value)| frame.values[it] = value & function[it].ty.mask());
        self.region(&mut frame, Function::BODY)?;
        let result = function.results.first().map_or(Ok(0), |&result| self.value(&mut frame, result))?;
        frame.owned.into_iter().chain(frame.allocas).try_for_each(|address| self.memory.free(address))?;
        self.depth -= 1;
        Ok(result)
    }

    fn value(&mut self, frame: &mut Frame, value: NodeId) -> Run<u128> {
        Ok(match frame.function[value].op {
            Op::Const(bits) => bits.get(),
            Op::Global(global) => self.addresses[global].into(),
            Op::Slot(slot) => {
                if frame.slots[slot].is_none() {
                    let (size, align) = frame.function[slot].shape.bytes();
                    frame.slots[slot] = Some(self.memory.allocate(size, align)?);
                    frame.owned.extend(frame.slots[slot]);
                }
                frame.slots[slot].unwrap_or(0).into()
            }
            _ => frame.values[value],
        })
    }

    /// Gives ports their values, all at once.
    fn pass(&mut self, frame: &mut Frame, ports: impl Iterator<Item = (NodeId, NodeId)>) -> Run<()> {
        let values: Run<SmallVec<[(NodeId, u128); 8]>> =
            ports.map(|(port, value)| Ok((port, self.value(frame, value)?))).collect();
        values?.into_iter().for_each(|(port, value)| frame.values[port] = value);
        Ok(())
    }

    fn region(&mut self, frame: &mut Frame<'a>, region: RegionId) -> Run<()> {
        let function = frame.function;
        for &id in &function[region] {
            let node = &function[id];
            frame.values[id] = self.node(frame, node).map_err(|stop| match stop {
                Stop::Fault(message) => Stop::Located(Diagnostic { at: node.at, message }),
                Stop::Exit(_) | Stop::Located(_) => stop,
            })?;
        }
        Ok(())
    }

    fn node(&mut self, frame: &mut Frame<'a>, node: &Node) -> Run<u128> {
        let function = frame.function;
        let values: SmallVec<[u128; 4]> = node.operands.iter().map(|&it| self.value(frame, it)).collect::<Run<_>>()?;
        let (word, ty_of) = (|index: usize| values[index] as u64, |index: usize| function[node.operands[index]].ty);
        match node.op {
            Op::Gamma(gamma) => {
                let gamma = &function[gamma];
                let arm =
                    gamma.cases.as_ref().map_or(values[0] as u32, |cases| cases.arm_for(ty_of(0).signed(values[0])));
                self.region(frame, gamma.arms[arm as usize])?;
                self.pass(frame, gamma.outputs.iter().map(|output| (output.port, output.result(arm))))?;
            }
            Op::Theta(theta) => {
                let theta = &function[theta];
                self.pass(frame, theta.variables.iter().map(|it| (it.port, it.initial)))?;
                while self.region(frame, theta.body).and_then(|()| self.value(frame, theta.repeat))? != 0 {
                    self.pass(frame, theta.variables.iter().map(|it| (it.port, it.next)))?;
                }
                self.pass(frame, theta.outputs.iter().map(|it| (it.port, it.value)))?;
            }
            // A volatile load learns its type from its `Result`, which comes next.
            Op::Load(_) if node.ty == Ty::State => return Ok(values[0]),
            Op::Result(_) if matches!(function[node.operands[0]].op, Op::Load(_)) => {
                return self.memory.load(word(0), node.ty);
            }
            Op::Result(_) | Op::Opaque => {
                return Ok(values[0] & if node.op == Op::Opaque { u128::MAX } else { node.ty.mask() });
            }
            Op::Load(_) => return self.memory.load(word(0), node.ty),
            Op::Store(_) => self.memory.store(word(0), ty_of(1), values[1])?,
            Op::Copy => self.memory.copy(word(0), word(1), word(2))?,
            Op::Fill => self.memory.bytes(word(0), word(2))?.fill(values[1] as u8),
            Op::Call(signature) => return self.call(word(0), signature, &values[1..]),
            Op::Alloca(align) => {
                let address = self.memory.allocate(word(0), u64::from(align).max(self.layout.model.max_align))?;
                frame.allocas.push(address);
                return Ok(address.into());
            }
            Op::StackSave => return Ok(frame.allocas.len() as u128),
            Op::StackRestore => frame
                .allocas
                .drain(frame.allocas.len().min(word(0) as usize)..)
                .try_for_each(|it| self.memory.free(it))?,
            Op::VaStart => self.memory.store(word(0), self.layout.pointer(), frame.rest.into())?,
            Op::VaArg(ty) => return self.next_argument(word(0), ty, values.get(1).map(|&it| it as u64)),
            Op::SlotStart(_) | Op::SlotEnd(_) | Op::Prefetch { .. } | Op::Barrier => {}
            Op::IsConstant => return Ok(function.constant_bits(node.operands[0]).is_some().into()),
            Op::FrameAddress | Op::ReturnAddress => return fault("the interpreter has no machine frames"),
            Op::Assembly(_) => return fault("the interpreter runs no assembly and no built-in function of a target"),
            Op::Trap => return fault("the program trapped"),
            Op::Unreachable => return fault("control came to a place that was said to be unreachable"),
            Op::MachineCall(_) | Op::Routine { .. } => {
                return fault("the interpreter does not run calls that are lowered to an ABI");
            }
            op => {
                return evaluate(op, node.ty, ty_of(0), &values)
                    .map_or_else(|| fault("an operation has no value, as in a division by zero"), Ok);
            }
        }
        Ok(0)
    }

    fn call(&mut self, address: u64, signature: SignatureId, arguments: &[u128]) -> Run<u128> {
        let Some(&callee) = self.symbols.get(&address).filter(|&&it| self.module[it].callable().is_some()) else {
            return fault("a call goes to no function");
        };
        let callee = self.module[callee].alias_of.unwrap_or(callee);
        let Some(&body) = self.bodies.get(&callee) else { return self.library(&self.module[callee].name, arguments) };
        let (types, mut arguments, mut owned) = (&self.module.types, arguments.to_vec(), Vec::new());
        let hidden = usize::from(types.is_aggregate(types[signature].result));
        for (argument, &ty) in
            arguments.iter_mut().skip(hidden).zip(&types[signature].parameters).filter(|it| types.is_aggregate(*it.1))
        {
            let copy = self.memory.allocate(self.layout.size(ty), self.layout.align(ty))?;
            self.memory.copy(copy, *argument as u64, self.layout.size(ty))?;
            owned.push(copy);
            *argument = copy.into();
        }
        let extra = arguments.get(body.parameters.len()..).unwrap_or_default();
        let rest = self.memory.allocate(CELL * extra.len() as u64, 1)?;
        owned.push(rest);
        (0..).zip(extra).try_for_each(|(index, &value)| self.memory.store(rest + CELL * index, Ty::Int(128), value))?;
        self.enter(body, &arguments, rest, owned)
    }

    fn next_argument(&mut self, list: u64, ty: TypeId, destination: Option<u64>) -> Run<u128> {
        let cell = self.memory.load(list, self.layout.pointer())?;
        self.memory.store(list, self.layout.pointer(), cell + u128::from(CELL))?;
        let value = self.memory.load(cell as u64, Ty::Int(128))?;
        destination.map_or(Ok(()), |destination| self.memory.copy(destination, value as u64, self.layout.size(ty)))?;
        Ok(value)
    }
}
