//! Parses the body of a function, and verifies it.

use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Parsed};
use super::parse_module::{Names, Scope};
use super::words::*;
use crate::{
    Alias, AliasKind, Case, Cases, Flags, Function, Gamma, GammaOutput, GlobalId, Hint, Location, Node, NodeId, Op,
    RegionId, Slot, SlotId, Theta, ThetaOutput, ThetaVariable, Ty, verify,
};

pub(super) fn parse<'a>(scope: &mut Scope<'a>, lexer: &mut Lexer<'a>, global: GlobalId) -> Parsed<Function> {
    let start = lexer.last;
    // Room is kept for the numbered values, so that they get their numbers back.
    let mut function = Function::new(global);
    let numbered = lexer.numbered_values();
    function.nodes.resize(numbered.max(1), Node::new(Op::Port, Ty::Unit, &[], Location::NONE));
    let mut it = Body {
        scope,
        function,
        values: Names::default(),
        slots: Names::default(),
        offsets: FxHashMap::default(),
        numbered,
        depth: 0,
        loop_depth: 0,
    };
    for (index, (ty, is_restricted)) in (0..).zip(lexer.list(|lexer| Ok((it.ty(lexer)?, lexer.eat("restrict"))))?) {
        it.function.restricted |= u64::from(is_restricted).unbounded_shl(index);
        let parameter = it.function.leaf(Op::Parameter(index), ty);
        it.function.parameters.push(parameter);
    }
    it.function.returns_twice = lexer.eat("returns_twice");
    lexer.expect("{")?;
    while lexer.eat("slot") {
        lexer.expect("$")?;
        let label = lexer.word()?;
        it.slots.define(lexer, label, it.function.slots.next_idx())?;
        it.function.slots.push(Slot { name: lexer.string()?, shape: it.scope.shape(lexer)? });
    }
    it.region(lexer, Function::BODY)?;
    lexer.expect("return")?;
    it.function.results = lexer.list(|lexer| it.value(lexer))?;
    lexer.expect("after")?;
    it.function.exit = it.value(lexer)?;
    lexer.expect("}")?;
    let located = |violation: crate::Violation| {
        lexer.error_at(it.offsets.get(&violation.node).copied().unwrap_or(start), violation.message)
    };
    verify(&it.scope.module, &it.function).map_err(located)?;
    it.scope.offsets.functions.push((start, it.offsets));
    Ok(it.function)
}

struct Body<'s, 'a> {
    scope: &'s mut Scope<'a>,
    function: Function,
    values: Names<'a, NodeId>,
    slots: Names<'a, SlotId>,
    /// Where each node is in the text.
    offsets: FxHashMap<NodeId, usize>,
    numbered: usize,
    depth: u32,
    loop_depth: u32,
}

fn flags(lexer: &mut Lexer) -> Parsed<Flags> {
    let mut flags = Flags::empty();
    while lexer.eat(".") {
        flags |= lexer.one_of(FLAGS).map_or_else(|| lexer.expected("a flag"), Ok)?;
    }
    Ok(flags)
}

fn share(lexer: &mut Lexer) -> Parsed<f32> {
    let share = lexer.string()?.parse().ok().filter(|share| (0.0..=1.0).contains(share));
    share.map_or_else(|| lexer.reject("expected a number from 0 to 1"), Ok)
}

