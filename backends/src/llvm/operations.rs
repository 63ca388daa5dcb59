//! Writes each node as LLVM's instructions and intrinsics.

use weir_graph::{AtomicOperation, Diagnostic, Flags, MemoryOrder, Node, NodeId, Op, Ty};

use super::body::Body;
use super::refusal;
use super::spelling::{constant, suffix, type_name};

/// LLVM's `memcpy` reads data memory alone.
const COPY_FROM_FLASH: &str = r#"define private void @"copy from flash"(ptr %to, ptr %from, i16 %size) addrspace(1) #0 {
start:
  %flash = addrspacecast ptr %from to ptr addrspace(1)
  br label %test
test:
  %done = phi i16 [ 0, %start ], [ %next, %step ]
  %more = icmp ne i16 %done, %size
  br i1 %more, label %step, label %end
step:
  %source = getelementptr i8, ptr addrspace(1) %flash, i16 %done
  %byte = load i8, ptr addrspace(1) %source, align 1
  %destination = getelementptr i8, ptr %to, i16 %done
  store i8 %byte, ptr %destination, align 1
  %next = add i16 %done, 1
  br label %test
end:
  ret void
}"#;

/// The instruction for an operation on two values of one type.
fn binary(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add => "add",
        Op::Sub => "sub",
        Op::Mul => "mul",
        Op::And => "and",
        Op::Or => "or",
        Op::Xor => "xor",
        Op::Shl => "shl",
        Op::AShr => "ashr",
        Op::LShr => "lshr",
        Op::SDiv => "sdiv",
        Op::UDiv => "udiv",
        Op::SRem => "srem",
        Op::URem => "urem",
        Op::Eq => "icmp eq",
        Op::Ne => "icmp ne",
        Op::SLt => "icmp slt",
        Op::SLe => "icmp sle",
        Op::ULt => "icmp ult",
        Op::ULe => "icmp ule",
        Op::FAdd => "fadd",
        Op::FSub => "fsub",
        Op::FMul => "fmul",
        Op::FDiv => "fdiv",
        Op::FEq => "fcmp oeq",
        Op::FLt => "fcmp olt",
        Op::FLe => "fcmp ole",
        Op::Unordered => "fcmp uno",
        _ => return None,
    })
}

fn conversion(op: Op, from: Ty, to: Ty) -> Option<&'static str> {
    Some(match (op, from, to) {
        (Op::Bitcast, Ty::Ptr(_), Ty::Int(_)) => "ptrtoint",
        (Op::Bitcast, Ty::Int(_), Ty::Ptr(_)) => "inttoptr",
        (Op::Bitcast, ..) => "bitcast",
        (Op::Trunc, ..) => "trunc",
        (Op::ZExt, ..) => "zext",
        (Op::SExt, ..) => "sext",
        (Op::FloatToFloat, ..) if from.bits() < to.bits() => "fpext",
        (Op::FloatToFloat, ..) => "fptrunc",
        (Op::SignedToFloat, ..) => "sitofp",
        (Op::UnsignedToFloat, ..) => "uitofp",
        (Op::FloatToSigned, ..) => "fptosi",
        (Op::FloatToUnsigned, ..) => "fptoui",
        _ => return None,
    })
}

