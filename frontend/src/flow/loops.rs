//! Gives every strongly connected component one head and one tail, and takes away the edge between them, so that the
//! flow becomes acyclic. Auxiliary predicates say whether to repeat, and which entry or exit is meant.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use weir_graph::{Case, Cases, Diagnostic, Hint, Spelling, Ty};

use super::restructure::predicate_type;
use super::{BlockId, Exit, Flow, Variable};

/// How deep loops may nest.
const DEPTH_LIMIT: u32 = weir_graph::Function::LOOP_DEPTH_LIMIT;

/// The most blocks that a leaving arm takes into its loop.
const LEAVING_ARM_LIMIT: usize = 24;

/// A loop, known by the block that jumps to its head.
pub(super) struct Loop {
    /// Empty. All paths through the body meet here; it jumps to what follows the loop.
    pub(super) tail: BlockId,
    pub(super) repeat: Variable,
    pub(super) must_end: bool,
}

#[derive(Default)]
pub(super) struct Loops {
    pub(super) by_start: FxHashMap<BlockId, Loop>,
    /// The variables that are auxiliary predicates.
    pub(super) predicates: Vec<Variable>,
}

/// A block, and which of its targets.
type Edge = (BlockId, usize);

/// `exit` is the function's last block, and `result` the variable that is assigned on the way to it.
pub(super) fn restructure_loops(flow: &mut Flow, exit: BlockId, result: Option<Variable>) -> Result<Loops, Diagnostic> {
    let reachable = flow.reachable();
    let mut in_degree: IndexVec<BlockId, u32> = flow.blocks.iter().map(|_| 0).collect();
    reachable.iter().flat_map(|&block| flow.blocks[block].exit.targets()).for_each(|&target| in_degree[target] += 1);
    let mut finder =
        Restructurer { flow, exit, result, in_degree, marks: IndexVec::new(), last_part: 0, loops: Loops::default() };
    let mut bodies = vec![(reachable, 0)];
    while let Some((blocks, depth)) = bodies.pop() {
        let (part, components) = finder.components(&blocks);
        for component in components {
            if depth == DEPTH_LIMIT {
                let at = finder.flow.blocks[component.members[0]].at;
                return Err(Diagnostic { at, message: format!("loops nest more than {DEPTH_LIMIT} deep") });
            }
            bodies.push((finder.restructure(component, part), depth + 1));
        }
    }
    Ok(finder.loops)
}

struct Component {
    members: Vec<BlockId>,
    entering: Vec<Edge>,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    /// Which body the block was last found in.
    part: u32,
    /// Tarjan's numbers; `index` is 0 until the block is reached.
    index: u32,
    low: u32,
    on_stack: bool,
    component: Option<u32>,
}

struct Restructurer<'a> {
    flow: &'a mut Flow,
    exit: BlockId,
    result: Option<Variable>,
    /// For the blocks of the source alone.
    in_degree: IndexVec<BlockId, u32>,
    marks: IndexVec<BlockId, Mark>,
    last_part: u32,
    loops: Loops,
}

