//! Shortens the critical path through a chain of sums or of one bitwise operation: the term that is ready last is taken
//! in last. In `a + f(b) + x + k`, a round of a hash, only one addition then waits for `f(b)`.
//!
//! The other terms keep their places, so at most one value lives longer.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::{Context, Pass};
use crate::{Flags, Function, NodeId, Op, RegionId, Ty};

/// How many links of a chain are looked at, and how many terms are moved.
const LINK_LIMIT: usize = 8;
const MOVES: usize = 2;
/// How much later than the counters a loop's other variables are taken to be ready, in cycles.
const RECURRENCE: u32 = 12;

/// Says whether any term has moved.
pub(super) fn take_latest_last(function: &mut Function, context: Context) -> bool {
    if context.prices.is_in_order || context.prices.for_size {
        return false;
    }
    let mut users = index_vec![Users::None; function.nodes.len()];
    count_users(function, Function::BODY, &mut users);
    function.results.iter().for_each(|&value| users[value] = Users::Other);
    let mut timer = Timer { context, users, ready: index_vec![0; function.nodes.len()], clock: 0, changed: false };
    timer.region(function, Function::BODY);
    timer.changed
}

#[derive(Clone, Copy, PartialEq)]
enum Users {
    None,
    /// One node of the same operation and region, of whose chain it is a link.
    Chain,
    /// A comparison among them, which may be an overflow check and must find the operands as they are.
    Compared,
    Other,
}

fn is_associative(function: &Function, id: NodeId) -> bool {
    matches!((function[id].op, function[id].ty), (Op::Add | Op::Xor | Op::Or | Op::And, Ty::Int(32 | 64)))
}

fn count_users(function: &Function, region: RegionId, users: &mut IndexVec<NodeId, Users>) {
    for (position, &id) in function[region].iter().enumerate() {
        function.subregions(id).iter().for_each(|&inner| count_users(function, inner, users));
        let recent = &function[region][position.saturating_sub(8 * LINK_LIMIT)..position];
        function.for_each_use(id, |value| {
            let continues = function[value].op == function[id].op && is_associative(function, id);
            users[value] = match users[value] {
                before if before == Users::Compared || function[id].op.is_comparison() => Users::Compared,
                Users::None if continues && recent.iter().rev().any(|&it| it == value) => Users::Chain,
                _ => Users::Other,
            };
        });
    }
}

/// A term of a chain, and the links from the chain's end down to it.
struct Term {
    value: NodeId,
    links: SmallVec<[NodeId; 4]>,
}

struct Timer<'a> {
    context: Context<'a>,
    users: IndexVec<NodeId, Users>,
    /// The cycle in which each value is ready, on a core of endless width.
    ready: IndexVec<NodeId, u32>,
    /// The latest of those so far.
    clock: u32,
    changed: bool,
}

impl Timer<'_> {
    fn region(&mut self, function: &mut Function, region: RegionId) {
        let mut nodes: Vec<NodeId> = Vec::with_capacity(function[region].len());
        for id in std::mem::take(&mut function[region]) {
            if let Op::Theta(theta) = function[id].op {
                for variable in &function[theta].variables {
                    let counts = matches!(function[variable.next].operands[..], [from, step]
                        if from == variable.port && function.constant_bits(step).is_some());
                    self.ready[variable.port] = self.clock + if counts { 0 } else { RECURRENCE };
                }
            }
            for index in 0..function.subregions(id).len() {
                self.region(function, function.subregions(id)[index]);
            }
            self.time(function, id);
            function.output_ports(id).into_iter().for_each(|port| self.ready[port] = self.ready[id]);
            nodes.push(id);
            if self.users[id] == Users::Other && is_associative(function, id) {
                let mut end = Some(id);
                for _ in 0..MOVES {
                    end = end.and_then(|end| self.move_latest(function, end, &mut nodes));
                }
                self.time(function, id);
            }
        }
        function[region] = nodes;
    }

    fn time(&mut self, function: &Function, id: NodeId) {
        let mut start = 0;
        function
            .for_each_use(id, |it| start = start.max(if function[it].ty == Ty::State { 0 } else { self.ready[it] }));
        self.ready[id] = start
            + match function[id].op {
                Op::Trunc | Op::ZExt | Op::Bitcast | Op::PtrAdd => 0,
                Op::Mul | Op::SMulHigh | Op::UMulHigh => 3,
                Op::Load(_) => 4,
                Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::Call(_) => 14,
                _ => 1,
            };
        self.clock = self.clock.max(self.ready[id]);
    }

    fn terms(&self, function: &Function, end: NodeId) -> SmallVec<[Term; 4]> {
        let (mut terms, mut links) = (SmallVec::new(), 0);
        let mut open: SmallVec<[Term; 4]> = smallvec::smallvec![Term { value: end, links: SmallVec::new() }];
        while let Some(term) = open.pop() {
            if term.value == end || (self.users[term.value] == Users::Chain && links < LINK_LIMIT) {
                let below: SmallVec<_> = term.links.iter().copied().chain([term.value]).collect();
                open.extend(function[term.value].operands.iter().map(|&value| Term { value, links: below.clone() }));
                links += 1;
            } else {
                terms.push(term);
            }
        }
        terms
    }

    /// Makes the latest term an operand of `end`, if that is then ready sooner. Gives the chain of the others.
    fn move_latest(&mut self, function: &mut Function, end: NodeId, nodes: &mut [NodeId]) -> Option<NodeId> {
        function[end].operands.iter().any(|&it| self.users[it] == Users::Chain).then_some(())?;
        let terms = self.terms(function, end);
        let latest = terms.iter().max_by_key(|it| self.ready[it.value])?;
        let [.., above, link] = latest.links[..] else { return None };
        let arrival = |term: &Term| self.ready[term.value] + term.links.len() as u32;
        let others = terms.iter().filter(|it| !std::ptr::eq(*it, latest));
        let rest = others.map(|it| arrival(it) + u32::from(!it.links.contains(&link))).max()?;
        // Bytes that are put together must stay as instruction selection knows them.
        let is_piece = |it: &Term| function[end].op != Op::Xor && function[it.value].op == Op::Shl;
        let pays = rest < arrival(latest) && !terms.iter().any(is_piece);
        (pays && self.context.gate.allows(Pass::LatestLast)).then_some(())?;

        let sibling = function[link].operands[usize::from(function[link].operands[0] == latest.value)];
        function[above].operands.iter_mut().filter(|it| **it == link).for_each(|it| *it = sibling);
        if function.constant_bits(function[above].operands[0]).is_some() {
            function[above].operands.swap(0, 1);
        }
        latest.links.iter().for_each(|&it| function[it].flags.remove(Flags::NO_SIGNED_WRAP));
        function[link] = function[end].clone();
        function[end].operands.copy_from_slice(&[link, latest.value]);
        let [from, to] = [link, end].map(|node| nodes.iter().rposition(|&it| it == node).expect("it is in the region"));
        nodes[from..to].rotate_left(1);
        latest.links.iter().rev().filter(|&&it| it != link && it != end).for_each(|&it| self.time(function, it));
        self.time(function, link);
        self.changed = true;
        Some(link)
    }
}