impl<'a> Body<'_, 'a> {
    fn ty(&mut self, lexer: &mut Lexer) -> Parsed<Ty> {
        lexer.one_of(VALUE_TYPES).map_or_else(|| self.scope.ty(lexer).map(Ty::Portable), Ok)
    }

    fn place(&self, lexer: &mut Lexer) -> Parsed<Location> {
        lexer.place(self.scope.module.files.len())
    }

    fn slot(&self, lexer: &mut Lexer) -> Parsed<SlotId> {
        lexer.expect("$")?;
        self.slots.get(lexer)
    }

    fn value(&mut self, lexer: &mut Lexer) -> Parsed<NodeId> {
        if lexer.eat("%") {
            let parameter = lexer
                .peek()
                .strip_prefix("parameter")
                .and_then(|index| self.function.parameters.get(index.parse::<usize>().ok()?));
            return match parameter.copied().or((lexer.peek() == "entry").then_some(Function::ENTRY)) {
                Some(leaf) => lexer.word().map(|_| leaf),
                None => self.values.get(lexer),
            };
        }
        let op = match lexer.peek() {
            "@" => Op::Global(self.scope.symbol(lexer)?),
            "$" => Op::Slot(self.slot(lexer)?),
            "undef" => lexer.word().map(|_| Op::Undef)?,
            word if word.starts_with(|it: char| it.is_ascii_digit() || it == '-') => Op::constant(lexer.bits()?),
            _ => Op::Term(self.scope.terms.get(lexer)?),
        };
        lexer.expect(":")?;
        match (op, self.ty(lexer)?) {
            (Op::Const(_), Ty::Portable(_)) => lexer.reject("a constant of a portable type is a term"),
            (_, Ty::State) => lexer.reject("a state is no constant"),
            (Op::Const(bits), ty) => Ok(self.function.constant(ty, bits.get())),
            (_, ty) => Ok(self.function.leaf(op, ty)),
        }
    }

    fn add(&mut self, offset: usize, node: Node) -> NodeId {
        let id = self.function.add(node);
        self.offsets.insert(id, offset);
        id
    }

    /// `%name: type =`, then what `rest` reads to make the node.
    fn definition<T>(
        &mut self,
        lexer: &mut Lexer<'a>,
        rest: impl FnOnce(&mut Self, &mut Lexer<'a>, Ty) -> Parsed<(Node, T)>,
    ) -> Parsed<(NodeId, T)> {
        lexer.expect("%")?;
        let name = lexer.word()?;
        let named_at = *lexer;
        lexer.expect(":")?;
        let ty = self.ty(lexer)?;
        lexer.expect("=")?;
        let (node, more) = rest(self, lexer, ty)?;
        let mut id = self.add(named_at.last, node);
        if let Some(number) =
            name.parse().ok().filter(|&number| (1..self.numbered).contains(&number) && !name.starts_with('0'))
        {
            self.offsets.remove(&id);
            id = NodeId::new(number);
            self.function[id] = self.function.nodes.pop().expect("the node was just added");
            self.offsets.insert(id, named_at.last);
        }
        self.values.define(&named_at, name, id).map(|()| (id, more))
    }

    fn port<T>(
        &mut self,
        lexer: &mut Lexer<'a>,
        at: Location,
        rest: impl FnOnce(&mut Self, &mut Lexer<'a>) -> Parsed<T>,
    ) -> Parsed<(NodeId, T)> {
        let flags = flags(lexer)?;
        self.definition(lexer, |this, lexer, ty| Ok((Node::new(Op::Port, ty, &[], at).with(flags), rest(this, lexer)?)))
    }

    fn region(&mut self, lexer: &mut Lexer<'a>, region: RegionId) -> Parsed<()> {
        if self.depth == Function::DEPTH_LIMIT {
            return lexer.reject(format!("regions nest more than {} deep", Function::DEPTH_LIMIT));
        }
        self.depth += 1;
        loop {
            let id = match lexer.peek() {
                "gamma" => self.gamma(lexer)?,
                "theta" => self.theta(lexer)?,
                "%" => self.definition(lexer, |this, lexer, ty| Ok((this.simple_node(lexer, ty)?, ())))?.0,
                _ => break,
            };
            self.function[region].push(id);
        }
        self.depth -= 1;
        Ok(())
    }

    fn simple_node(&mut self, lexer: &mut Lexer, ty: Ty) -> Parsed<Node> {
        let (op, flags) = (self.op(lexer)?, flags(lexer)?);
        let operands = lexer.list(|lexer| self.value(lexer))?.into();
        Ok(Node {
            op,
            ty,
            flags,
            operands,
            state: lexer.keyed("after", |lexer| self.value(lexer))?,
            at: self.place(lexer)?,
        })
    }

    fn op(&mut self, lexer: &mut Lexer) -> Parsed<Op> {
        let word = lexer.word()?;
        let named_at = *lexer;
        let op = match (word, lexer.eat("[")) {
            ("load", false) => return Ok(Op::Load(Alias::Any)),
            ("store", false) => return Ok(Op::Store(Alias::Any)),
            (_, false) => {
                return operation_named(word)
                    .map_or_else(|| lexer.reject(format!("`{word}` is no operation, or needs `[…]`")), Ok);
            }
            ("load", _) => Op::Load(self.alias(lexer)?),
            ("store", _) => Op::Store(self.alias(lexer)?),
            ("result", _) => Op::Result(lexer.number()?),
            ("routine", _) => {
                Op::Routine { number: lexer.number()?, word: lexer.number()?, may_trap: lexer.eat("may_trap") }
            }
            ("load_field", _) => self.scope.member(lexer).map(|(record, index)| Op::LoadField(record, index))?,
            ("store_field", _) => self.scope.member(lexer).map(|(record, index)| Op::StoreField(record, index))?,
            ("call", _) => Op::Call(self.scope.signatures.get(lexer)?),
            ("assembly", _) => Op::Assembly(self.scope.assemblies.get(lexer)?),
            ("atomic", _) => match (lexer.one_of(ATOMIC_OPERATIONS), lexer.one_of(MEMORY_ORDERS)) {
                (Some(operation), Some(order)) => Op::Atomic(operation, order),
                _ => return lexer.expected("an atomic operation and a memory order"),
            },
            ("machine_call", _) => Op::MachineCall(lexer.number()?),
            ("slot_start", _) => Op::SlotStart(self.slot(lexer)?),
            ("slot_end", _) => Op::SlotEnd(self.slot(lexer)?),
            ("alloca", _) => Op::Alloca(lexer.number()?),
            ("va_arg", _) => Op::VaArg(self.scope.ty(lexer)?),
            ("prefetch", _) => Op::Prefetch { locality: lexer.number()?, write: lexer.eat("write") },
            _ => return named_at.reject(format!("`{word}` is no operation that takes `[…]`")),
        };
        lexer.expect("]").map(|()| op)
    }

    fn alias(&mut self, lexer: &mut Lexer) -> Parsed<Alias> {
        let kind = if lexer.eat("member") {
            return self.scope.member(lexer).map(|(record, index)| Alias::Member(record, index));
        } else if lexer.eat("integers") {
            AliasKind::Int(lexer.number()?)
        } else if lexer.eat("reals") {
            AliasKind::Float(lexer.number()?)
        } else if lexer.eat("addresses") {
            AliasKind::Pointer
        } else {
            return self.scope.ty(lexer).map(Alias::Typed);
        };
        Ok(Alias::Class { kind, member_offset: lexer.keyed("offset", Lexer::number)? })
    }

    fn gamma(&mut self, lexer: &mut Lexer<'a>) -> Parsed<NodeId> {
        let offset = lexer.offset;
        lexer.expect("gamma")?;
        let (selector, spelling) = (self.value(lexer)?, lexer.one_of(SPELLINGS).unwrap_or_default());
        let hint = Hint {
            spelling,
            order: lexer.one_of(ORDERS),
            probability: lexer.keyed("probability", share)?,
            predictability: lexer.keyed("predictability", share)?,
            is_measured: false,
        };
        let cases = lexer.keyed("cases", |lexer| {
            let ranges = lexer.list(|lexer| {
                let low = lexer.number()?;
                let high = lexer.keyed("to", Lexer::number)?.unwrap_or(low);
                Ok(Case { low, high, arm: lexer.expect(":").and_then(|()| lexer.number())? })
            })?;
            Ok(Cases { ranges, shares: Vec::new(), default: lexer.expect("default").and_then(|()| lexer.number())? })
        })?;
        let (mut gamma, at) = (Gamma { cases, hint, ..Gamma::default() }, self.place(lexer)?);
        lexer.expect("{")?;
        while !lexer.eat("}") {
            ["arm", &gamma.arms.len().to_string(), ":"].into_iter().try_for_each(|piece| lexer.expect(piece))?;
            let arm = self.function.add_region();
            self.region(lexer, arm)?;
            gamma.arms.push(arm);
        }
        while lexer.eat("output") {
            let (port, (results, default)) = self.port(lexer, at, |this, lexer| {
                let results = lexer.list(|lexer| lexer.pair(|lexer| this.value(lexer)))?;
                Ok((results.into(), lexer.expect("default").and_then(|()| this.value(lexer))?))
            })?;
            gamma.outputs.push(GammaOutput { port, default, results });
        }
        let gamma = self.function.gammas.push(gamma);
        Ok(self.add(offset, Node::new(Op::Gamma(gamma), Ty::Unit, &[selector], at)))
    }

    fn theta(&mut self, lexer: &mut Lexer<'a>) -> Parsed<NodeId> {
        let offset = lexer.offset;
        lexer.expect("theta")?;
        if self.loop_depth == Function::LOOP_DEPTH_LIMIT {
            return lexer.reject(format!("loops nest more than {} deep", Function::LOOP_DEPTH_LIMIT));
        }
        let (may_loop_forever, at, body) =
            (lexer.eat("may_loop_forever"), self.place(lexer)?, self.function.add_region());
        lexer.expect("{")?;
        let mut started = Vec::new();
        while lexer.eat("variable") {
            started.push(self.port(lexer, at, |this, lexer| this.value(lexer))?);
        }
        self.loop_depth += 1;
        self.region(lexer, body)?;
        self.loop_depth -= 1;
        lexer.expect("repeat")?;
        let (repeat, next) = (self.value(lexer)?, lexer.list(|lexer| self.value(lexer))?);
        if next.len() != started.len() {
            return lexer.reject("`repeat` needs one value for each variable");
        }
        lexer.expect("}")?;
        let variables = started
            .into_iter()
            .zip(next)
            .map(|((port, initial), next)| ThetaVariable { port, initial, next })
            .collect();
        let mut outputs = Vec::new();
        while lexer.eat("output") {
            outputs.push(
                self.port(lexer, at, |this, lexer| this.value(lexer))
                    .map(|(port, value)| ThetaOutput { port, value })?,
            );
        }
        let theta =
            self.function.thetas.push(Theta { body, variables, outputs, repeat, may_loop_forever, trips: None });
        Ok(self.add(offset, Node::new(Op::Theta(theta), Ty::Unit, &[], at)))
    }
}
