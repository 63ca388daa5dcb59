//! Turns assignments to variables into ports, for a walk over regions in running order.
//!
//! Restructuring and the splitting of aggregates both need this. Each arm reports only what it wrote, so the work is
//! in proportion to the ports that come out.

use index_vec::{Idx, IndexVec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{ArmResults, Function, GammaId, GammaOutput, Location, NodeId, ThetaId, ThetaOutput, ThetaVariable, Ty};

/// The value that each variable has at the walk's present place.
pub struct Variables<V: Idx> {
    types: IndexVec<V, Ty>,
    values: IndexVec<V, Option<NodeId>>,
    /// What each assignment overwrote, so that an arm's can be taken back.
    journal: Vec<(V, Option<NodeId>)>,
}

/// What the arms of one gamma have assigned so far.
pub struct ArmWrites<V> {
    results: Vec<(V, ArmResults)>,
    index: FxHashMap<usize, usize>,
}

impl<V> Default for ArmWrites<V> {
    fn default() -> Self {
        ArmWrites { results: Vec::new(), index: FxHashMap::default() }
    }
}

impl<V: Idx> Variables<V> {
    pub fn new(types: IndexVec<V, Ty>) -> Self {
        Variables { values: IndexVec::from_vec(vec![None; types.len()]), types, journal: Vec::new() }
    }

    pub fn ty(&self, variable: V) -> Ty {
        self.types[variable]
    }

    pub fn read(&self, function: &mut Function, variable: V) -> NodeId {
        self.values[variable].unwrap_or_else(|| function.undef(self.types[variable]))
    }

    pub fn write(&mut self, variable: V, value: NodeId) {
        self.journal.push((variable, self.values[variable].replace(value)));
    }

    /// A mark for the start of an arm or loop body.
    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    /// Takes back the assignments since `mark`, and notes the last to each variable that is `demanded` after the gamma.
    pub fn leave_arm(&mut self, mark: usize, arm: u32, writes: &mut ArmWrites<V>, demanded: impl Fn(V) -> bool) {
        for (variable, before) in self.journal.drain(mark..).rev() {
            let last = std::mem::replace(&mut self.values[variable], before);
            if let Some(last) = last.filter(|_| demanded(variable)) {
                let index = *writes.index.entry(variable.index()).or_insert(writes.results.len());
                if index == writes.results.len() {
                    writes.results.push((variable, SmallVec::new()));
                }
                let results = &mut writes.results[index].1;
                if results.last().is_none_or(|&(listed, _)| listed != arm) {
                    results.push((arm, last));
                }
            }
        }
    }

    /// Gives the gamma an output for each variable that an arm wrote, and calls `made` with each port.
    pub fn join(
        &mut self,
        function: &mut Function,
        gamma: GammaId,
        at: Location,
        writes: ArmWrites<V>,
        mut made: impl FnMut(&mut Function, V, NodeId),
    ) {
        for (variable, results) in writes.results.into_iter().rev() {
            let ty = self.types[variable];
            let everywhere = results.len() == function[gamma].arms.len();
            let default = if everywhere { function.undef(ty) } else { self.read(function, variable) };
            let port = function.add_port(ty, at);
            function[gamma].outputs.push(GammaOutput { port, default, results });
            self.write(variable, port);
            made(function, variable, port);
        }
    }

    /// Makes a theta variable for each of `carried`, for the walk over the body.
    pub fn enter_loop(&mut self, function: &mut Function, theta: ThetaId, at: Location, carried: &[V]) {
        for &variable in carried {
            let (initial, port) = (self.read(function, variable), function.add_port(self.types[variable], at));
            function[theta].variables.push(ThetaVariable { port, initial, next: port });
            self.write(variable, port);
        }
    }

    /// Completes the variables that [`enter_loop`](Self::enter_loop) made, which are the theta's last; takes back the
    /// assignments since `mark`; and gives the theta an output for each of `given`.
    pub fn leave_loop(
        &mut self,
        function: &mut Function,
        theta: ThetaId,
        at: Location,
        mark: usize,
        carried: &[V],
        given: &[V],
    ) {
        let first = function[theta].variables.len() - carried.len();
        for (index, &variable) in (first..).zip(carried) {
            function[theta].variables[index].next = self.read(function, variable);
        }
        let values: Vec<NodeId> = given.iter().map(|&variable| self.read(function, variable)).collect();
        for (variable, before) in self.journal.drain(mark..).rev() {
            self.values[variable] = before;
        }
        for (&variable, value) in given.iter().zip(values) {
            let port = function.add_port(self.types[variable], at);
            function[theta].outputs.push(ThetaOutput { port, value });
            self.write(variable, port);
        }
    }
}

/// The stretch of a walk over which each variable may matter, from one earlier walk that reports what it meets.
///
/// If all reads of a variable follow its first assignment within that assignment's region, it lives from there to its
/// last read. Otherwise it lives from the start. A loop that begins within that stretch and holds the last read
/// prolongs it to the loop's end.
pub struct Lifetimes<V: Idx> {
    now: u32,
    variables: IndexVec<V, Lifetime>,
    /// When each region ended, and the stack of those that are open.
    region_ends: Vec<u32>,
    open: Vec<usize>,
    loops: Vec<LoopSpan>,
    current_loop: Option<usize>,
    writes: Vec<V>,
}

#[derive(Clone, Copy, Default)]
struct Lifetime {
    /// When and in which region it was first assigned, unless it was read before.
    first_write: Option<(u32, usize)>,
    /// When and in which loop it was last read.
    last_read: Option<(u32, Option<usize>)>,
    begin: u32,
    end: u32,
}

struct LoopSpan {
    begin: u32,
    end: u32,
    parent: Option<usize>,
    writes: std::ops::Range<usize>,
}

impl<V: Idx> Lifetimes<V> {
    pub fn new(count: usize) -> Self {
        Lifetimes {
            now: 1,
            variables: IndexVec::from_vec(vec![Lifetime::default(); count]),
            region_ends: vec![u32::MAX],
            open: vec![0],
            loops: Vec::new(),
            current_loop: None,
            writes: Vec::new(),
        }
    }

    fn tick(&mut self) -> u32 {
        self.now += 1;
        self.now
    }

    pub fn read(&mut self, variable: V) {
        self.variables[variable].last_read = Some((self.tick(), self.current_loop));
    }

    pub fn write(&mut self, variable: V) {
        let place = (self.tick(), *self.open.last().expect("the function's region stays open"));
        let lifetime = &mut self.variables[variable];
        if lifetime.last_read.is_none() {
            lifetime.first_write.get_or_insert(place);
        }
        if self.current_loop.is_some() {
            self.writes.push(variable);
        }
    }

    pub fn enter_region(&mut self) {
        self.open.push(self.region_ends.len());
        self.region_ends.push(u32::MAX);
    }

    /// Gives the time, for [`outlives`](Self::outlives).
    pub fn leave_region(&mut self) -> u32 {
        let region = self.open.pop().expect("a region is open");
        self.region_ends[region] = self.tick();
        self.now
    }

    /// Enters a loop's body. Gives the loop's number, for [`loop_variables`](Self::loop_variables).
    pub fn enter_loop(&mut self) -> usize {
        let (number, begin) = (self.loops.len(), self.tick());
        self.loops.push(LoopSpan {
            begin,
            end: 0,
            parent: self.current_loop.replace(number),
            writes: self.writes.len()..0,
        });
        self.enter_region();
        number
    }

    pub fn leave_loop(&mut self) {
        let end = self.leave_region();
        let span = &mut self.loops[self.current_loop.expect("a loop is open")];
        (span.end, span.writes.end, self.current_loop) = (end, self.writes.len(), span.parent);
    }

    /// Ends the walk.
    pub fn settle(&mut self) {
        for lifetime in &mut self.variables {
            let Some((last, mut inside)) = lifetime.last_read else { continue };
            let local = lifetime.first_write.filter(|&(_, region)| last < self.region_ends[region]);
            (lifetime.begin, lifetime.end) = (local.map_or(0, |(time, _)| time), last);
            while let Some(span) = inside.map(|index| &self.loops[index]).filter(|span| span.begin > lifetime.begin) {
                (lifetime.end, inside) = (span.end, span.parent);
            }
        }
    }

    pub fn outlives(&self, variable: V, time: u32) -> bool {
        self.variables[variable].end > time
    }

    /// Of the variables that a loop assigns, those that go round it and those that leave it.
    pub fn loop_variables(&self, number: usize) -> (Vec<V>, Vec<V>) {
        let span = &self.loops[number];
        let matters =
            |&variable: &V| self.variables[variable].begin < span.begin && self.outlives(variable, span.begin);
        let mut carried: Vec<V> = self.writes[span.writes.clone()].iter().copied().filter(matters).collect();
        carried.sort_unstable();
        carried.dedup();
        let given = carried.iter().copied().filter(|&variable| self.outlives(variable, span.end)).collect();
        (carried, given)
    }
}