impl Restructurer<'_> {
    fn targets(&self, block: BlockId) -> &[BlockId] {
        self.flow.blocks[block].exit.targets()
    }

    fn edges(&self, blocks: &[BlockId]) -> Vec<(Edge, BlockId)> {
        let from = |&block: &BlockId| self.targets(block).iter().enumerate().map(move |(nth, &to)| ((block, nth), to));
        blocks.iter().flat_map(from).collect()
    }

    fn redirect(&mut self, (block, nth): Edge, target: BlockId) {
        self.flow.blocks[block].exit.targets_mut()[nth] = target;
    }

    fn part_of(&self, block: BlockId) -> u32 {
        self.marks.get(block).map_or(0, |mark| mark.part)
    }

    fn new_part(&mut self, blocks: &[BlockId]) -> u32 {
        self.last_part += 1;
        self.marks.resize(self.flow.blocks.len(), Mark::default());
        blocks.iter().for_each(|&block| self.marks[block] = Mark { part: self.last_part, ..Mark::default() });
        self.last_part
    }

    /// The cyclic components among some blocks, later ones first, by Tarjan's algorithm.
    fn components(&mut self, blocks: &[BlockId]) -> (u32, Vec<Component>) {
        let part = self.new_part(blocks);
        let (mut components, mut stack, mut count) = (Vec::new(), Vec::new(), 0);
        for &root in blocks {
            let mut path = if self.marks[root].index == 0 { vec![(root, 0)] } else { Vec::new() };
            while let Some((block, nth)) = path.pop() {
                if nth == 0 {
                    count += 1;
                    self.marks[block] = Mark { part, index: count, low: count, on_stack: true, component: None };
                    stack.push(block);
                }
                if let Some(&target) = self.targets(block).get(nth) {
                    path.push((block, nth + 1));
                    let mark = self.marks[target];
                    if mark.part == part && mark.index == 0 {
                        path.push((target, 0));
                    } else if mark.part == part && mark.on_stack {
                        self.marks[block].low = self.marks[block].low.min(mark.index);
                    }
                    continue;
                }
                let Mark { index, low, .. } = self.marks[block];
                if let Some(&(parent, _)) = path.last() {
                    self.marks[parent].low = self.marks[parent].low.min(low);
                }
                if low == index {
                    let first = stack.iter().rposition(|&it| it == block).expect("an open block is on the stack");
                    let cyclic = first + 1 < stack.len() || self.targets(block).contains(&block);
                    for &member in &stack[first..] {
                        self.marks[member].on_stack = false;
                        self.marks[member].component = cyclic.then_some(components.len() as u32);
                    }
                    if cyclic {
                        components.push(Component { members: stack[first..].to_vec(), entering: Vec::new() });
                    }
                    stack.truncate(first);
                }
            }
        }
        if !components.is_empty() {
            for (edge, target) in self.edges(blocks) {
                let mark = self.marks[target];
                let entered =
                    mark.component.filter(|&it| mark.part == part && self.marks[edge.0].component != Some(it));
                entered.into_iter().for_each(|component| components[component as usize].entering.push(edge));
            }
        }
        (part, components)
    }

    fn predicate(&mut self, ty: Ty) -> Variable {
        let variable = self.flow.add_variable(ty);
        self.loops.predicates.push(variable);
        variable
    }

    /// A block that goes on to one of `targets`; with the predicate that says which, if there is a choice.
    fn dispatch(&mut self, targets: &Targets) -> (BlockId, Option<Variable>) {
        let block = self.flow.add_block();
        let hint = Hint::spelled(Spelling::Auxiliary);
        let (exit, predicate) = match targets.blocks[..] {
            [] => (Exit::Unreachable, None),
            [only] => (Exit::Jump(only), None),
            [first, second] => {
                let condition = self.predicate(Ty::Bool);
                (Exit::Branch { condition, targets: [first, second], hint }, Some(condition))
            }
            _ => {
                let selector = self.predicate(predicate_type(targets.blocks.len()));
                let ranges =
                    (1..targets.blocks.len() as u32).map(|arm| Case { low: arm.into(), high: arm.into(), arm });
                let cases = Cases { ranges: ranges.collect(), ..Cases::default() };
                (
                    Exit::Switch { selector, cases: Box::new(cases), targets: targets.blocks.clone(), hint },
                    Some(selector),
                )
            }
        };
        self.flow.blocks[block].exit = exit;
        (block, predicate)
    }

    /// Restructures one component of the part `outer`, and gives the blocks of its body, the head first.
    fn restructure(&mut self, Component { mut members, entering }: Component, outer: u32) -> Vec<BlockId> {
        let mut entries = Targets::default();
        let entering: Vec<(Edge, u32)> =
            entering.into_iter().map(|edge| (edge, entries.number(self.targets(edge.0)[edge.1]))).collect();
        let part = self.new_part(&members);
        let leaving = self.add_leaving_arms(&members, entries.blocks[0], part, outer);
        members.extend(leaving);
        self.flow.at = self.flow.blocks[entries.blocks[0]].at;

        let mut exits = Targets::default();
        let edges = self.edges(&members);
        edges.iter().filter(|&&(_, to)| self.part_of(to) != part).for_each(|&(_, to)| _ = exits.number(to));
        let (head, which_entry) = self.dispatch(&entries);
        let (after, which_exit) = self.dispatch(&exits);
        let repeat = self.predicate(Ty::Bool);
        let tail = self.flow.add_setter(&[], after);
        let start = self.flow.add_setter(&[], head);
        // None of these has a value yet where an iteration begins, so none goes round the loop.
        let unset = [which_exit, self.result, Some(repeat)].into_iter().flatten().map(|variable| (head, variable));
        for (block, variable) in which_exit.map(|it| (start, it)).into_iter().chain(unset) {
            self.flow.switch_to(block);
            let nothing = self.flow.declare(self.flow.variables[variable]);
            self.flow.assign(variable, nothing);
        }

        for (edge, number) in entering {
            let target = which_entry.map_or(start, |predicate| self.flow.add_setter(&[(predicate, number)], start));
            self.redirect(edge, target);
        }
        let mut body = vec![head];
        body.append(&mut members);
        for (edge, to) in edges {
            let (again, which, number) = match (entries.numbers.get(&to), exits.numbers.get(&to)) {
                (Some(&number), _) => (1, which_entry, number),
                (_, Some(&number)) => (0, which_exit, number),
                (None, None) => continue,
            };
            let settings: Vec<_> =
                which.map(|predicate| (predicate, number)).into_iter().chain([(repeat, again)]).collect();
            let setter = self.flow.add_setter(&settings, tail);
            self.redirect(edge, setter);
            body.push(setter);
        }
        let must_end = entries.blocks.iter().all(|&entry| self.flow.blocks[entry].loop_must_end);
        self.loops.by_start.insert(start, Loop { tail, repeat, must_end });
        body
    }

    /// Takes into the loop the code that only one of its exits leads to, so that this code still sees the values and
    /// facts of the iteration. The main exit keeps its code outside, as does one with much of it.
    fn add_leaving_arms(&mut self, members: &[BlockId], head: BlockId, part: u32, outer: u32) -> Vec<BlockId> {
        let mut exits = self.edges(members);
        exits.retain(|&(_, to)| self.part_of(to) != part);
        let main = exits.iter().position(|&((from, _), _)| from == head);
        let main = main.or_else(|| (0..exits.len()).max_by_key(|&index| exits[index].0.0));
        let mut taken = Vec::new();
        for (_, &(_, first)) in exits.iter().enumerate().filter(|&(index, _)| Some(index) != main) {
            let (mut arm, mut reached, mut arrivals) = (Vec::new(), vec![first], FxHashMap::default());
            while let Some(block) = reached.pop().filter(|_| arm.len() <= LEAVING_ARM_LIMIT) {
                let count: &mut u32 = arrivals.entry(block).or_default();
                *count += 1;
                if self.in_degree.get(block) == Some(count) && self.part_of(block) == outer && block != self.exit {
                    arm.push(block);
                    reached.extend(self.targets(block));
                }
            }
            if arm.len() <= LEAVING_ARM_LIMIT {
                arm.iter().for_each(|&block| self.marks[block].part = part);
                taken.append(&mut arm);
            }
        }
        taken
    }
}

/// Blocks, numbered in the order in which they are first met.
#[derive(Default)]
struct Targets {
    blocks: Vec<BlockId>,
    numbers: FxHashMap<BlockId, u32>,
}

impl Targets {
    fn number(&mut self, block: BlockId) -> u32 {
        *self.numbers.entry(block).or_insert_with(|| {
            self.blocks.push(block);
            self.blocks.len() as u32 - 1
        })
    }
}