impl Body<'_> {
    /// `later` are the nodes that follow in its block, its `Result`s among them.
    pub(super) fn node(&mut self, id: NodeId, later: &[NodeId]) -> Result<(), Diagnostic> {
        let (function, node) = (self.function, &self.function[id]);
        if node.ty == Ty::State {
            let is_result = |it: &&NodeId| matches!(function[**it].op, Op::Result(_));
            let results: Vec<NodeId> = later.iter().take_while(is_result).copied().collect();
            return self.effect(id, &results);
        }
        if matches!(node.op, Op::Result(_) | Op::Materialize) {
            return Ok(());
        }
        let mut text =
            self.computation(node).ok_or_else(|| refusal(node.at, &format!("the operation {:?}", node.op)))?;
        let may_be_poison = match node.op {
            Op::Shl | Op::AShr | Op::LShr => {
                function.constant_bits(node.operands[1]).is_none_or(|it| it >= node.ty.bits().into())
            }
            op => matches!(op, Op::LeadingZeros | Op::TrailingZeros | Op::FloatToSigned | Op::FloatToUnsigned),
        };
        if may_be_poison {
            text = format!("freeze {} {}", type_name(node.ty), self.temporary(text));
        }
        self.define(id, text);
        Ok(())
    }

    /// Declares an intrinsic, and gives a call of it. Each argument begins with its type.
    fn intrinsic(&mut self, result: &str, name: &str, arguments: &[String]) -> String {
        let types: Vec<&str> = arguments.iter().filter_map(|argument| argument.split(' ').next()).collect();
        let space = self.writer.program_space();
        self.declarations.insert(format!("declare {result} @llvm.{name}({}){space}", types.join(", ")));
        format!("call{space} {result} @llvm.{name}({})", arguments.join(", "))
    }

    pub(super) fn bulk_intrinsic(&mut self, name: &str, arguments: &[String]) {
        let call =
            self.intrinsic("void", &format!("{name}.{}", suffix(self.writer.backend.layout.offset())), arguments);
        self.line(call);
    }

    fn computation(&mut self, node: &Node) -> Option<String> {
        let (ty, from) = (type_name(node.ty), self.function[*node.operands.first()?].ty);
        let typed: Vec<String> = node.operands.iter().map(|&value| self.typed(value)).collect();
        if let Some(test) = self.sign_test(node) {
            return Some(test);
        } else if let Some(name) = binary(node.op) {
            let is_exact = node.flags.contains(Flags::EXACT) && matches!(node.op, Op::SDiv | Op::UDiv);
            return Some(format!(
                "{name}{} {}, {}",
                if is_exact { " exact" } else { "" },
                typed[0],
                self.value(node.operands[1])
            ));
        } else if let (Op::Bitcast, Ty::Ptr(bits), Ty::Float(_)) | (Op::Bitcast, Ty::Float(_), Ty::Ptr(bits)) =
            (node.op, from, node.ty)
        {
            let middle = Ty::Int(bits);
            let value = self.temporary(format_args!("{} {} to i{bits}", conversion(node.op, from, middle)?, typed[0]));
            return Some(format!("{} i{bits} {value} to {ty}", conversion(node.op, middle, node.ty)?));
        } else if let Some(name) = conversion(node.op, from, node.ty) {
            return Some(format!("{name} {} to {ty}", typed[0]));
        }
        let mut intrinsic = |name: &str, more: &[String]| {
            self.intrinsic(&ty, &format!("{name}.{}", suffix(node.ty)), &[&typed[..1], more].concat())
        };
        Some(match node.op {
            Op::LeadingZeros => intrinsic("ctlz", &["i1 true".into()]),
            Op::TrailingZeros => intrinsic("cttz", &["i1 true".into()]),
            Op::PopCount => intrinsic("ctpop", &[]),
            Op::ByteSwap if node.ty.bits() == 8 => format!("or {}, 0", typed[0]),
            Op::ByteSwap => intrinsic("bswap", &[]),
            Op::FAbs => intrinsic("fabs", &[]),
            Op::FSqrt => intrinsic("sqrt", &[]),
            Op::RotateLeft => intrinsic("fshl", &typed),
            Op::IsConstant => format!("or {ty} {0}, {0}", constant(node.ty, 0)),
            Op::Neg => format!("sub {ty} 0, {}", self.value(node.operands[0])),
            Op::Not => format!("xor {}, {}", typed[0], constant(node.ty, node.ty.mask())),
            Op::FNeg => format!("fneg {}", typed[0]),
            Op::PtrAdd => format!("getelementptr i8, {}", typed.join(", ")),
            Op::Select => format!("select {}, !unpredictable !0", typed.join(", ")),
            Op::Load(_) => self.load(node, node.ty),
            Op::SMulHigh | Op::UMulHigh => {
                let (bits, extend) = (node.ty.bits(), if node.op == Op::SMulHigh { "sext" } else { "zext" });
                let [left, right] =
                    [0, 1].map(|it| self.temporary(format_args!("{extend} {} to i{}", typed[it], 2 * bits)));
                let product = self.temporary(format_args!("mul i{} {left}, {right}", 2 * bits));
                let high = self.temporary(format_args!("lshr i{} {product}, {bits}", 2 * bits));
                format!("trunc i{} {high} to {ty}", 2 * bits)
            }
            _ => return None,
        })
    }

    fn sign_test(&mut self, node: &Node) -> Option<String> {
        let (word, &[left, right]) = (self.writer.dialect.sign_word_bits?, &node.operands[..]) else { return None };
        let (value, predicate) = match (node.op, [left, right].map(|it| self.function.constant_signed(it))) {
            (Op::SLt, [_, Some(0)]) | (Op::SLe, [_, Some(-1)]) => (left, "slt"),
            (Op::SLt, [Some(-1), _]) | (Op::SLe, [Some(0), _]) => (right, "sge"),
            _ => return None,
        };
        let (bits, value) = (Some(self.function[value].ty.bits()).filter(|&bits| bits > word)?, self.typed(value));
        let shifted = self.temporary(format_args!("lshr {value}, {}", bits - word));
        let top = self.temporary(format_args!("trunc i{bits} {shifted} to i{word}"));
        Some(format!("icmp {predicate} i{word} {top}, 0"))
    }

    /// The address of a load or store, with its alignment.
    fn place(&mut self, node: &Node, ty: Ty) -> String {
        let (mut address, most) = (self.typed(node.operands[0]), self.writer.backend.layout.model.max_align);
        if node.flags.contains(Flags::FLASH) {
            address = format!(
                "ptr addrspace(1) {}",
                self.temporary(format_args!("addrspacecast {address} to ptr addrspace(1)"))
            );
        }
        let align = if node.flags.contains(Flags::UNALIGNED) { 1 } else { ty.bytes().next_power_of_two().min(most) };
        format!("{address}, align {align}")
    }

    fn load(&mut self, node: &Node, ty: Ty) -> String {
        format!("load {}{}, {}", volatility(node), type_name(ty), self.place(node, ty))
    }

    fn effect(&mut self, id: NodeId, results: &[NodeId]) -> Result<(), Diagnostic> {
        let (function, node, result) = (self.function, &self.function[id], results.first().copied());
        let typed = |body: &mut Self| -> Vec<String> { node.operands.iter().map(|&value| body.typed(value)).collect() };
        let (name, gives, arguments) = match node.op {
            Op::Call(_) if node.flags.contains(Flags::MUST_TAIL) => return Err(refusal(node.at, "'musttail'")),
            Op::Call(signature) => {
                self.call(id, &self.writer.backend.types[signature], result);
                return Ok(());
            }
            Op::Assembly(assembly) => return self.assembly(node, &self.writer.backend.types[assembly], results),
            Op::VaArg(_) if node.operands.len() > 1 => {
                return Err(refusal(node.at, "'va_arg' of a record, for a machine whose ABI it does not know,"));
            }
            Op::SlotStart(_) | Op::SlotEnd(_) if function.returns_twice => return Ok(()),
            Op::SlotStart(slot) | Op::SlotEnd(slot) => {
                let name = if node.op == Op::SlotStart(slot) { "lifetime.start.p0" } else { "lifetime.end.p0" };
                (name, "void", vec!["i64 -1".into(), format!("ptr {}", self.slot(slot))])
            }
            Op::StackSave => ("stacksave.p0", "ptr", Vec::new()),
            Op::StackRestore => ("stackrestore.p0", "void", typed(self)),
            Op::FrameAddress => ("frameaddress.p0", "ptr", vec!["i32 0".into()]),
            Op::ReturnAddress => ("returnaddress", "ptr", vec!["i32 0".into()]),
            Op::VaStart => ("va_start.p0", "void", typed(self)),
            Op::Trap => ("trap", "void", Vec::new()),
            Op::Prefetch { write, locality } => {
                let numbers = [write.into(), locality, 1].map(|number| format!("i32 {number}"));
                ("prefetch.p0", "void", [typed(self), numbers.into()].concat())
            }
            _ => return self.instruction(node, result),
        };
        let call = self.intrinsic(gives, name, &arguments);
        if gives == "void" {
            self.line(call)
        } else {
            self.give(result, call)
        }
        Ok(())
    }

    fn give(&mut self, result: Option<NodeId>, text: String) {
        match result {
            Some(result) => self.define(result, text),
            None => _ = self.temporary(text),
        }
    }

    /// The effects that are no plain call of an intrinsic.
    fn instruction(&mut self, node: &Node, result: Option<NodeId>) -> Result<(), Diagnostic> {
        match node.op {
            Op::Load(_) => {
                let text = self.load(node, result.map_or(Ty::Int(8), |result| self.function[result].ty));
                self.give(result, text);
            }
            Op::Store(_) => {
                let (value, place) =
                    (self.typed(node.operands[1]), self.place(node, self.function[node.operands[1]].ty));
                self.line(format_args!("store {}{value}, {place}", volatility(node)));
            }
            Op::Copy | Op::Fill => self.bulk(node),
            Op::Alloca(align) => {
                let (size, least) = (self.typed(node.operands[0]), self.writer.backend.layout.model.max_align);
                self.give(result, format!("alloca i8, {size}, align {}", least.max(align.into())));
            }
            Op::VaArg(ty) => {
                let ty = self.writer.backend.layout.scalar(ty).expect("no record is read without a destination").ty();
                let list = self.typed(node.operands[0]);
                self.give(result, format!("va_arg {list}, {}", type_name(ty)));
            }
            Op::Atomic(operation, order) => self.atomic(node, operation, order, result),
            Op::Barrier => self.plain_assembly("", "~{memory}"),
            Op::Opaque => {
                let (ty, value) = (self.function[node.operands[0]].ty, self.typed(node.operands[0]));
                let text = self.opaque(ty, &value);
                self.give(result, text);
            }
            op => return Err(refusal(node.at, &format!("the operation {op:?}"))),
        }
        Ok(())
    }

    fn atomic(&mut self, node: &Node, operation: AtomicOperation, order: MemoryOrder, result: Option<NodeId>) {
        let named = |acquires: bool, releases: bool| match (acquires && order.acquires(), releases && order.releases())
        {
            _ if order == MemoryOrder::Sequential => "seq_cst",
            (true, true) => "acq_rel",
            (true, false) => "acquire",
            (false, true) => "release",
            (false, false) => "monotonic",
        };
        let (reading, writing, both) = (named(true, false), named(false, true), named(true, true));
        let typed: Vec<String> = node.operands.iter().map(|&value| self.typed(value)).collect();
        let ty = node.operands.get(1).map_or(Ty::Int(8), |&value| self.function[value].ty);
        let (all, name, align) = (typed.join(", "), type_name(ty), ty.bytes());
        let text = match operation {
            AtomicOperation::Fence if order == MemoryOrder::Relaxed => return,
            AtomicOperation::Fence => return self.line(format_args!("fence {both}")),
            AtomicOperation::Store => {
                return self
                    .line(format_args!("store atomic volatile {}, {} {writing}, align {align}", typed[1], typed[0]));
            }
            AtomicOperation::Load => format!("load atomic volatile {name}, {} {reading}, align {align}", typed[0]),
            AtomicOperation::CompareExchange => {
                let pair = self.temporary(format_args!("cmpxchg volatile {all} {both} {reading}, align {align}"));
                format!("extractvalue {{ {name}, i1 }} {pair}, 0")
            }
            _ => {
                let word = operation.arithmetic().map_or("xchg".into(), |op| format!("{op:?}").to_lowercase());
                format!("atomicrmw volatile {word} {all} {both}, align {align}")
            }
        };
        self.give(result, text);
    }

    /// What fits no plain register goes through memory.
    fn opaque(&mut self, ty: Ty, value: &str) -> String {
        let name = type_name(ty);
        if !ty.is_float() && ty.bits() <= self.writer.backend.layout.pointer().bits() {
            return self.assembly_call(&name, true, "", "=r,0", value);
        }
        let room = self.fresh_name();
        self.reserve(&room, ty.bytes(), 1);
        self.line(format_args!("store volatile {value}, ptr {room}, align 1"));
        format!("load volatile {name}, ptr {room}, align 1")
    }

    fn bulk(&mut self, node: &Node) {
        let promised = node.operands.get(3).and_then(|&bytes| self.function.constant_bits(bytes));
        let align = 1u64 << promised.filter(|&bytes| bytes > 0).map_or(0, |bytes| bytes.trailing_zeros().min(30));
        let [to, from, size] = [0, 1, 2].map(|index| self.typed(node.operands[index]));
        if node.flags.contains(Flags::FLASH) {
            self.declarations.insert(COPY_FROM_FLASH.into());
            return self.line(format_args!("call addrspace(1) void @\"copy from flash\"({to}, {from}, {size})"));
        }
        let aligned = |address: &str| address.replacen("ptr", &format!("ptr align {align}"), 1);
        let (name, from) = match node.op {
            Op::Fill => ("memset.p0", from),
            _ if node.flags.contains(Flags::OVERLAPPING) => ("memmove.p0.p0", aligned(&from)),
            _ => ("memcpy.p0.p0", aligned(&from)),
        };
        self.bulk_intrinsic(name, &[aligned(&to), from, size, format!("i1 {}", node.flags.contains(Flags::VOLATILE))]);
    }
}

fn volatility(node: &Node) -> &'static str {
    if node.flags.contains(Flags::VOLATILE) { "volatile " } else { "" }
}
